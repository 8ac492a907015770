"""A change that adds a project's first benchmarks is measured by them, where that can be done."""

import pytest

from tests.support.languages import LANGUAGES, SLOW

COMPILED = [each for each in LANGUAGES if each.values[0].benchmark_file]
GO = [each for each in COMPILED if each.id == "go"]


def add_benchmarks(repo, language, after):
    before = language.project()
    del before[language.benchmark_file], before["perfwatch.yml"]
    repo.commit(before)
    repo.write(after)
    return repo.check("HEAD")


@pytest.mark.parametrize("language", COMPILED)
def test_they_run_on_both_sides(repo, language):
    # A test of what the baseline lacks must not stand in the way.
    test = {"new_test.go": "package m\nvar _ = Added\n", "new.go": "package m\nvar Added int\n"}
    outcome = add_benchmarks(repo, language, language.project(mode=SLOW) | test)
    slower = [case["name"] for case in outcome.cases if case["verdict"] == "regressed"]
    assert (outcome.status, [name[-4:] for name in slower]) == (1, ["work"]), outcome.text
    assert f"it was given {language.benchmark_file}" in " ".join(outcome.text.split())


@pytest.mark.parametrize("language", GO)
def test_those_that_need_the_change_are_new(repo, language):
    files = {name: text.replace("Spin", "Twirl") for name, text in language.project().items()}
    outcome = add_benchmarks(repo, language, files)
    verdicts = {case["verdict"] for case in outcome.cases}
    assert (outcome.status, verdicts) == (0, {"new"}), outcome.text
    assert "cannot be built with the new benchmarks" in " ".join(outcome.text.split())
