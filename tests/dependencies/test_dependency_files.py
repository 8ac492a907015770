"""Which edits to a dependency file are changes to the dependencies."""

import json

import pytest

from perfwatch.measure.dependencies.change import Change
from perfwatch.measure.dependencies.listings import read_listings


def changed(old, new):
    def listings(files):
        data = {k: v if isinstance(v, bytes) else v.encode() for k, v in files.items()}
        return frozenset(read_listings(data, data.get))

    return {entry.package for _, entry in Change(listings(old), listings(new)).differences}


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


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("pyproject.toml", "project = {version = '@', dependencies = ['a']}", set()),
        ("pyproject.toml", "tool.ruff.line-length = @", set()),
        ("pyproject.toml", "dependency-groups = {a = ['b==@'], c = [{include-group='A'}]}", {"b"}),
        ("pyproject.toml", "tool.poetry.dependencies = {python = '3', a = '^@'}", {"a"}),
        ("pyproject.toml", "tool.uv.override-dependencies = ['a==@']", {None}),
        ("pyproject.toml", "[project @", {None}),
        ("pyproject.toml", "project = @", {None}),
        ("uv.lock", "[[package]]\nname = 'me'\nversion = '@'\nsource.editable = '.'", set()),
        ("poetry.lock", "[[package]]\nname = 'A'\nversion = '@'", {"a"}),
        ("setup.py", "setup(version='@', install_requires=['a'])", set()),
        ("setup.py", "REQUIRES = ['a==@']\nsetup(install_requires=REQUIRES)", {None}),
        ("setup.cfg", "[options]\ninstall_requires =\n  a==@", {"a"}),
        ("package.json", '{"version": "@", "dependencies": {"a": "1"}}', set()),
        ("package.json", '{"devDependencies": {"a": "@"}}', {None}),
        ("package-lock.json", json.dumps({"packages": {"": {"version": "@"}}}), set()),
        ("yarn.lock", "a @", {None}),
        ("CMakeLists.txt", "a==@", set()),
    ],
)
def test_an_edit(path, text, expected):
    assert changed({path: text.replace("@", "1")}, {path: text.replace("@", "2")}) == expected
