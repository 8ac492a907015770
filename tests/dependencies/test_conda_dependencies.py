"""Real micromamba, with a channel in a local folder."""

import io
import json
import os
import shutil
import subprocess
import tarfile
from hashlib import sha256

import pytest

from tests.support.packages import config, unmeasured, values

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba"),
]


def channel(folder):
    """Version 1 of `dep` has a program that prints 100, and that of version 2 prints 200."""
    (folder / "noarch").mkdir(parents=True)
    records = {}
    for version in "12":
        about = {"name": "dep", "version": version, "build": "0", "build_number": 0}
        about |= {"depends": [], "noarch": "generic", "subdir": "noarch"}
        files = {"info/index.json": json.dumps(about), "info/files": "bin/cost\n"}
        path = folder / "noarch" / f"dep-{version}-0.tar.bz2"
        with tarfile.open(path, "w:bz2") as archive:
            for name, text in (files | {"bin/cost": f"#!/bin/sh\necho {version}00"}).items():
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = len(text), 0o755
                archive.addfile(entry, io.BytesIO(text.encode()))
        content = path.read_bytes()
        records[path.name] = about | {"size": len(content), "sha256": sha256(content).hexdigest()}
    (folder / "noarch/repodata.json").write_text(json.dumps({"packages": records}))
    return folder.as_uri()


@pytest.mark.parametrize(
    "top", ["", "install: sh deps.sh", "dependencies: shared\nbuild: sh deps.sh"]
)
def test_a_changed_environment_file(repo, tmp_path, monkeypatch, top):
    repo.write({"deps.sh": "micromamba install -q -f environment.yml"})
    users = tmp_path / "mamba/envs/shop"
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "mamba"))
    monkeypatch.setenv("MAMBA_NO_RC", "true")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    text = f"name: shop\nchannels: ['{channel(tmp_path / 'channel')}', nodefaults]\ndependencies:"
    repo.commit({"perfwatch.yml": config("cost", top), "environment.yml": f"{text} [dep=1]"})
    repo.write({"environment.yml": f"{text} [dep=2]"})
    subprocess.run(["micromamba", "create", "-yf", "environment.yml"], cwd=repo.root, check=True)
    monkeypatch.setenv("CONDA_PREFIX", str(users))
    monkeypatch.setenv("PATH", f"{users}/bin{os.pathsep}{os.environ['PATH']}")
    outcome = repo.check()
    assert (values(outcome), unmeasured(outcome)) == ((100, 200), "")
    if not top:
        for broken, said in (("[dep=3]", "dep =3"), ("[dep", "cannot be read")):
            repo.write({"environment.yml": f"{text} {broken}"})
            outcome = repo.check()
            assert (outcome.status, said in outcome.stderr) == (2, True), outcome.text
