"""The JSON result file."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_text
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.record import Record, first_fault
from perfwatch.model.result import FORMAT_VERSION, BenchmarkResult, Result, Verdict
from perfwatch.report.marks import LEADING_KEYS

MAX_RESULT_BYTES = 500 * MEGABYTE
# The first release stored notices without their kinds. Its words can no longer change.
_KINDS_IN_FIRST_RELEASE = {
    "This change alters the gate: ": CaveatKind.GATE_CHANGED,
    "(both sides ran the new version)": CaveatKind.CHANGE_ON_BOTH_SIDES,
    "The sides were not measured in pairs": CaveatKind.MEASURED_APART,
}


def dump_json(record: Record, first: Sequence[str] = ()) -> str:
    """The keys in `first` lead, so that a reader finds them without scrolling."""
    fields = record.model_dump()
    return json.dumps({key: fields[key] for key in first} | fields, allow_nan=False) + "\n"


def dump_result(result: Result) -> str:
    return dump_json(result, LEADING_KEYS)


def load_result(path: Path, limit: int = MAX_RESULT_BYTES) -> Result:
    return parse_result(read_text(path, limit), str(path))


def parse_result(text: str, source: str) -> Result:
    remedy = "Give a file that perfwatch wrote with --json."
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON, or is cut off ({error}). {remedy}") from error
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{source} has no format_version. {remedy}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source} has format {version}, and this perfwatch reads up to {FORMAT_VERSION}. "
            "Upgrade perfwatch."
        )
    try:
        result = _with_skips(Result.model_validate(fields))
    except ValidationError as error:
        key, problem = first_fault(error)
        raise InputError(f"{source}: {key}: {problem}. {remedy}") from error
    return result if "caveats" in fields else _with_kinds(result)


def _with_skips(result: Result) -> Result:
    """Earlier releases stored a skipped case as `new`, with the method `skipped`."""
    skipped = {"verdict": Verdict.SKIPPED, "method": None}

    def migrated(benchmark: BenchmarkResult) -> BenchmarkResult:
        cases = (
            case.model_copy(update=skipped) if case.method == "skipped" else case
            for case in benchmark.cases
        )
        return benchmark.model_copy(update={"cases": tuple(cases)})

    return result.model_copy(update={"benchmarks": tuple(map(migrated, result.benchmarks))})


def _with_kinds(result: Result) -> Result:
    known = _KINDS_IN_FIRST_RELEASE.items()
    return result.with_caveats(
        Caveat(kind, text) for text in result.notices for words, kind in known if words in text
    )
