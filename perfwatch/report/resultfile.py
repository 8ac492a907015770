"""The JSON result file."""

import json
from pathlib import Path

from pydantic import ValidationError

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_text
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import FORMAT_VERSION, Result

MAX_RESULT_BYTES = 500 * MEGABYTE
# The first release stored notices without their kinds. Its words can no longer change.
_KINDS_IN_FIRST_RELEASE = {
    "This change alters the gate: ": CaveatKind.GATE_CHANGED,
    "(both sides ran the new version)": CaveatKind.CHANGE_ON_BOTH_SIDES,
    "The sides were not measured in pairs": CaveatKind.MEASURED_APART,
}


def dump_result(result: Result) -> str:
    fields = result.model_dump()
    first = {key: fields[key] for key in ("format_version", "passed", "tally")}
    return json.dumps(first | fields, allow_nan=False) + "\n"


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
        result = Result.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise InputError(f"{source}: {key}: {problem['msg']}. {remedy}") from error
    return result if "caveats" in fields else _with_kinds(result)


def _with_kinds(result: Result) -> Result:
    known = _KINDS_IN_FIRST_RELEASE.items()
    return result.with_caveats(
        Caveat(kind, text) for text in result.notices for words, kind in known if words in text
    )
