"""One folder for each language. An adapter reports facts; `measure/suite` gives them a meaning."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from pkgutil import iter_modules, resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from perfwatch.measure.native.toolchain import Compiler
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


def compilers() -> list[type["Compiler"]]:
    """The `COMPILER` of each folder that has a `compiler.py`. Any benchmark may need any."""
    modules = (f"{__name__}.{each.name}.compiler" for each in iter_modules(__path__) if each.ispkg)
    return [resolve_name(f"{module}:COMPILER") for module in modules if find_spec(module)]
