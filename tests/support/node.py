"""The releases of Node and of its harnesses that `.ci/run` installs for the tests."""

from pathlib import Path

import pytest

_PACKAGES = Path(__file__).parents[1] / "node/packages"


def installed(name):
    return _PACKAGES / name / "node_modules"


def on_node(version):
    """The settings of a benchmark that is to run on that release."""
    return {"env": {"PATH": f"{installed(f'node{version}') / 'node/bin'}:$PATH"}}


needs_packages = pytest.mark.skipif(
    not all(installed(each.parent.name).is_dir() for each in _PACKAGES.glob("*/package.json")),
    reason="not installed: tests/node/packages",
)
