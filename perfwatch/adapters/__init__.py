"""One folder for each language. An adapter reports facts; `measure/suite` gives them a meaning."""

from collections.abc import Callable, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from perfwatch.measure.suite.adapter import Adapter

# By the key that chooses it in the config. Each is imported only when it is asked for.
ADAPTERS: Mapping[str, Callable[[], type["Adapter"]]] = {
    key: partial(resolve_name, f"{__name__}.{name}")
    for key, name in {
        "python": "python.asv.adapter:AsvAdapter",
        "pytest": "python.pytest.adapter:PytestAdapter",
        "go": "go.adapter:GoAdapter",
        "google-benchmark": "cpp.adapter:GoogleBenchmarkAdapter",
        "format": "reported.adapter:ReportedAdapter",
    }.items()
}
