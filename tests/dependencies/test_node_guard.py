"""An installer must not write through the links to the user's packages."""

import shutil
import subprocess
from pathlib import Path

import pytest

from perfwatch.adapters.node.installers.links import Links, guarded
from perfwatch.measure.process.site import Site


@pytest.mark.parametrize(
    ("words", "installs"),
    [("", True), ("--cwd web", True), ("--cwd web install", True), ("--cwd web build", False)],
)
def test_the_links_go_before_yarn_installs(tmp_path, words, installs):
    root, checkout = tmp_path / "sides/a/tree", tmp_path / "checkout"
    (checkout / "node_modules/dep").mkdir(parents=True)
    root.mkdir(parents=True)
    site = Site(root, root, checkout)
    Links(site, []).fill(Path())
    guarded(site, [Path()], lambda name: shutil.which("true"))
    subprocess.run([root.parent / ".installers/yarn", *words.split()], check=True)
    assert (root / "node_modules/dep").exists() != installs
    assert (checkout / "node_modules/dep").exists()
