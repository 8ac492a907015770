"""perfwatch history: imports, exports and the dashboard."""

import csv
import json
import re
from pathlib import Path

import pytest

from perfwatch.history.store import FolderStore
from perfwatch.workflows.shared.origin import commit_pages
from tests.support.nights import case, commit, night
from tests.support.repos import perfwatch

ASV = Path(__file__).parents[1] / "data/harnesses/asv/with-samples"


def entry(number, value, unit="ms", tool="cargo"):
    author = {"name": "Some Author", "email": "author@example.invalid"}
    return {
        "commit": {"id": commit(number), "author": author, "message": f"By {author['email']}"},
        "date": 1_700_000_000_000 + number * 1000,
        "tool": tool,
        "benches": [{"name": "checkout", "unit": unit, "value": value}],
    }


def data_js(*entries):
    return f"window.BENCHMARK_DATA = {json.dumps({'entries': {'Shop': entries}}, indent=1)}"


@pytest.fixture
def history(tmp_path):
    def run(*flags, imported=None):
        if imported is not None:
            data = imported if isinstance(imported, bytes) else imported.encode()
            (tmp_path / "data.js").write_bytes(data)
            flags += ("--import", "data.js")
        done = perfwatch("history", "--folder", "store", "--json", "out.json", *flags, cwd=tmp_path)
        done.result = None if done.status else json.loads((tmp_path / "out.json").read_text())
        return done

    return run


def levels(outcome):
    (trend,) = outcome.result["trends"]
    return [point["level"] for point in trend["points"]]


def test_data_js_is_imported_once_as_unpaired_and_without_its_authors(history, tmp_path):
    entries = [entry(1, 20_000, "us"), entry(0, 10), entry(2, None), entry(3, 30, "ms\t4 allocs")]
    history(imported=data_js(*entries[:2]))

    grown = history(imported=data_js(*entries))

    assert levels(grown) == pytest.approx([0.01, 0.02, 0.03])
    assert "imported 1 run as unpaired, and 2 were there already" in grown.stderr
    assert "left out 1 result" in grown.stderr
    assert (grown.result["trends"][0]["paired"], "unpaired" in grown.stdout) == (False, True)
    kept = "".join(path.read_text() for path in (tmp_path / "store").rglob("*.json"))
    assert commit(3) in kept
    assert "author" not in kept.lower()


@pytest.mark.parametrize(
    ("tool", "unit", "better"),
    [
        ("pytest", "iter/sec", "higher"),
        ("jmh", "us/op", "lower"),
        ("jmh", "ops/ms", "higher"),
        ("customBiggerIsBetter", "MB", "higher"),
        ("customSmallerIsBetter", "errors/s", "lower"),
    ],
)
def test_the_direction_comes_from_a_custom_tool_or_else_the_unit(history, tool, unit, better):
    (trend,) = history(imported=data_js(entry(0, 5, unit, tool))).result["trends"]
    assert trend["better"] == better


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"\ufeff\n{text};\n",
        lambda text: text.partition("=")[2],
    ],
)
def test_data_js_reads_as_people_save_it(history, saved):
    assert levels(history(imported=saved(data_js(entry(0, 10))))) == [0.01]


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        (data_js(entry(0, 1))[:-30], "cut off"),
        (data_js(entry(0, 1)) + "\n" + data_js(entry(1, 1)), "more follows"),
        (data_js(entry(0, "1,5")), "entries.Shop.0.benches.0.value"),
        (data_js(entry(0, 1) | {"commit": {"id": "main"}}), "has the commit 'main'"),
        (data_js(entry(0, 1) | {"date": 1e30}), "date in milliseconds"),
        (data_js(entry(0, 1) | {"date": 1_700_000_000}), "date in milliseconds"),
        (data_js(), "holds no results"),
        ("alert(1)", "not JSON"),
    ],
    ids=range(8),
)
def test_a_bad_import_names_its_fault_and_adds_nothing(history, tmp_path, text, fact):
    refused = history("--import", ASV, imported=text)

    assert (refused.status, fact in refused.stderr) == (2, True), refused.stderr
    assert not (tmp_path / "store").exists()


def test_asv_results_are_imported_with_their_commit_and_date(history):
    (trend,) = history("--import", ASV, "--only", "*.time_plain").result["trends"]

    (point,) = trend["points"]
    assert (trend["unit"], point["level"]) == ("s", pytest.approx(1.0351466e-05))
    assert (point["commit"][:8], point["date"]) == ("1002796a", "2026-12-25T15:21:40+00:00")


def test_no_cell_of_the_csv_is_a_formula_and_numbers_stay_numbers(history, tmp_path):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a\n=1", '"=1"']
    negative = {"is_ratio": False, "baseline": [-2], "candidate": [-2]}
    FolderStore(tmp_path / "store").append(
        *(night(0, {0: case(0, name=n, unit=n, **negative)}, name=n) for n in names)
    )

    assert history("--csv", "out.csv").status == 0

    with open(tmp_path / "out.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["level"]) for row in rows] == [-2] * len(names)
    assert "'=1+1" in [row["case"] for row in rows]
    for cell in (row[column] for row in rows for column in ("benchmark", "case", "unit")):
        assert not re.search(r'(^|[;\r\n\t])[\s"]*[-+=@]', cell)


def test_the_dashboard_links_to_commits_without_the_remotes_login(repo, tmp_path):
    pytest.importorskip("plotly")
    repo.git("remote", "add", "origin", "https://me:a-password@example.invalid/shop/app.git")
    FolderStore(tmp_path).append(*(night(n, {0: case(0.2 * (n > 3))}) for n in range(8)))

    listed = repo.run("history", "--folder", tmp_path, "--html", tmp_path / "index.html")

    page = (tmp_path / "index.html").read_text()
    assert f'href="https://example.invalid/shop/app/commit/{commit(4)}"' in page
    assert "a-password" not in page
    assert "worse, 1 s to 1.20 s (+20.0%)" in page
    assert f"{commit(3)[:10]}..{commit(4)[:10]}" in listed.stdout


@pytest.mark.parametrize(
    ("url", "pages"),
    [
        ("git@example.invalid:shop/app.git", "https://example.invalid/shop/app/commit/"),
        ("ssh://git@example.invalid:22/a/b/c", "https://example.invalid/a/b/c/commit/"),
        ("http://example.invalid:81/shop/app/", "http://example.invalid:81/shop/app/commit/"),
        ("https://example.invalid/app?token=secret", None),
        ("/srv/app.git", None),
    ],
)
def test_the_address_of_a_commit_follows_from_the_remote(url, pages):
    assert commit_pages(url) == pages


def test_an_empty_place_and_an_empty_selection_are_errors(history):
    assert "There is no history in store" in history().stderr
    assert "selects nothing" in history("--only", "typo", imported=data_js(entry(0, 1))).stderr


def test_an_export_never_replaces_the_file_that_is_imported(history, tmp_path):
    text = data_js(entry(0, 1))
    assert history("--csv", "data.js", imported=text).status == 2
    assert (tmp_path / "data.js").read_text() == text
