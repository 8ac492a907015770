"""The flags that commands share, and the outputs that they ask for."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from perfwatch.errors import PerfwatchError

if TYPE_CHECKING:
    from perfwatch.model.result import Result

Record = TypeVar("Record")

FILE = click.Path(dir_okay=False, path_type=Path)

config_option = click.option(
    "--config", type=FILE, help="Config file. [default: the nearest perfwatch.yml]"
)
only_option = click.option(
    "--only", multiple=True, metavar="GLOB", help="Only these benchmarks or cases. Repeatable."
)
threshold_option = click.option(
    "--threshold", metavar="AMOUNT", help="The change that matters, like 5% or 2ms."
)
alpha_option = click.option(
    "--alpha", type=float, help="Allowed chance of a false alarm for the whole check."
)
budget_option = click.option("--budget", metavar="TIME", help="Measuring time, like 90s or 10m.")
seed_option = click.option("--seed", type=int, help="Repeat the seeds and order of an earlier run.")
json_option = click.option("--json", "json_path", type=FILE, help="Write the result as JSON.")
markdown_option = click.option(
    "--markdown", "markdown_path", type=FILE, help="Write the report as markdown."
)
html_option = click.option(
    "--html", "html_path", type=FILE, help="Write a page with pictures. Needs the extra `plot`."
)
template_option = click.option(
    "--template", type=FILE, help="Your own Jinja template for the markdown report."
)


class TakesCommand(click.Command):
    """Hands the words after `--` to the command as `command`, which is None without them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["command"] = args[cut + 1 :] if cut < len(args) else None
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


def measuring_options(command: Callable[..., int]) -> Callable[..., int]:
    """--config, --only, --threshold, --alpha, --budget and --seed, named as `check` takes them."""
    options = (config_option, only_option, threshold_option, alpha_option, budget_option)
    for option in reversed((*options, seed_option)):
        command = option(command)
    return command


@dataclass(frozen=True)
class Outputs:
    json_path: Path | None = None
    markdown_path: Path | None = None
    template: Path | None = None
    html_path: Path | None = None
    verbose: bool = False

    @property
    def paths(self) -> list[Path]:
        """The files that will be written."""
        return list(filter(None, (self.json_path, self.markdown_path, self.html_path)))

    def verify(self) -> None:
        """Find what would fail at the end, before minutes are spent on measuring."""
        from perfwatch.files import is_stream

        files = [os.path.realpath(path) for path in self.paths if not is_stream(path)]
        if self.template and os.path.realpath(self.template) in files:
            raise click.UsageError(f"A report would overwrite the template {self.template}.")
        for twice in {each for each in files if files.count(each) > 1}:
            raise click.UsageError(f"Two outputs would be written to {twice}. Give each its own.")
        for path in self.paths:
            nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
            if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
                raise PerfwatchError(f"Cannot write {path}. Choose another place.")
        if self.template:
            from perfwatch.report.markdown import load_template

            if self.markdown_path is None:
                raise click.UsageError("--template needs --markdown FILE.")
            load_template(self.template)
        if self.html_path:
            from perfwatch.report.html import require_plotly

            require_plotly()


def output_options(command: Callable[..., int]) -> Callable[..., int]:
    """Add the output flags, and hand them to the command as one argument, `outputs`."""

    @json_option
    @markdown_option
    @template_option
    @html_option
    @click.option("--verbose", is_flag=True, help="Show every case, and how it was measured.")
    @functools.wraps(command)
    def with_outputs(**arguments: Any) -> int:
        outputs = Outputs(*(arguments.pop(field.name) for field in fields(Outputs)))
        outputs.verify()
        return command(outputs=outputs, **arguments)

    return with_outputs


def deliver(
    record: Record,
    outputs: Outputs,
    *,
    show: Callable[[Record], None],
    json: Callable[[Record], str],
    markdown: Callable[[Record], str],
    html: Callable[[Record], str] | None = None,
) -> None:
    """Write each file asked for and print the report, even if another of them fails."""
    from perfwatch.files import write_text

    files = (
        (outputs.json_path, json),
        (outputs.markdown_path, markdown),
        (outputs.html_path, html),
    )
    problems = []
    try:
        for path, render in files:
            try:
                if path and render:
                    write_text(path, render(record))
            except PerfwatchError as error:
                problems.append(str(error))
    finally:
        show(record)
    if problems:
        raise PerfwatchError("\n".join(problems))


def emit(result: "Result", outputs: Outputs) -> int:
    """Deliver the result of a check, and return the exit status."""
    from perfwatch.report.markdown import render_markdown
    from perfwatch.report.resultfile import dump_result
    from perfwatch.report.terminal import show_result

    markdown = functools.partial(
        render_markdown, template=outputs.template, verbose=outputs.verbose
    )
    show = functools.partial(show_result, verbose=outputs.verbose)
    deliver(result, outputs, show=show, json=dump_result, markdown=markdown, html=check_page)
    return result.exit_status


def check_page(result: "Result") -> str:
    from perfwatch.report.html import render_check

    return render_check(result)
