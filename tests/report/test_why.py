"""A red report leads with the answer."""

import html
import re

import cmarkgfm
import pytest

from perfwatch.model.explanation import Hotspot
from perfwatch.model.result import BenchmarkResult, Change, Side
from perfwatch.report.annotations import annotations
from perfwatch.report.comment import render_within, size
from perfwatch.report.growth import growths
from perfwatch.report.markdown import render_markdown
from perfwatch.report.retest import explain_command
from perfwatch.report.terminal import show_result
from perfwatch.report.view import build_view
from tests.report.test_reports import HOSTILE, structure
from tests.support.explained import explained
from tests.support.forge_results import BASE, MERGE, benchmark, result

PAGES = "https://example.invalid/o/r/blob/"
IN_CI = {
    "reproduce": f"perfwatch check {BASE} {MERGE} --seed 1",
    "source_pages": PAGES,
    "accept_label": "perfwatch:accept",
}


def test_the_comment_says_what_where_and_what_to_do_in_that_order():
    unfolded = render_markdown(result(explained(), **IN_CI)).partition("<details>")[0]
    parts = [
        "`parse` got 100.0% slower.",
        "Undoing this change takes away 93% of the slowdown.",
        f"[`src/a.py:40-44`]({PAGES}{MERGE}/src/a.py?plain=1#L40-L44)",
        "```diff\n- old()\n+ new()\n+     more()\n```",
        f"| `scan` | [`src/a.py:41`]({PAGES}{MERGE}/src/a.py?plain=1#L41) | 250 ms | 1.50 s |",
        f"perfwatch check {BASE} --only parse",
        "add the label `perfwatch:accept`",
    ]
    assert sorted(parts, key=unfolded.index) == parts
    assert "perfwatch explain" not in unfolded


def test_the_terminal_shows_the_same(capsys):
    show_result(result(explained()))
    assert re.search(
        r"(?s)takes away 93%.*src/a.py:40-44\n  - old\(\)\n  \+ new.*scan +src/a.py:41 +250 ms",
        capsys.readouterr().out,
    )


@pytest.mark.parametrize(
    ("record", "said"),
    [
        (explained(proven=False), "seems to take away 93% of the slowdown, but that is not proven"),
        (explained(recovered=1.08), "takes away all of the slowdown"),
        (explained(explanation={"outcome": "spread"}), "spread over the change"),
        (explained(explanation={"outcome": "not-found"}), "were not found"),
        (explained(explanation={"outcome": "out-of-time"}), "The time ran out"),
        (explained().model_copy(update={"explanations": ()}), "takes away 93%"),
    ],
)
def test_it_claims_no_more_than_was_found(record, said):
    (why,) = build_view(result(record)).whys
    assert said in why.sentence


def test_cases_with_one_cause_are_explained_once():
    first = explained("a", explanation={"also": ("c", "d")})
    shared, other = build_view(result(first, explained("b"), explained("e", start=9))).whys
    assert (shared.names, shared.more, other.names) == (("a",), 3, ("e",))
    assert build_view(result(explained("a"), explained("b"))).whys[0].names == ()
    assert build_view(result(explained("a"), benchmark("b"))).whys[0].names == ("a",)


def test_a_search_that_was_cut_short_shows_the_edits_that_it_suspects():
    cut_short = {"outcome": "out-of-time", "suspects": explained().causes}
    (why,) = build_view(result(explained(explanation=cut_short))).whys
    assert why.sentence.endswith("This edit is the suspect.")
    assert [(e.place.text, e.diff[:7]) for e in why.excerpts] == [("src/a.py:40-44", "- old()")]


def test_the_notes_on_two_profiles_are_not_told_as_one():
    records = (explained(name, explanation={"notes": (f"On {name}.",)}) for name in "ab")
    assert [why.notes for why in build_view(result(*records)).whys] == [("On a.",)]


def test_a_new_function_from_outside_the_repository_has_a_place_and_no_time_before():
    outside = Hotspot(case="parse", function="deepcopy (lib/copy.py)", baseline=0, candidate=1)
    record = explained().model_copy(update={"hotspots": (outside,)})
    row = "| `deepcopy` | `lib/copy.py` | not seen | 1 s |"
    assert row in render_markdown(result(record, **IN_CI))


def test_the_change_that_holds_the_hotspot_comes_first():
    record = explained()
    record = record.model_copy(update={"causes": explained(start=1, end=1).causes + record.causes})
    places = [each.place.text for each in build_view(result(record)).whys[0].excerpts]
    assert places == ["src/a.py:40-44", "src/a.py:1"]


@pytest.mark.parametrize(
    ("record", "flags"),
    [
        (benchmark("parse"), "--only parse"),
        (explained(explanation={"outcome": "out-of-time"}), "--explain 30m --only parse"),
        (explained(explanation={"outcome": "spread"}), None),
        (benchmark("parse", "failed"), None),
    ],
)
def test_a_red_report_without_causes_gives_the_command_that_finds_them(record, flags):
    command = explain_command(result(record, **IN_CI))
    assert command == (flags and f"perfwatch explain {BASE} {MERGE} {flags}")
    assert (command or "") in render_markdown(result(record, **IN_CI))


def test_no_label_is_offered_where_it_would_not_help():
    for fields in ({"accepted": "a label"}, {"errors": ("It broke.",)}):
        assert build_view(result(explained(), **IN_CI, **fields)).accept is None


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("../../../other/repo", {}),
        ("a.py", {"source_pages": "javascript:alert(1)//"}),
        ("a.py", {"source_pages": "https://example.invalid/) [x](y/"}),
        ("a.py", {"candidate": Side(commit="../..")}),
        ("a.py", {"candidate": Side(commit=MERGE, dirty=True)}),
    ],
)
def test_there_is_no_link_unless_it_leads_to_those_lines(path, fields):
    assert "](" not in render_markdown(result(explained(path=path), **IN_CI | fields))


def test_a_long_diff_keeps_its_added_lines_and_says_what_is_missing():
    diff = "-old\r\n" * 30 + "+new\r\n" + f"+{'x' * 5000}\r\n"
    (excerpt,) = build_view(result(explained(diff=diff))).whys[0].excerpts
    assert excerpt.diff.split("\n")[9:] == [
        "- old",
        "+ new",
        f"+ {'x' * 160}…",
        "  … and 20 more lines",
    ]


def test_a_comment_with_many_causes_fits_and_keeps_one():
    many = [explained(f"b{n}", path=f"{'d' * 3000}{n}", diff="+é" * 9000) for n in range(300)]
    text = render_within(result(*many, **IN_CI), 20_000)
    assert size(text) <= 20_000
    assert "```diff" in text
    assert "…)" not in text


def everywhere(text):
    notes = {"notes": (text,), "also": (f"also {text}",)}
    diff = "".join(f"+{line}\n" for line in text.split("\n"))
    return result(explained(text, path=text, function=text, diff=diff, explanation=notes), **IN_CI)


@pytest.mark.parametrize("text", [*HOSTILE, "\r```\r<b>", "a](b) [c", "50%,line=1::x\r::error::y"])
def test_source_lines_stay_text(text, capsys):
    def rendered(record):
        options = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
        return cmarkgfm.github_flavored_markdown_to_html(render_markdown(record), options)

    page = rendered(everywhere(text))
    assert structure(page) == structure(rendered(everywhere("plain")))
    assert not re.search(r"@\w|#\d|\$", re.sub(r"(?s)<code.*?</code>|<a .*?>", "", page))
    assert not text.isprintable() or f"+ {text}" in html.unescape(page)
    show_result(everywhere(text))
    assert not re.search(r"(?m)^\s*::|##\[|\x1b", capsys.readouterr().out)
    *_, mark = annotations(everywhere(text), on_lines=True)
    assert re.fullmatch(
        r"::error title=perfwatch,file=[^,:\s ]*(?: [^,:\s]*)*,line=40,endLine=44::.*", mark
    )
    assert "\r" not in mark
    assert "##[" not in mark


def test_the_lines_get_an_annotation_among_the_ten_that_are_shown():
    many = [explained(f"b{n}") for n in range(20)]
    whole_file = explained("c", path="a,b.bin", start=None, end=None, proven=False)
    sent = list(annotations(result(*many, whole_file), on_lines=True))
    assert sum(each.startswith("::error") for each in sent) == 10
    assert sent[9] == (
        "::error title=perfwatch,file=src/a.py,line=40,endLine=44::"
        "b0 got 100.0%25 slower. Undoing this change takes away 93%25 of the slowdown."
    )
    assert sent[10].startswith("::warning title=perfwatch,file=a%2Cb.bin::c got")
    assert not any("file=" in each for each in annotations(result(*many)))


def sized(pattern, changes, spread=0.02):
    cases = [
        benchmark(
            pattern.format(value),
            "regressed" if change > 0.05 else "unchanged",
            change=Change(estimate=change, low=change - spread, high=change + spread),
        ).cases[0]
        for value, change in changes.items()
    ]
    return BenchmarkResult(name="s", verdict="regressed", cases=cases)


@pytest.mark.parametrize(
    ("pattern", "what"),
    [
        ("s[size={},kind=v2]", "`size`"),
        ("s/test_a.py::test_b[fast-{}]", "the parameter"),
        ("s/BM_Sort/{}", "the parameter"),
        ("s/example.invalid/m.BenchmarkSort/n={}", "`n`"),
    ],
)
def test_it_says_when_a_slowdown_grows_with_a_parameter(pattern, what):
    record = sized(pattern, {1000: 0.9, 20: 0.01, 100: 0.2})
    said = f"The slowdown grows with {what}, from +1.0% at 20 to +90.0% at 1000."
    assert list(growths(record)) == [(pattern.format("*"), said)]
    assert said in render_markdown(result(record))


@pytest.mark.parametrize(
    "record",
    [
        sized("s[n={}]", {10: 0.5, 100: 0.55, 1000: 0.6}),
        sized("s[n={}]", {10: 0.9, 100: 0.2}),
        sized("s[n={}]", {10: 0.1, 100: 0.9, 1000: 0.3}),
        sized("s[n={}]", {10: 0.1, 100: 0.3}, spread=0.15),
        sized("s[n={}]", {10: 0.5}),
        sized("s/sha{}", {1: 0.01, 256: 0.9}),
    ],
)
def test_it_does_not_say_so_of_a_flat_falling_or_unsure_one(record):
    assert not list(growths(record))
