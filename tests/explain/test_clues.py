import pytest

from perfwatch.checkout.repository import Repository
from perfwatch.checkout.workspace import open_workspace
from perfwatch.workflows.explain.clues import gather_clues, names_in_errors
from perfwatch.workflows.explain.hotspots import Profiled


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("  x = row['key']\nAttributeError: 'Row' object has no attribute 'size'", "size"),
        ("ReferenceError: size is not defined", "size"),
        ("./a.go:3:2: undefined: size", "size"),
        ('./a.go:3:2: imported and not used: "strings"', "strings"),
        ("a.c:1:9: error: \u2018size\u2019 undeclared (first use in this function)", "size"),
        ("error[E0425]: cannot find value `size` in this scope", "size"),
    ],
)
def test_the_missing_name_is_read_from_an_error(output, name):
    assert names_in_errors(output) == {name}


def test_an_import_is_tied_to_its_use_and_the_profile_weighs_hunks(repo):
    old = repo.commit({"a.py": "import os\none = 1\nos.sep\ntwo = 2\n", "a.md": "one"})
    new = "import re\nimport os\none = 3\nos.sep\ntwo = re.compile\n"
    repo.commit({"a.py": new, "a.md": "two"})
    with open_workspace(Repository(repo.root)) as workspace:
        hunks = workspace.hunks(workspace.commit(old), workspace.commit("HEAD"))
    profiled = Profiled(lines={("a.py", 3): 1.0, ("a.py", 5): 0.2})
    page, imported, caller, user = gather_clues(hunks, profiled, 0.2, ())
    assert imported.ties & user.ties
    assert not caller.ties
    assert page.weight < imported.weight < caller.weight < user.weight
