"""Whatever points into the manual, or out of it, leads somewhere."""

import re
import subprocess

import pytest

from tests.support.manual import FENCED, PAGES, ROOT, name_of


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [each for each in targets if not each.startswith("https://")]


def follow(link, start):
    """The file that a link leads to, or None if that or its heading is missing."""
    path, _, anchor = link.partition("#")
    target = (start.parent / path).resolve() if path else start
    return target if target.exists() and (not anchor or anchor in anchors(target)) else None


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_its_links_lead_somewhere(page):
    assert [link for link in links(page) if not follow(link, page)] == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) - {follow(link, readme) for link in links(readme)} == set()


def test_the_pages_that_code_and_configs_name_exist():
    search = ["git", "grep", "-hoE", r"docs/[a-z/-]+\.md(#[a-z-]+)?", "--", ":!*.md", ":!tests"]
    named = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert [link for link in set(named.split()) if not follow(link, ROOT / "README.md")] == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in PAGES) <= 18_000
