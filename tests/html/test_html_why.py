import pytest

from perfwatch.model.explanation import Stack
from perfwatch.report.html import render_check
from perfwatch.report.html.flame import flame_boxes
from tests.html.pages import HOSTILE, INJECTED
from tests.support.explained import STACKS, explained
from tests.support.forge_results import result


def test_boxes_are_as_wide_as_their_time_and_as_strong_as_their_own_change():
    boxes = [(b.name, b.depth, b.left, b.width, b.gained, b.strength) for b in flame_boxes(STACKS)]
    assert boxes == [
        ("the whole run", 0, 0, 100, False, 0),
        ("main", 1, 0, 100, False, 0),
        ("scan", 2, 0, 75, True, 100),
        ("load", 2, 75, 12.5, False, 20),
    ]
    assert flame_boxes(()) == []


@pytest.mark.slow
@pytest.mark.parametrize("phone", [False, True])
def test_the_lines_are_in_view_and_source_stays_text(browser, tmp_path, phone):
    stacks = [Stack(frames=(text,), baseline=1, candidate=2) for text in HOSTILE]
    diff = "".join(f"+{text}\n" for text in HOSTILE)
    record = explained(
        path=HOSTILE[1], function=HOSTILE[0], diff=diff, explanation={"stacks": stacks}
    )
    (tmp_path / "a.html").write_text(render_check(result(record)), encoding="utf-8")
    browser.open(tmp_path / "a.html", phone=phone)
    assert all(browser.in_view(".diff, .why table"))
    assert browser.each(".diff .added") == [f"+ {text}" for text in HOSTILE]
    assert browser.each(".flame div")[1:] == [f"{text}: 1 s → 2 s" for text in HOSTILE]
    assert browser.each(INJECTED) == []
    assert browser.value("window.ran") is None
    assert browser.value("document.documentElement.scrollWidth <= visualViewport.width")
    narrow = browser.find(".flame div:last-child")
    narrow.click()
    assert narrow.size["width"] == browser.find(".flame").size["width"]
