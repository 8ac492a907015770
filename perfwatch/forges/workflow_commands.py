"""Talking to the GitHub Actions runner. Anywhere else, all of this does nothing."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

# The runner drops a summary of more than 1 MiB whole.
MAX_SUMMARY_BYTES = 1_000_000


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def set_outputs(outputs: Mapping[str, str]) -> None:
    for name, value in outputs.items():
        end = secrets.token_hex(16)
        entry = f"{name}<<{end}\n{value}\n{end}" if "\n" in value else f"{name}={value}"
        _append("GITHUB_OUTPUT", f"{entry}\n")


def send_commands(commands: Iterable[str]) -> None:
    if os.environ.get("GITHUB_ACTIONS"):
        for command in commands:
            print(command, flush=True)


@contextmanager
def commands_ignored() -> Iterator[None]:
    """Whatever reaches the log meanwhile is only text."""
    word = secrets.token_hex(16)
    send_commands([f"::stop-commands::{word}"])
    try:
        yield
    finally:
        send_commands([f"::{word}::"])


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
