"""The flags that commands share, and the outputs that they ask for."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from perfwatch.errors import PerfwatchError

if TYPE_CHECKING:
    from perfwatch.model.result import Result

Record = TypeVar("Record")
Command = Callable[..., int]
Decorator = Callable[[Command], Command]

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
_OUTPUT_OPTIONS = {
    "csv": click.option("--csv", type=FILE, help="Write every point as CSV."),
    "json": click.option("--json", type=FILE, help="Write the result as JSON."),
    "markdown": click.option("--markdown", type=FILE, help="Write the report as markdown."),
    "template": click.option(
        "--template", type=FILE, help="Your own Jinja template for the markdown report."
    ),
    "html": click.option(
        "--html", type=FILE, help="Write a page with pictures. Needs the extra `plot`."
    ),
    "verbose": click.option(
        "--verbose", is_flag=True, help="Show every case, and how it was measured."
    ),
}


class TakesCommand(click.Command):
    """Hands the words after `--` to the command as `command`, which is None without them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["command"] = args[cut + 1 :] if cut < len(args) else None
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


def combined(*decorators: Decorator) -> Decorator:
    """As if they were written one below the other."""
    return lambda command: functools.reduce(lambda f, each: each(f), decorators[::-1], command)


# Named as `check` takes them.
gate_options = combined(only_option, threshold_option, alpha_option, budget_option, seed_option)
measuring_options = combined(config_option, gate_options)


@dataclass(frozen=True)
class Outputs:
    # The files that will be written, by the names of their flags.
    files: Mapping[str, Path] = field(default_factory=dict)
    template: Path | None = None
    verbose: bool = False

    @property
    def paths(self) -> list[Path]:
        return list(self.files.values())

    def spare(self, inputs: Iterable[Path]) -> None:
        read = set(map(Path.resolve, inputs))
        for path in (path for path in self.paths if path.resolve() in read):
            raise click.UsageError(f"{path} is an input, and would be lost. Write to another file.")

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

            if "markdown" not in self.files:
                raise click.UsageError("--template needs --markdown FILE.")
            load_template(self.template)
        if "html" in self.files:
            from perfwatch.report.html import require_plotly

            require_plotly()


def outputs_named(*names: str) -> Decorator:
    """Add these output flags, and hand them to the command as one argument, `outputs`."""

    def decorate(command: Command) -> Command:
        @combined(*(_OUTPUT_OPTIONS[name] for name in names))
        @functools.wraps(command)
        def with_outputs(
            template: Path | None = None, verbose: bool = False, **arguments: Any
        ) -> int:
            files = {name: path for name in names if (path := arguments.pop(name, None))}
            outputs = Outputs(files, template, verbose)
            outputs.verify()
            return command(outputs=outputs, **arguments)

        return with_outputs

    return decorate


output_options = outputs_named("json", "markdown", "template", "html", "verbose")


def deliver(
    record: Record,
    outputs: Outputs,
    show: Callable[[Record], None],
    **renderers: Callable[[Record], str],
) -> None:
    """Write each file asked for and print the report, even if another of them fails."""
    from perfwatch.files import write_text

    problems = []
    try:
        for name, path in outputs.files.items():
            try:
                write_text(path, renderers[name](record))
            except PerfwatchError as error:
                problems.append(str(error))
    finally:
        show(record)
    if problems:
        raise PerfwatchError("\n".join(problems))


def emit(result: "Result", outputs: Outputs) -> int:
    """Deliver the result of a check or a night, and return the exit status."""
    from perfwatch.model.nightly import NightResult
    from perfwatch.report.html import render_check
    from perfwatch.report.markdown import render_markdown
    from perfwatch.report.nightly import render_night, show_night
    from perfwatch.report.resultfile import dump_result
    from perfwatch.report.terminal import show_result

    is_night = isinstance(result, NightResult)
    render: Callable[..., str] = render_night if is_night else render_markdown
    markdown = functools.partial(render, template=outputs.template, verbose=outputs.verbose)
    show = functools.partial(show_night if is_night else show_result, verbose=outputs.verbose)
    deliver(result, outputs, show, json=dump_result, markdown=markdown, html=render_check)
    return result.exit_status
