"""The page of a check, and the flag that asks for it."""

import json
import sys

import pytest

from perfwatch.model.result import BenchmarkResult, Change, Failure, Side, Threshold
from perfwatch.report.html.intervals import interval_of
from perfwatch.report.html.runs import MOST_RUNS, draw_runs
from perfwatch.report.resultfile import dump_result
from tests.html.pages import HOSTILE, INJECTED, NAMES, case, result
from tests.support.repos import perfwatch

CONFIG = "benchmarks: {size: {command: cat size, format: number, deterministic: true}}"
MARKER = "main > figure .trace:last-child .point"


@pytest.fixture
def page(tmp_path):
    pytest.importorskip("plotly")

    def write(record):
        (tmp_path / "result.json").write_text(dump_result(record))
        outcome = perfwatch("report", "result.json", "--html", "page.html", cwd=tmp_path)
        assert outcome.status == record.exit_status, outcome.stderr
        return tmp_path / "page.html"

    return write


def interval(drawn):
    return interval_of(drawn.name, drawn.verdict, drawn.change, drawn)


@pytest.mark.slow
def test_the_page_draws_the_result_offline_in_light_and_dark(browser, page):
    calm = case("calm", "unchanged", change=Change(estimate=0, low=-0.01, high=0.02, level=0.95))
    browser.open(page(result(calm, case())))
    intervals, runs = browser.traces(0), browser.traces(1)
    assert browser.each(NAMES) == ["+12.0% parse", "+0.0% calm"]
    assert intervals["likely range"]["x"] == pytest.approx([9, 15, None, -1, 2, None])
    assert intervals["threshold"]["x"][:2] == [5, 5]
    assert (runs["baseline"]["y"], runs["candidate"]["y"]) == ([101, 99, 100], [113, 110, 112])
    assert len(browser.each("section:first-of-type .box")) == 2
    assert browser.value("performance.getEntriesByType('resource')") == []
    assert not any("Share" in title for title in browser.each(".modebar-btn", "it.dataset.title"))
    for first, second in [
        (runs["baseline"], runs["candidate"]),
        map(intervals.get, ("regressed", "unchanged")),
    ]:
        assert first["marker"]["symbol"] != second["marker"]["symbol"]

    ink = "document.querySelector('.xtick text')?.style.fill"
    light = browser.value(ink)
    assert light == browser.value("getComputedStyle(document.body).color")
    browser.scheme("dark")
    browser.wait(f"{ink} === getComputedStyle(document.body).color && {ink} !== '{light}'")


def crowd(count):
    """One case twelve times slower, two that lost 20%, and the rest unchanged."""

    def changed(name, verdict, by):
        return case(
            name, verdict, change=Change(estimate=by, low=by - 0.02, high=by + 0.02, level=0.95)
        )

    calm = (changed(f"calm {n}.", "unchanged", 0) for n in range(count - 3))
    slow = (
        changed(f"suite/module.Class.time_{n}", "regressed", by)
        for n, by in enumerate((11, 0.2, 0.2))
    )
    return result(*calm, *slow)


@pytest.mark.slow
@pytest.mark.parametrize("count", [3, 500])
def test_the_regressions_are_in_view_on_a_desktop_on_a_phone_and_in_print(browser, page, count):
    path, first = page(crowd(count)), "main > figure"
    regressions = f"#finding, {first} :is(.xtick text, .point[style*='184, 58, 0']:not(.legend *))"
    for phone in (True, False):
        browser.open(path, phone=phone).traces()
        assert all(browser.in_view(regressions))
        assert browser.in_view(NAMES)[:3] == [True] * 3
        bars = browser.each(f"{first} .trace:nth-child(2) .js-line", "it.getBBox().width")
        assert min(bars[1:]) > 20
        browser.value("document.querySelector('table').scrollIntoView()")
        assert all(browser.in_view("tbody tr:first-child > :nth-child(-n+2)"))
    # A4 less its margins, with the picture as it was drawn for the desktop.
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    browser.value("void (document.body.style.width = '700px', scrollTo(0, 0))")
    assert max(browser.each(f"{regressions}, td", "it.getBoundingClientRect().right")) <= 700


@pytest.mark.slow
def test_the_search_filters_the_picture_too_and_survives_going_back(browser, page):
    path = page(crowd(60))
    browser.open(path).traces()
    assert len(browser.each(NAMES)) == 40
    browser.find("#search").send_keys("56.")
    only_one = f"document.querySelectorAll('{NAMES}').length === 1"
    browser.wait(only_one)
    browser.driver.get("about:blank")
    browser.driver.back()
    browser.wait(only_one)
    assert browser.each(NAMES) == ["+0.0% calm 56."]
    assert browser.each("tbody tr:not([hidden]) th") == ["calm 56."]


@pytest.mark.slow
def test_a_click_on_a_case_leads_to_its_runs(browser, page):
    browser.open(page(crowd(4))).traces()
    # All three lead to one address, where the browser itself goes only once.
    for target in (MARKER, MARKER, ".annotation:last-of-type .cursor-pointer"):
        browser.click_to_scroll(target)
        assert browser.each(":target h2")[0].startswith("calm 0.")
    browser.find("tbody a").click()
    assert browser.each(":target h2")[0].startswith("suite/module.Class.time_0")


@pytest.mark.slow
@pytest.mark.parametrize(("aside", "reached"), [(0, ["calm 0."]), (100, [])])
def test_a_click_counts_before_the_marker_has_its_tooltip(browser, page, aside, reached):
    browser.open(page(crowd(4))).traces()
    script = """
        const { x, y } = document.querySelector(arguments[0]).getBoundingClientRect();
        const send = (type, aside) => document.querySelector(".nsewdrag").dispatchEvent(
            new PointerEvent(type, { bubbles: true, clientX: x + aside, clientY: y + 5 }));
        send("mousemove", 200);
        for (const type of ["mousemove", "pointerdown", "mousedown", "mouseup"])
            send(type, arguments[1]);
        """
    browser.driver.execute_script(script, MARKER, aside)
    assert browser.each(":target h2", "it.textContent.slice(0, 7)") == reached


@pytest.mark.slow
def test_the_overview_keeps_its_names_and_fits_its_scale_to_the_search(browser, page):
    name = "suite/" + "long_" * 20
    large = case(f"{name}a", change=Change(estimate=11, low=10.5, level=0.95))
    browser.open(page(result(large, case(f"{name}b"))), phone=True, width=320)
    assert "off the scale" in browser.traces()
    plot = "document.querySelector('.plot')"
    browser.value(f"Plotly.relayout({plot}, {{'xaxis.range': [10, 11]}}).then(() => true)")
    assert [each[-6:] for each in browser.each(NAMES)] == ["long_a", "long_b"]
    assert browser.in_view(NAMES) == [True, True]
    browser.find("#search").send_keys("_a")
    browser.wait(f"document.querySelectorAll('{NAMES}').length === 1")
    right = browser.value(f"{plot}.layout.xaxis.range[1]")
    assert right > 1100
    # An open bound runs to the edge.
    assert browser.traces()["likely range"]["x"][:2] == [1050, right]


@pytest.mark.slow
def test_print_has_no_heading_without_its_picture_and_says_so(browser, page):
    browser.open(page(crowd(20))).traces()
    browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    printed = "it.offsetParent && Boolean(it.querySelector('.main-svg'))"
    assert set(browser.each("section", printed)) == {True, None}
    assert "Only some of the pictures are printed" in browser.find("main").text


def test_a_page_has_no_raw_backticks(page):
    record = result(case(verdict="inconclusive"), notices=["Raise `budget`."])
    body = page(record).read_text(encoding="utf-8").partition("<main>")[2].partition("</main>")[0]
    assert ("<code>budget</code>" in body, "`" in body) == (True, False)


@pytest.mark.slow
def test_users_text_stays_text(browser, page):
    text = HOSTILE[0] + HOSTILE[1]
    cases = [case(name, unit=name, notes=(name,), mode=name) for name in HOSTILE]
    failure = Failure(side="candidate", case=text, reason=text, output=f"one\n{text}\udce9")
    broken = BenchmarkResult(name=text, verdict="failed", failures=[failure])
    benchmarks = (*result(*cases).benchmarks, broken)
    texts = {"errors": [text], "notices": [text], "reproduce": text, "baseline": Side(label=text)}
    browser.open(page(result(benchmarks=benchmarks, **texts)))
    browser.traces(len(HOSTILE))
    assert browser.each(NAMES) == [f"+12.0% {name}" for name in HOSTILE]
    assert browser.each("tbody th") == [*HOSTILE, text]
    assert browser.each("pre") == [f"one\n{text}\\udce9", text]
    assert browser.each(INJECTED) == []
    assert browser.value("window.ran") is None


@pytest.mark.slow
def test_odd_results_are_drawn_or_said_to_be_left_out(browser, page):
    cases = [
        case("from zero", baseline=(0, 0), change=Change(estimate=3, kind="difference")),
        case("one side", "new", baseline=(), change=None),
        case("huge", baseline=(1e300,), candidate=(-1e300,), candidate_missed=(0, 7)),
    ]
    browser.open(page(result(*cases)))
    assert browser.traces(2)["candidate missed the target"]["x"] == [1]
    assert browser.traces(3)["baseline"]["y"] == []
    assert "only in the table" in browser.find("main").text


def test_a_result_without_benchmarks_has_a_page(page):
    assert "nothing was measured" in page(result()).read_text(encoding="utf-8")


def test_the_threshold_is_drawn_on_the_worse_side_as_a_share_of_the_baseline():
    assert interval(case(better="higher")).threshold == -5
    assert interval(case(threshold=Threshold(amount=0.002, unit="s"))).threshold == pytest.approx(2)


def test_many_runs_are_thinned_but_the_distribution_keeps_its_extremes():
    values = (2.0, 900.0, 1.0, *[2.0] * 50_000)
    drawn = draw_runs(case(baseline=values, candidate=values))
    in_order, box = drawn.traces[:2]
    assert (len(in_order["y"]), min(box["y"]), max(box["y"])) == (MOST_RUNS, 1, 900)
    assert "2,000 of 50,003" in drawn.layout["xaxis"]["title"]["text"]


def test_check_and_compare_write_a_page(repo, tmp_path):
    pytest.importorskip("plotly")
    repo.commit({"perfwatch.yml": CONFIG, "size": "100"})
    repo.write({"size": "200"})
    assert repo.check("--html", tmp_path / "check.html").status == 1
    for name, value in (("old", 1), ("new", 9)):
        entry = {"name": "size", "unit": "ms", "value": value}
        (tmp_path / f"{name}.json").write_text(json.dumps([entry]))
    perfwatch("compare", "old.json", "new.json", "--html", "compare.html", cwd=tmp_path)
    for name in ("check", "compare"):
        assert "The runs of size" in (tmp_path / f"{name}.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("arguments", [["check"], ["demo"], ["report", "x"], ["rank", "x"]])
def test_without_the_extra_it_says_so_before_anything_else(arguments, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "plotly", None)
    outcome = perfwatch(*arguments, "--html", "page.html", cwd=tmp_path)
    assert outcome.status == 2
    assert outcome.stderr.startswith("perfwatch: --html needs Plotly")
    assert "install perfwatch" not in outcome.stderr
