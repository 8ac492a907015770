"""Two trees, and the smallest source that can record cases in them: the `time_*` of bench.py."""

import json
import marshal
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from perfwatch.adapters.python.reach.difference import find_difference
from perfwatch.adapters.python.reach.survey import CaseSurvey
from perfwatch.adapters.python.worker import recording
from perfwatch.measure.reach.trees import differing_paths

_DRIVER = """
import marshal, os, sys
package = sys.modules["_perfwatch_worker"] = type(sys)("_perfwatch_worker")
package.__path__ = [sys.argv[1]]
from _perfwatch_worker.recording import Recorder
sys.path[0] = os.getcwd()
watch, names = marshal.load(sys.stdin.buffer)
recorder = Recorder(watch)
with recorder.watching():
    import bench
recorder.end_import()
for name in names:
    if os.fork():
        os.wait()
        continue
    try:
        with recorder.watching():
            recorder.call_once(getattr(bench, name))
            recorder.call_again(getattr(bench, name), getattr(bench, "renew", None))
        record = recorder.record()
        import json
        print(json.dumps([name, [record]]), flush=True)
    finally:
        os._exit(0)
"""


class Trees:
    def __init__(self, folder, files, python=sys.executable):
        self.roots = {"baseline": folder / "0001", "candidate": folder / "0002"}
        self.checkout, self.python, self.recorded = folder / "checkout", python, []
        for side in self.roots:
            self.write(side, files)

    def write(self, side, files):
        """None removes a file."""
        for name, content in files.items():
            path = self.roots[side] / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_text(textwrap.dedent(content))
        return self

    def edit(self, name, old, new):
        source = (self.roots["candidate"] / name).read_text()
        assert source.count(old) == 1, source
        return self.write("candidate", {name: source.replace(old, new)})

    def reasons(self):
        bench = (self.roots["baseline"] / "bench.py").read_text()
        names = [f"time_{each.partition('(')[0]}" for each in bench.split("def time_")[1:]]
        difference = find_difference(self.roots, differing_paths(*self.roots.values()))
        found = CaseSurvey(difference, self.checkout, self._record).reasons_to_time(names)
        return {name: reach.reason for name, reach in found.items()}

    def timed(self):
        """Without the cases that only broke, so that no test passes by a mistake in its files."""
        reasons = self.reasons()
        assert "could not be recorded" not in reasons.values()
        return {name.removeprefix("time_") for name in reasons}

    def _record(self, side, watch, names, seed):
        self.recorded.append((side, list(names)))
        done = subprocess.run(
            [self.python, "-S", "-c", _DRIVER, Path(recording.__file__).parent],
            input=marshal.dumps((watch | {"repeat_s": watch["repeat_s"] / 10}, names), 2),
            cwd=self.roots[side],
            env=os.environ | {"PYTHONHASHSEED": str(seed)},
            stdout=subprocess.PIPE,
            check=False,
        )
        return dict(map(json.loads, done.stdout.splitlines()))
