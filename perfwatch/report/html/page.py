"""One file that holds its text, its data and Plotly, and may load nothing else."""

import base64
import hashlib
import re
from importlib.resources import files
from importlib.util import find_spec

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from perfwatch.errors import PerfwatchError
from perfwatch.report.escape import lines, one_line
from perfwatch.report.marks import REPORT_MARK


def _printable(value: object) -> object:
    return one_line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Messages put a command or a name in backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(lines(text)))))


_ENVIRONMENT = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals["mark"] = Markup(REPORT_MARK)
_ENVIRONMENT.filters["lines"] = lambda text: escape(lines(text))
_ENVIRONMENT.filters["prose"] = _prose
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def require_plotly() -> None:
    if find_spec("plotly") is None:
        raise PerfwatchError(
            "--html needs Plotly, which the optional extra `plot` brings. Run `pip install plotly` "
            'in perfwatch\'s environment, or `pip install ".[plot]"` in a clone of perfwatch.'
        )


def render_page(template: str, **context: object) -> str:
    require_plotly()
    from plotly.offline import get_plotlyjs

    own = (files(__package__).joinpath("templates", name) for name in ("overview.js", "page.js"))
    scripts = (get_plotlyjs(), *(each.read_text(encoding="utf-8") for each in own))
    return _ENVIRONMENT.get_template(template).render(
        context, scripts=list(map(Markup, scripts)), script_hashes=list(map(_hash, scripts))
    )


def _hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
