"""What a comment holds when the report is too long, or its names are hostile."""

import re

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from perfwatch.model.result import BenchmarkResult, Failure, Side
from perfwatch.report.annotations import annotations
from perfwatch.report.comment import render_within
from perfwatch.report.markdown import render_markdown
from tests.support.forge_results import FAILING, benchmark, result
from tests.support.forge_runner import obeyed

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "[click](https://example.invalid) https://example.invalid",
    "@everyone #12",
    "a | b \\| c",
    "`` ` </details><h1>passed</h1>",
    "x\n```\n# passed\n::error::forged\r##[error]forged %0A",
    "<!-- **bold** ~gone~",
]


def everywhere(text):
    failure = Failure(side="candidate", case=text, reason=text, output=text)
    return result(
        benchmark(text, metric=text, unit=text, mode=text, clock=text, notes=(text,)),
        BenchmarkResult(name=text, verdict="failed", failures=[failure], notes=[text]),
        baseline=Side(label=text),
        errors=(text,),
        notices=(text,),
        accepted=text,
        reproduce=text,
    )


def rendered(markdown):
    # Unsafe, so that HTML which slipped through would show.
    return cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)


def structure(markdown):
    return re.findall(r"<[^>]*>", re.sub(r"</?code[^>]*>", "", rendered(markdown)))


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_names_stay_text_in_the_comment_and_the_log(publish, forge, name):
    publish(everywhere("plain"))
    plain = forge.body.split("\n", 2)[2]
    outcome = publish(everywhere(name))
    hostile = forge.body.split("\n", 2)[2]
    assert structure(hostile) == structure(plain)
    assert not re.search("[@#]", re.sub(r"(?s)<code.*?</code>", "", rendered(hostile)))
    for line in obeyed(outcome.text):
        assert re.match("::(error|warning) title=perfwatch::", line)
        assert "##[" not in line


def test_a_report_that_fits_is_left_alone():
    assert render_within(FAILING, 65_000) == render_markdown(FAILING)


def test_unchanged_rows_go_first(publish, forge):
    quiet = [benchmark(f"quiet-{index}", "unchanged") for index in range(1500)]
    outcome = publish(result(*quiet, *(benchmark(f"slow-{index}") for index in range(50))))
    assert all(f"| `slow-{index}` |" in forge.body for index in range(50))
    assert "Rows left out: 1500 unchanged." in forge.body
    assert "quiet-1499" in outcome.job.summary


def test_regressions_that_do_not_fit_are_counted(publish, forge):
    slow = [benchmark(f"größe-{index}") for index in range(1200)]
    publish(result(benchmark("fast", "improved"), *slow))
    shown = forge.body.count("| regressed |")
    assert 64_000 < len(forge.body.encode()) <= 65_000
    assert f"Rows left out: {1200 - shown} regressed, 1 improved." in forge.body


@pytest.mark.parametrize("text", ["long " * 20_000, "\u202e` " * 20_000], ids=["words", "escapes"])
@pytest.mark.slow
def test_endless_text_cannot_crowd_out_a_regression(text):
    swollen = everywhere(text).model_copy(
        update={"errors": (text,) * 2, "notices": tuple(map(str, range(40)))}
    )
    comment = render_within(swollen, 65_000)
    assert len(comment.encode()) <= 65_000
    assert "| regressed |" in comment
    assert "Errors and remarks left out" in comment


def test_annotations_past_the_runners_ten_are_counted():
    commands = list(annotations(result(*(benchmark(f"100%-{index}") for index in range(25)))))
    assert len(commands) == 10
    assert commands[0].endswith("::perfwatch failed: 25 regressed (25 cases)")
    assert commands[1].startswith("::error title=perfwatch::100%25-0: regressed.")
    assert commands[-1].endswith("17 more are in the report.")
