"""Finding Criterion's benchmarks."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath

from perfwatch.errors import InputError
from perfwatch.measure.suite.survey import ROOT, Proposal, Survey

# Whole seconds, since older releases take no fractions. perfwatch does not use the resamples.
_SHORT_CALLS = "--noplot --warm-up-time 1 --measurement-time 1 --sample-size 10 --nresamples 1001"


def find_suites(survey: Survey) -> Iterator[Proposal]:
    for manifest in survey.holding("Cargo.toml", re.compile("criterion")):
        yield from _criterion_suite(survey, manifest)


def _criterion_suite(survey: Survey, manifest: PurePosixPath) -> Iterator[Proposal]:
    # Named one by one, since the library's own test harness refuses Criterion's options.
    needs = dict(_criterion_targets(survey, manifest))
    targets = [f"--bench={name}" for name in needs]
    if not targets:
        if any(path.is_relative_to(manifest.parent / "benches") for path in survey.paths):
            survey.passed_over.append(
                f"Left out {manifest}: no [[bench]] with `harness = false` uses Criterion."
            )
        return
    place = [] if manifest.parent == ROOT else [f"--manifest-path={manifest}"]
    features = sorted({str(feature) for listed in needs.values() for feature in listed})
    targets += [f"--features={','.join(features)}"] if features else []
    cargo = shlex.join(["cargo", "bench", *place, *targets])
    yield Proposal(
        manifest.parent.name or "criterion",
        f"Criterion benchmarks of {manifest}",
        {"command": f"{cargo} -- {_SHORT_CALLS}", "format": "criterion"},
        build=[f"{cargo} --no-run"],
        # With one target folder for both sides, cargo could take one's build for the other's.
        env={"CARGO_TARGET_DIR": "{root}/target"},
    )


def _criterion_targets(
    survey: Survey, manifest: PurePosixPath
) -> Iterator[tuple[str, list[object]]]:
    """Each with the features without which Cargo will not build it."""
    try:
        targets = tomllib.loads(survey.text(manifest)).get("bench")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{manifest} is not valid TOML: {error}. Correct it.") from error
    for target in targets if isinstance(targets, list) else ():
        if isinstance(target, dict) and target.get("harness") is False:
            name = str(target.get("name"))
            paths = (str(target.get("path")), f"benches/{name}.rs", f"benches/{name}/main.rs")
            if any("criterion" in survey.text(manifest.parent / path).lower() for path in paths):
                features = target.get("required-features")
                yield name, features if isinstance(features, list) else []
