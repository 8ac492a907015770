"""Setting up Cargo in a CI job. The runner and the image have rustup, which obeys the project."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from perfwatch.measure.suite.language import Language, projects_around, run_in
from perfwatch.measure.suite.survey import Survey
from perfwatch.model.ci_setup import CiSetup, DownloadCache


def _set_up(survey: Survey, places: Sequence[PurePosixPath]) -> CiSetup:
    crates = projects_around(survey, places, "Cargo.toml")
    return CiSetup(
        "Rust",
        [run_in(each, "cargo", "fetch") for each in crates],
        caches=[DownloadCache("~/.cargo/registry", "CARGO_HOME")],
        listed_in=["Cargo.toml", "Cargo.lock"],
        image="rust:1",
        instead_of_image=["cargo"],
    )


LANGUAGE = Language(
    "cargo|rustc",
    ["Cargo.toml"],
    _set_up,
    "In Rust, put a Criterion benchmark in benches/.",
    r"\bcargo +(\+\S+ +)?(test|nextest|bench)\b",
)
