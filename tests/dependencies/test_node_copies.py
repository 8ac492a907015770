"""No path in a side's copy of `node_modules` leads to a file of the user's."""

import os
from pathlib import Path

import pytest

from perfwatch.adapters.node.installers.modules import Copier, has_own
from perfwatch.measure.process.site import Site


@pytest.fixture
def site(tmp_path):
    (root := tmp_path / "sides/a/tree").mkdir(parents=True)
    return Site(root, root, tmp_path / "checkout")


def put(path, text="", link=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(link) if link else path.write_text(text)


@pytest.mark.parametrize("store", ["checkout/node_modules/.pnpm", "store/v11/links/@"])
def test_pnpms_packages_find_each_other_in_the_side(site, tmp_path, store):
    one, other = (tmp_path / store / name / "node_modules" for name in "ab")
    put(one / "a/index.js", "a")
    put(other / "b/index.js", "b")
    put(one / "b", link="../../b/node_modules/b")
    put(site.checkout / "node_modules/a", link=one / "a")
    put(site.checkout / "node_modules/.bin/a", f"#!/bin/sh\nNODE_PATH={site.checkout}/node_modules")
    Copier(site, [Path()]).fill([Path()])
    needed = ((site.root / "node_modules/a").resolve().parent / "b/index.js").resolve()
    assert (needed.read_text(), needed.is_relative_to(site.root)) == ("b", True)
    assert (site.root / "node_modules/.bin/a").read_text().endswith(f"={site.root}/node_modules")


def test_caches_and_records_are_left_behind(site):
    for name in ("dep/index.js", ".cache/a", ".vite/a", ".modules.yaml", ".yarn-state.yml"):
        put(site.checkout / "node_modules" / name)
    Copier(site, [Path()]).fill([Path()])
    copied = set(os.listdir(site.root / "node_modules"))
    assert (copied, has_own(site.root)) == ({"dep", ".yarn-state.yml", ".perfwatch-copy"}, False)


@pytest.mark.parametrize("shares", [False, True])
def test_the_sides_may_share_their_files_but_never_with_the_user(site, tmp_path, shares):
    put(site.checkout / "node_modules/dep/index.js", "dep")
    (root := tmp_path / "sides/b/tree").mkdir(parents=True)
    for each in (site, Site(root, root, site.checkout)):
        Copier(each, [Path()], shares=shares).fill([Path()])
    users, old, new = (up / "node_modules/dep/index.js" for up in (site.checkout, site.root, root))
    assert (users.stat().st_nlink, old.samefile(new), new.read_text()) == (1, shares, "dep")
