import os
from pathlib import Path

import click

from perfwatch.report.escape import log_safe, one_line


@click.command("init")
def command() -> int:
    """Find this repository's benchmarks and write perfwatch.yml and a workflow for them.

    It knows asv, pytest-benchmark, CodSpeed, Go, Google Benchmark, Rust, JMH, vitest and bench_*
    functions. Where there are none, it takes Python's tests. It overwrites nothing.
    """
    from perfwatch.workflows.init.write import init

    setup = init(Path.cwd())
    lines = [f"Found {suite.description}." for suite in setup.suites]
    lines += setup.passed_over
    for placed in (setup.config, setup.workflow):
        path = os.path.relpath(placed.path)
        lines.append(f"Wrote {path}." if placed.written else f"Kept {path} as it is.")
    lines += setup.left_to_do
    lines += dict.fromkeys(suite.advice for suite in setup.suites if suite.advice)
    lines.append("Next, change some code and run `perfwatch check`, or `perfwatch check HEAD~1`.")
    for line in lines:
        click.echo(log_safe(one_line(line)))
    return 0
