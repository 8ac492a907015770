"""Markdown reports, from the built-in Jinja templates or a user's own."""

import re
from pathlib import Path

from jinja2 import PackageLoader, StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_text
from perfwatch.model.result import Result
from perfwatch.report import escape
from perfwatch.report.abridge import abridged
from perfwatch.report.marks import REPORT_MARK
from perfwatch.report.view import build_view

MAX_TEMPLATE_BYTES = MEGABYTE

_ENVIRONMENT = SandboxedEnvironment(
    loader=PackageLoader("perfwatch.report"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.globals["mark"] = REPORT_MARK
_ENVIRONMENT.filters.update(
    code=escape.code,
    cell=escape.cell,
    block=escape.block,
    prose=escape.prose,
    prose_cell=escape.prose_cell,
)


def render_template(name: str, **context: object) -> str:
    return _ENVIRONMENT.get_template(name).render(context)


def load_template(path: Path) -> Template:
    text = read_text(path, MAX_TEMPLATE_BYTES)
    if not text.strip():
        raise InputError(f"{path} is empty. Write a template, or leave out --template.")
    try:
        # Spaces after a tag would keep its line break, and a blank line ends a markdown table.
        return _ENVIRONMENT.from_string(re.sub(r"(?<=[%#]\})[ \t]+(?=\r?\n)", "", text))
    except TemplateSyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.message}") from error


def render_markdown(result: Result, template: Path | None = None, *, verbose: bool = False) -> str:
    view = build_view(result)
    if template is None:
        return render_template("report.md.j2", report=view if verbose else abridged(view))
    compiled = load_template(template)
    try:
        return compiled.render(report=view, result=result)
    except Exception as error:  # A user's template can raise anything.
        raise InputError(f"{template}: {error}. Correct the template.") from error
