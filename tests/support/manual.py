"""The README and docs/, as the tests read them."""

import re
import shlex
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    found = FENCED.findall(page.read_text())
    return [textwrap.dedent(text) for _, each, text in found if each == language]


def configs(page):
    return [text for text in blocks(page, "yaml") if re.search("^benchmarks:", text, re.MULTILINE)]


def commands(page):
    """The arguments of each call of perfwatch in the page's shell examples."""
    lines = [line for text in blocks(page, "sh") for line in text.splitlines()]
    calls = [shlex.split(part, comments=True) for line in lines for part in line.split(" && ")]
    return [words[1:] for words in calls if words[:1] == ["perfwatch"]]
