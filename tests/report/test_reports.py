import html
import json
import re
from pathlib import Path

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfwatch.files import decode, write_text
from perfwatch.model.result import (
    BenchmarkResult,
    CaseResult,
    Change,
    Failure,
    Look,
    Result,
    Side,
    Threshold,
)
from perfwatch.report.markdown import render_markdown
from perfwatch.report.resultfile import dump_result, load_result
from perfwatch.report.terminal import show_result
from tests.support.repos import perfwatch

DATA = Path(__file__).parents[1] / "data" / "reports"
HOSTILE = [
    "a|b",
    "a\\|b",
    "`x` ``` y",
    "<img src=x onerror=alert(1)></details>",
    "@octocat #12 GH-3",
    "[link](https://example.invalid) www.example.invalid",
    "**b** _i_ ~s~ $x$",
    "one\n# two\n::error::three\n   ::stop-commands::x",
    "x ##[error]y",
    "[red]rich[/red] \x1b[2J {{ jinja }}",
]


def with_text(text):
    """A result that has the text wherever a user's text can go."""
    case = CaseResult(
        name=text,
        metric=text,
        unit=text,
        better="lower",
        mode=text,
        clock=text,
        verdict="inconclusive",
        change=Change(estimate=2, low=1, high=3, level=0.95, kind="difference"),
        baseline=(1, 2),
        candidate=(3, 4),
        threshold=Threshold(amount=1, unit=text),
        looks=(Look(pairs=6, restart=text),),
        notes=(text,),
    )
    failure = Failure(side="candidate", case=text, reason=text, output=text)
    shared = {"name": text, "cases": (case, case), "change": case.change, "joined_pvalue": 0.1}
    return Result(
        baseline=Side(label=text),
        candidate=Side(commit=text, label=text),
        benchmarks=(
            BenchmarkResult(verdict="regressed", failures=(failure,), notes=(text,), **shared),
            BenchmarkResult(verdict="inconclusive", **shared),
        ),
        errors=(text,),
        notices=(text,),
        accepted=text,
        reproduce=text,
    )


def rendered(text):
    options = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    return cmarkgfm.github_flavored_markdown_to_html(render_markdown(with_text(text)), options)


def structure(page):
    return re.findall(r"<(?!/?code)/?\w+", page)


def assert_stays_text(text):
    page = rendered(text)
    assert structure(page) == structure(rendered("plain"))
    assert not re.search(r"@\w|#\d|GH-\d|\$", re.sub(r"<code.*?</code>", "", page, flags=re.S))


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text_in_markdown(text):
    assert_stays_text(text)
    if text.isprintable():
        assert f"<code>{text}" in html.unescape(rendered(text))


@given(st.text("|`\\<>*_[]()@#-+=.1a \n!&~:", max_size=10).map(lambda text: f"{text}a"))
def test_any_text_stays_text_in_markdown(text):
    assert_stays_text(text)


@pytest.mark.parametrize("text", HOSTILE)
def test_text_is_no_command_in_a_log(text, capsys):
    show_result(with_text(text))
    printed = capsys.readouterr().out
    assert not re.search(r"^\s*::|##\[|\x1b", printed, re.MULTILINE)
    assert text.split()[0] in printed


class TestFormatOne:
    """A result that the first release wrote. It must open, whole, in every later one."""

    PATH = DATA / "format-1.json"

    def test_it_opens_whole(self):
        def holds(new, old):
            if isinstance(old, dict):
                return all(holds(new[key], value) for key, value in old.items())
            if isinstance(old, list):
                return all(holds(*pair) for pair in zip(new, old, strict=True))
            return new == old

        again = json.loads(dump_result(load_result(self.PATH)))
        assert holds(again, json.loads(self.PATH.read_text()))

    def test_a_case_that_was_stored_as_new_though_skipped_opens_as_skipped(self):
        path = DATA / "format-1-skipped.json"
        (benchmark,) = load_result(path).benchmarks
        assert [(case.name, case.verdict, case.method) for case in benchmark.cases] == [
            ("s/suite.track_steps", "unchanged", "exact"),
            ("s/suite.Gpu.time_kernel", "skipped", None),
        ]
        said = perfwatch("report", path).stdout
        assert said.startswith("perfwatch passed: 1 unchanged, 1 skipped on both sides (2 cases)")

    def test_report_renders_it_again_and_exits_as_the_check_did(self, tmp_path):
        outcome = perfwatch("report", self.PATH, "--markdown", tmp_path / "new" / "report.md")
        assert outcome.status == 2
        assert (tmp_path / "new" / "report.md").read_text() == (DATA / "format-1.md").read_text()
        assert outcome.stdout == (DATA / "format-1.txt").read_text()

    def report_with(self, tmp_path, template):
        (tmp_path / "own.j2").write_text(template)
        flags = ("--template", "own.j2", "--markdown", "out.md", "--json", "out.json")
        return perfwatch("report", self.PATH, *flags, cwd=tmp_path)

    def test_a_template_of_ones_own(self, tmp_path):
        self.report_with(tmp_path, "{{ report.rows[0].name | code }} {{ result.passed }}")
        assert (tmp_path / "out.md").read_text() == "`parse[size=10]` False"

    def test_a_template_with_bad_syntax_is_refused_at_once(self, tmp_path):
        outcome = self.report_with(tmp_path, "\n{% if %}")
        assert (outcome.status, outcome.stdout) == (2, "")
        assert "own.j2, line 2" in outcome.stderr

    def test_a_template_that_fails_loses_no_result(self, tmp_path):
        outcome = self.report_with(tmp_path, "{{ report.nope }}")
        assert (outcome.status, "nope" in outcome.stderr) == (2, True)
        assert load_result(tmp_path / "out.json") == load_result(self.PATH)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is not JSON"),
        ('{"format_version": 1, "base', "cut off"),
        ("[]", "no format_version"),
        ('{"format_version": 2}', "Upgrade perfwatch"),
        ('{"format_version": 1, "passed": true}', "baseline: Field required"),
        ("[" * 100_000, "is not JSON"),
    ],
    ids=range(6),
)
def test_a_bad_result_file_is_named(tmp_path, content, message):
    (tmp_path / "result.json").write_text(content)
    outcome = perfwatch("report", "result.json", cwd=tmp_path)
    assert outcome.status == 2
    assert "result.json" in outcome.stderr
    assert message in outcome.stderr


def test_colour_codes_do_not_turn_utf8_into_another_encoding():
    text = "\x1b[1;32mgröße\x1b[0m"
    assert decode(text.encode(), "f") == text


def test_a_full_disk_is_an_error():
    if not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    with pytest.raises(Exception, match="Cannot write /dev/full: No space"):
        write_text(Path("/dev/full"), "text")
