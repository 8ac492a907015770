"""The dashboard in a browser."""

import pytest

from perfwatch.model.history import Acceptance, ChangePoint, Flakiness, Overview
from perfwatch.report.html import render_dashboard
from tests.html.pages import HOSTILE, INJECTED, commit, trend

URL = "https://example.invalid/commit/"
DRAWN = "document.querySelectorAll('.plot .legend').length"


@pytest.fixture
def page(tmp_path):
    pytest.importorskip("plotly")

    def write(*trends, **fields):
        path = tmp_path / "index.html"
        path.write_text(render_dashboard(Overview(trends, **fields)), encoding="utf-8")
        return path

    return write


def point_at(browser, selector):
    from selenium.webdriver import ActionChains

    ActionChains(browser.driver, duration=0).move_to_element(browser.find(selector)).perform()
    browser.wait("document.querySelector('.hovertext')")
    return ActionChains(browser.driver)


def test_a_trend_has_its_intervals_steps_and_commits(browser, page):
    browser.open(page(trend(), trend("one night", nights=1, paired=False), commit_url=URL))
    traces = browser.traces()
    assert traces["level"]["y"] == [100, 100, 100, 110, 110, 110]
    band = traces["likely range"]
    assert band["y"] == [101, 101, 111, 111, 111, 109, 109, 109, 99, 99, None]
    assert band["x"][0] == band["x"][-2] == "2026-03-02T02:00:00"
    assert traces["step worse"]["x"] == ["2026-03-04T02:00:00"]
    assert browser.each("section li a", "it.href") == [URL + commit(2), URL + commit(3)]
    assert "10.0% worse than the anchor" in browser.find("tbody tr").text
    assert "as measured" in browser.traces(1)
    assert "unpaired" in browser.find("#trend-2").text

    click = point_at(browser, ".scatterlayer .trace:last-child .point").click()
    assert browser.each(".hovertext")[0].startswith("110 ms")
    click.perform()
    assert browser.wait("document.querySelector('.picked a')?.href") == URL + commit(3)
    assert browser.find(".picked").text.endswith(": 110 ms, 2026-03-04, unchanged")
    assert len(browser.driver.window_handles) == 1


def test_a_step_that_was_bisected_names_its_commit(browser, page):
    step = ChangePoint(3, 0.1, 0.11, True, cause="c" * 40)
    browser.open(page(trend(change_points=(step,))))
    assert browser.find("section li").text.endswith("caused by cccccccccc")


@pytest.mark.slow
def test_on_a_phone_a_trend_is_tall_and_shows_its_latest_night_and_a_swipe_scrolls(browser, page):
    browser.open(page(*(trend(f"a-long-name-of-case-{n}" * 2) for n in range(4))), phone=True)
    browser.traces()
    assert browser.in_view("tbody tr:first-child :is(th, .wrap)") == [True, True]
    assert max(browser.each("#trend-1 .point", "it.getBoundingClientRect().right")) <= 390
    assert browser.each("#trend-1 .nsewdrag", "it.getBoundingClientRect().height")[0] > 150
    axes = "['xaxis', 'yaxis'].map(name => document.querySelector('.plot').layout[name].range)"
    before, top = browser.value(axes), browser.find(".plot").rect["y"]
    path = [("touchStart", 0), *(("touchMove", step) for step in (30, 60, 90)), ("touchEnd", None)]
    for kind, step in path:
        points = [] if step is None else [{"x": 250, "y": top + 170 - step}]
        touch = {"type": kind, "touchPoints": points}
        browser.driver.execute_cdp_cmd("Input.dispatchTouchEvent", touch)
    browser.wait("scrollY > 0")
    assert browser.value(axes) == before


@pytest.mark.slow
def test_a_long_page_draws_only_what_is_near_and_search_reaches_the_rest(browser, page):
    browser.open(page(*(trend(f"Case {number}.") for number in range(200))))
    browser.traces()
    assert browser.value(DRAWN) < 20
    browser.find("#search").send_keys("199 case")
    assert browser.traces(199)["level"]["y"][-1] == 110
    assert browser.each("section:not([hidden])", "it.id") == ["trend-200"]
    assert browser.find("#matches").text == "1 of 200"
    browser.find("#search").send_keys("x")
    browser.wait("!document.querySelector('#trend-200 .legend')")


def test_users_text_stays_text(browser, page):
    text = HOSTILE[2]
    trends = [trend(name, machine=text, metric=name, unit="") for name in HOSTILE]
    fields = {
        "flakiest": (Flakiness(text, text, text, 3, 1, 0.04, 20),),
        "acceptances": (Acceptance(commit(0), "2026-03-01", text, HOSTILE),),
        "notices": HOSTILE,
        "commit_url": "javascript:window.ran=1//",
    }
    browser.open(page(*trends, **fields))
    browser.traces(len(HOSTILE) - 1)
    assert browser.each(".ytitle") == browser.each("tbody th a") == list(HOSTILE)
    browser.value("document.querySelector('#trend-1').scrollIntoView()")
    click = point_at(browser, ".scatterlayer .trace:last-child .point").click()
    assert text in browser.each(".hovertext")[0]
    click.perform()
    assert text in browser.wait("document.querySelector('.picked').textContent")
    assert browser.each(f"{INJECTED}, a[href]:not([href^='#'])") == []
    assert browser.value("window.ran") is None


def test_an_empty_history_has_a_page(page):
    assert "0 trends over 0 nights" in page().read_text(encoding="utf-8")
