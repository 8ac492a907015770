"""The base of every record that is stored in a file."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


def first_fault(error: ValidationError) -> tuple[str, str]:
    """Where it is, such as `benchmarks.0.name`, and what is wrong there."""
    fault = error.errors(include_input=False)[0]
    return ".".join(map(str, fault["loc"])), fault["msg"]
