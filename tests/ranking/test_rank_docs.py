import doctest
from pathlib import Path

from perfwatch.stats.ranking.dsc import runs_needed

PAGE = Path(__file__).resolve().parents[2] / "docs" / "rank.md"


def test_the_documented_examples_hold():
    outcome = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert outcome.attempted > 0
    assert outcome.failed == 0
    assert (runs_needed(0.05, 2), runs_needed(0.05, 7)) == (4, 6)
