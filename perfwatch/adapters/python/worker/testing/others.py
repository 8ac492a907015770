"""Standing in for pytest-benchmark and pytest-codspeed, and switching off what spoils a timing."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec

import pytest

from .fixture import BenchmarkFixture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MARKERS = ("benchmark", "codspeed_benchmark")
_REPLACED = ("benchmark", "codspeed", "pytest_benchmark.plugin", "pytest_codspeed.plugin")
# These two would write to the tree, and could leave out tests that passed before.
_CACHING = ("lfplugin", "nfplugin")
ARGUMENTS = [*(f"-pno:{name}" for name in (*_REPLACED, *_CACHING)), "-o", "required_plugins="]
# Rewriting asserts takes longer than all the rest of collecting.
ARGUMENTS += ["--assert=plain"]
# Where suites import the fixture's class from, for their annotations.
_HOMES = {"benchmark": "fixture", "codspeed": "plugin"}
_FLAGS = "only skip disable enable disable-gc autosave save-data verbose quiet"
_WITH_A_VALUE = (
    "sort group-by columns name time-unit storage min-time max-time min-rounds precision "
    "confidence timer calibration-precision warmup-iterations save json compare-fail cprofile "
    "cprofile-loops cprofile-top"
)
_WITH_OR_WITHOUT = "histogram csv netrc warmup compare cprofile-dump"
_OF_CODSPEED = "mode warmup-time max-time max-rounds"
_OFF: dict[str, object] = {
    # pytest-xdist.
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    # pytest-cov, pytest-timeout, pytest-random-order and pytest-randomly.
    "cov_source": [],
    "timeout": 0,
    "random_order_enabled": False,
    "randomly_seed": 0,
    "randomly_reorganize": False,
    "randomly_reset_seed": False,
    # A folder or file with a fixed name would be shared by several workers.
    "basetemp": None,
    "xmlpath": None,
    # Nothing limits the size of pytest's own files for output.
    "capture": "no",
    # One failure must stop nothing, and is described briefly.
    "maxfail": 0,
    "usepdb": False,
    "stepwise": False,
    "tbstyle": "short",
    "showlocals": False,
    "color": "no",
}


class OtherPlugins:
    def __init__(self) -> None:
        self._installed = [name for name in _HOMES if find_spec(f"pytest_{name}")]
        for name in _HOMES.keys() - self._installed:
            home = _stand_in(f"pytest_{name}.{_HOMES[name]}")
            setattr(_stand_in(f"pytest_{name}"), _HOMES[name], home)

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        """A project's settings may hold these. Only those that choose tests have an effect."""
        add = parser.getgroup("benchmark").addoption
        for option in ("--codspeed", *(f"--benchmark-{name}" for name in _FLAGS.split())):
            add(option, action="store_true")
        for name in _WITH_A_VALUE.split():
            add(f"--benchmark-{name}")
        for name in _WITH_OR_WITHOUT.split():
            add(f"--benchmark-{name}", nargs="?")
        for name in _OF_CODSPEED.split():
            add(f"--codspeed-{name}")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        _switch_off(early_config.known_args_namespace)
        # A suite may ask pytest whether it has them, and skip its benchmarks if not.
        early_config.pluginmanager._name2plugin.update(dict.fromkeys(self._installed, self))
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        _switch_off(config.option)
        # A conftest.py may have hooks of the plugins that are replaced.
        config.pluginmanager.check_pending = lambda: None  # type: ignore[method-assign]
        for marker in MARKERS:
            config.addinivalue_line("markers", f"{marker}: the test is a benchmark")
        yield

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # Its timeout starts a thread for each test.
        session.config.pluginmanager.set_blocked("faulthandler")


def _stand_in(name: str) -> object:
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
    vars(module).update(BenchmarkFixture=BenchmarkFixture)
    return module


def _switch_off(options: object) -> None:
    vars(options).update({name: _OFF[name] for name in _OFF.keys() & vars(options).keys()})
