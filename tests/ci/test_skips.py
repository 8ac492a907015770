"""CI cannot go green by lacking a tool."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TESTS = """
import pytest
from tests.support.suites import needs

@needs("no-such-tool")
def test_tool(): pass
def test_library(): pytest.importorskip("no_such_library")
def test_machine(): pytest.skip("needs two cores")
"""


@pytest.mark.slow
def test_only_a_skip_for_want_of_a_tool_fails(tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    own = {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env = os.environ | own | {"TESTS_NEED_EVERY_TOOL": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.skips"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, "1 failed, 1 skipped, 1 error" in done.stdout) == (1, True), (
        done.stdout
    )
    assert "export TESTS_NEED_EVERY_TOOL=1" in (ROOT / ".ci/run").read_text()
