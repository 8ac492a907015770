"""The scripts behind the published figures."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = {f"{path.parent.name}.{path.stem}" for path in ROOT.glob("benchmarks/*/*.py")}


def test_the_scripts_that_the_page_names_exist():
    folders = "|".join({module.partition(".")[0] for module in MODULES})
    named = re.findall(rf"`((?:{folders})\.\w+)", (ROOT / "docs/measurements.md").read_text())
    assert named
    assert set(named) - MODULES == set()


@pytest.mark.slow
def test_every_script_can_be_imported():
    imports = "; ".join(f"import benchmarks.{module}" for module in sorted(MODULES))
    done = subprocess.run([sys.executable, "-c", imports], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
