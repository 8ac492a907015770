"""Setting up Go in a CI job."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from perfwatch.measure.suite.language import Language, projects_around, run_in
from perfwatch.measure.suite.survey import Survey
from perfwatch.model.ci_setup import CiSetup, DownloadCache, SetupAction

# go.mod gives only the oldest version that works, and aligning functions takes a recent one.
_INPUTS: dict[str, str | bool] = {"go-version": "stable", "cache": False}
_ACTION = SetupAction(
    "actions/setup-go", "b7ad1dad31e06c5925ef5d2fc7ad053ef454303e", "v7.0.0", _INPUTS
)


def _set_up(survey: Survey, places: Sequence[PurePosixPath]) -> CiSetup:
    modules = projects_around(survey, places, "go.mod")
    return CiSetup(
        "Go",
        [run_in(each, "go", "mod", "download") for each in modules],
        caches=[DownloadCache("~/go/pkg/mod", "GOMODCACHE")],
        listed_in=["go.mod", "go.sum"],
        action=_ACTION,
        image="golang:1",
        instead_of_image=["golang-go"],
    )


LANGUAGE = Language(
    "go",
    ["go.mod"],
    _set_up,
    "In Go, write `func BenchmarkX(b *testing.B)` in a _test.go file.",
    r"\bgo +test\b",
)
