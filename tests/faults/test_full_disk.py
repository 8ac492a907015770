"""No room for the temporary folder, the result files or the report."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

IN_NAMESPACE = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
MOUNT = 'mount -t tmpfs -o size=2m tmpfs "$0"; exec "$@"'
# The disk exists only in the namespace, so both runs and the look at what is left happen there.
TWO_RUNS = """
import json, os, sys, tempfile
from pathlib import Path
from tests.support.repos import perfwatch
disk, stage, result = Path(os.environ["DISK"]), os.environ["STAGE"], Path(sys.argv[-1])
if stage in ("output", "link"):
    (disk / "old").write_text("old")
    result.symlink_to(disk / "old") if stage == "link" else (disk / "old").rename(result)
else:
    tempfile.tempdir = str(disk)
if stage in ("start", "output", "link"):
    os.system(os.environ["FILL"])
first = perfwatch(*sys.argv[1:])
kept = result.read_text() if result.exists() else None
left = sorted(set(os.listdir(disk)) - {"old", result.name})
(disk / "filler").unlink()
del os.environ["FILL"]
print(json.dumps([first.status, first.text, kept, left, perfwatch(*sys.argv[1:]).status]))
sys.exit()
"""


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    try:
        subprocess.run([*IN_NAMESPACE, MOUNT, folder, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("cannot mount a tmpfs in a private namespace")
    return folder


@pytest.mark.parametrize("stage", ["start", "checkout", "build", "run", "output", "link"])
@pytest.mark.slow
def test_a_full_disk_is_named_and_the_next_run_works(scene, disk, stage):
    fill = 'eval "$FILL"'
    hooks = {"checkout": fill, "build": f"{fill}; cp size built", "run": fill}
    scene.commit(**{stage: hooks[stage]} if stage in hooks else {})
    scene.env |= {
        "DISK": str(disk),
        "STAGE": stage,
        "FILL": 'head -c 3000000 /dev/zero >> "$DISK/filler" 2> /dev/null',
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    if stage == "output":
        scene.result = disk / "result.json"
    status, output = scene.finish(
        scene.start(prelude=TWO_RUNS, prefix=[*IN_NAMESPACE, MOUNT, disk])
    )
    assert status == 0, output
    first, said, kept, left, second = json.loads(output)
    assert (first, left, second) == (2, ["filler"], 1), said
    if stage in ("output", "link"):
        assert (kept, "regressed" in said) == ("old", True)
    assert "No space left" in said


@pytest.mark.slow
def test_a_disk_that_has_bytes_left_but_no_inodes_is_named_too(repo, disk):
    repo.commit({f"file{number}": "text" for number in range(200)})
    mount = MOUNT.replace("size=2m", "size=50m,nr_inodes=100")
    check = [sys.executable, "-m", "perfwatch", "check", "HEAD", "HEAD", "--", "cat", "file0"]
    done = subprocess.run(
        [*IN_NAMESPACE, mount, disk, *check],
        cwd=repo.root,
        env=os.environ | {"TMPDIR": str(disk), "LC_ALL": "C"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert f"perfwatch: The disk may lack room for the temporary files in {disk}" in done.stderr


@pytest.mark.slow
def test_a_limit_on_file_size_cuts_no_result_off(scene):
    scene.commit(build="", settings="format: number, deterministic: true, min_pairs: 30")
    scene.result.write_text("old")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    status, output = scene.finish(
        scene.start(prelude=f"import sys; sys.dont_write_bytecode = True; {limit}")
    )
    assert (status, scene.result.read_text()) == (2, "old")
    assert "Cannot write" in output
    scene.next_run_works()


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.parametrize("fault", ["full", "closed pipe"])
@pytest.mark.slow
def test_a_log_that_cannot_be_written_is_neither_a_pass_nor_a_regression(scene, stream, fault):
    scene.commit()
    if fault == "full":
        descriptor = os.open("/dev/full", os.O_WRONLY)
    else:
        reader, descriptor = os.pipe()
        os.close(reader)
    process = scene.start("check", "HEAD", "HEAD", **{stream: descriptor})
    os.close(descriptor)
    assert scene.finish(process)[0] == 2


def test_a_result_can_be_written_to_a_redirected_stdout(tmp_path):
    program = (
        "from perfwatch.files import *; write_text(Path('/dev/stdout'), 'a'); os.write(1, b'b')"
    )
    with (log := tmp_path / "log").open("a") as stdout:
        subprocess.run([sys.executable, "-c", program], stdout=stdout, check=True)
    assert log.read_text() == "ab"
