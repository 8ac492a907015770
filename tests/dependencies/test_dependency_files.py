"""Which edits to a dependency file are changes to the dependencies."""

import json

import pytest

from perfwatch.adapters import ecosystems
from perfwatch.measure.dependencies.change import Change


def changed(old, new):
    def listings(ecosystem, files):
        data = {k: v if isinstance(v, bytes) else v.encode() for k, v in files.items()}
        return frozenset(ecosystem.read(list(data), data.get))

    paths = [path for path in old | new if old.get(path) != new.get(path)]
    found = set()
    for each in ecosystems():
        differences = Change(listings(each, old), listings(each, new)).differences
        assert not differences or any(map(each.may_matter, paths))
        found |= {entry.package or None for _, entry in differences}
    return found


@pytest.mark.parametrize(
    "saved",
    [
        "# Pins\n\nb-c>=2  # why\r\na == 1\r\n",
        "A==1 \\\n  --hash=sha256:00 \\\n  --hash=sha256:11\n  # via x\nB_c>=2",
        "a==1\nb-c>=2".encode("utf-16"),
        "a==1\rb-c>=2".encode("utf-8-sig"),
    ],
)
def test_the_same_requirements_saved_in_another_way(saved):
    clean = {"requirements.txt": "a==1\nb-c>=2\n"}
    assert changed(clean, {"requirements.txt": saved}) == set()
    assert changed({"requirements.txt": "a==0\nb-c>=2"}, {"requirements.txt": saved}) == {"a"}


def test_an_included_file_counts_under_any_name():
    top = {"requirements/dev.txt": "-r ../pins/all.in\n-r dev.txt"}
    assert changed(top | {"pins/all.in": "a==1"}, top | {"pins/all.in": "a==2"}) == {"a"}


CONDA_LOCK = """package:
- {name: a, version: '§', manager: conda, platform: linux-64, url: 'file:///a-§-0.conda'}"""


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("pyproject.toml", "project = {version = '§', dependencies = ['a']}", set()),
        ("pyproject.toml", "tool.ruff.line-length = §", set()),
        ("pyproject.toml", "dependency-groups = {a = ['b==§'], c = [{include-group='A'}]}", {"b"}),
        ("pyproject.toml", "tool.poetry.dependencies = {python = '3', a = '^§'}", {"a"}),
        ("pyproject.toml", "tool.uv.override-dependencies = ['a==§']", {None}),
        ("pyproject.toml", "[project §", {None}),
        ("pyproject.toml", "project = §", {None}),
        ("uv.lock", "[[package]]\nname = 'me'\nversion = '§'\nsource.editable = '.'", set()),
        ("poetry.lock", "[[package]]\nname = 'A'\nversion = '§'", {"a"}),
        ("setup.py", "setup(version='§', install_requires=['a'])", set()),
        ("setup.py", "REQUIRES = ['a==§']\nsetup(install_requires=REQUIRES)", {"a"}),
        ("setup.py", "setup(install_requires=['b'], extras_require={'x': 'a==§'})", {"a"}),
        ("setup.py", "needs = ['a==§']\nneeds += ['b']\nsetup(install_requires=needs)", {None}),
        ("setup.py", "setup(entry_points={'app': ['a = b:f§']})", {None}),
        ("pyproject.toml", "project.scripts.a = 'b:f§'", {None}),
        ("pyproject.toml", "tool.pdm.dev-dependencies.test = ['a==§']", {"a"}),
        ("pyproject.toml", "tool.uv.dev-dependencies = ['a==§']", {"a"}),
        ("uv.toml", "exclude-newer = '202§'", {None}),
        ("pdm.lock", "metadata.content_hash = '§'", set()),
        ("pdm.lock", "[[package]]\nname = 'A'\nversion = '§'", {"a"}),
        ("pylock.bench.toml", "[[packages]]\nname = 'a'\nversion = '§'", {"a"}),
        ("requirements-dev.lock", "-e file:.\na==§", {"a"}),
        ("Pipfile.lock", '{"default": {"a": {"version": "==§"}}}', {"a"}),
        ("environment.yml", "name: shop§\ndependencies: [a]", set()),
        ("environment-dev.yaml", "dependencies: ['conda-forge::a=3.1§']", {"a"}),
        ("ci/envs/312.yaml", "dependencies: [pip, {pip: [a==§]}]", {"a"}),
        ("deploy/env.yml", "replicas: §", set()),
        ("conda-lock.yml", CONDA_LOCK, {"a"}),
        ("conda-linux-64.lock", "@EXPLICIT\nfile:///c/linux-64/a-b-§-0.conda", {"a-b"}),
        ("bun.lockb", "\0§", {None}),
        ("pnpm-lock.yaml", "packages:\n  '@s/a@§.0.0':\n    x: y", {None, "@s/a"}),
        ("pnpm-workspace.yaml", "catalog: {a: '§'}", {None}),
        ("yarn.lock", 'a@*:\n  version "§.0.0"', {None, "a"}),
        (".npmrc", "node-linker=§", {None}),
        (".npmrc", "# §", set()),
        ("package.json", '{"scripts": {"test": "§"}}', set()),
        ("package.json", '{"scripts": {"postinstall": "§"}}', {None}),
        ("patches/zlib.patch", "§", set()),
        ("setup.cfg", "[options]\ninstall_requires =\n  a==§", {"a"}),
        ("package.json", '{"version": "§", "dependencies": {"a": "1"}}', set()),
        ("package.json", '{"devDependencies": {"a": "§"}}', {None}),
        ("package-lock.json", json.dumps({"packages": {"": {"version": "§"}}}), set()),
        ("yarn.lock", "a §", {None}),
        ("CMakeLists.txt", "a==§", set()),
    ],
)
def test_an_edit(path, text, expected):
    assert changed({path: text.replace("§", "1")}, {path: text.replace("§", "2")}) == expected


@pytest.mark.parametrize(
    ("beside", "path"),
    [
        ({"web/package.json": "{}"}, "web/patches/a+1.0.0.patch"),
        ({"package.json": "{}"}, ".yarn/patches/a.patch"),
        ({"requirements.txt": "./vendor/a.tar.gz"}, "vendor/a.tar.gz"),
    ],
)
def test_a_file_that_an_installer_takes_whole(beside, path):
    assert changed(beside | {path: "1"}, beside | {path: "2"}) == {None}
