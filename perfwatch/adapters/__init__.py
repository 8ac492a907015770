"""One folder for each language. An adapter reports facts; `measure/suite` gives them a meaning."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pkgutil import iter_modules, resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from perfwatch.measure.dependencies.ecosystem import Ecosystem
    from perfwatch.measure.native.toolchain import Compiler
    from perfwatch.measure.suite.adapter import Adapter
    from perfwatch.measure.suite.language import Language

# By the key that chooses it in the config. Each is imported only when it is asked for.
ADAPTERS: Mapping[str, Callable[[], type["Adapter"]]] = {
    key: partial(resolve_name, f"{__name__}.{name}")
    for key, name in {
        "python": "python.asv.adapter:AsvAdapter",
        "pytest": "python.pytest.adapter:PytestAdapter",
        "go": "go.adapter:GoAdapter",
        "google-benchmark": "cpp.adapter:GoogleBenchmarkAdapter",
        "cargo": "rust.adapter:CargoAdapter",
        "jmh": "jvm.adapter:JmhAdapter",
        "vitest": "node.adapter:VitestAdapter",
        "node": "node.adapter:ScriptAdapter",
        "format": "reported.adapter:ReportedAdapter",
    }.items()
}


def compilers() -> list[type["Compiler"]]:
    return _of_each_language("compiler", "COMPILER")


def languages() -> list["Language"]:
    return _of_each_language("workflow", "LANGUAGE")


def ecosystems() -> list["Ecosystem"]:
    """In the order of their installs."""
    found = chain.from_iterable(_of_each_language("installers", "ECOSYSTEMS"))
    return sorted(found, key=lambda each: not each.brings_interpreters)


def _of_each_language(module: str, name: str) -> list[Any]:
    """From the folders that have such a module. Any benchmark may need any of these."""
    modules = (f"{__name__}.{each.name}.{module}" for each in iter_modules(__path__) if each.ispkg)
    return [resolve_name(f"{each}:{name}") for each in modules if find_spec(each)]
