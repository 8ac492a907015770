"""Whether time and memory grow in step with a result file: 10,000 entries against 100,000.

Usage: python -m benchmarks.scale.reader_scale
Each figure comes from a fresh process. Exits 1 if ten times the entries cost twenty times as much.
"""

import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from perfwatch.readers import read
from perfwatch.workflows.compare import compare

SIZES = (10_000, 100_000)
WORST_RATIO = 20
VALUES = [1.5, 1.25, 1.75]
# For each format: what stands round the entries, and one entry.
JSON = {
    "hyperfine": ('{"results": [%s]}', {"command": "NAME", "times": VALUES}),
    "pytest-benchmark": (
        '{"benchmarks": [%s]}',
        {"fullname": "NAME", "stats": {"median": 1.5, "data": VALUES}},
    ),
    "pyperf": (
        '{"benchmarks": [%s]}',
        {"metadata": {"name": "NAME"}, "runs": [{"values": VALUES}]},
    ),
    "google-benchmark": ('{"benchmarks": [%s]}', {"name": "NAME", "real_time": 1, "cpu_time": 1}),
    "jmh": (
        "[%s]",
        {
            "benchmark": "NAME",
            "mode": "avgt",
            "primaryMetric": {"score": 1.5, "scoreUnit": "ms/op", "rawData": [VALUES]},
        },
    ),
    "benchmarkdotnet": (
        '{"Benchmarks": [%s]}',
        {"Type": "T", "Method": "NAME", "Statistics": {"Median": 1.5, "OriginalValues": VALUES}},
    ),
    "vitest": (
        '{"files": [{"groups": [{"fullName": "g", "benchmarks": [%s]}]}]}',
        {"name": "NAME", "median": 1.5},
    ),
    "gab-custom": ("[%s]", {"name": "NAME", "unit": "ms", "value": 1.5}),
}
LAYOUTS = {name: (frame, json.dumps(entry), ",\n") for name, (frame, entry) in JSON.items()} | {
    "asv": ('{"commit_hash": "a", "results": {%s}}', '"time_NAME": 1.5', ",\n"),
    "bmf": ("{%s}", '"NAME": {"latency": {"value": 1.5}}', ",\n"),
    "go": ("pkg: a\n%s\nPASS\n", "BenchmarkNAME-2 \t 100\t 1.5 ns/op", "\n"),
    "libtest": ("%s\n", "test NAME ... bench: 1.5 ns/iter (+/- 0.1)", "\n"),
}


def write(folder: Path, format: str, size: int) -> Path:
    path = folder / f"{format}-{size}"
    if format == "coco":
        (folder / "runs.dat").write_text("% f evaluations\n1 0 5.0\n9 0 1e-9\n" * size)
        runs = ", 1:9|1e-9" * size
        path.write_text(f"funcId = 1, DIM = 2, Precision = 1e-8\n%\nruns.dat{runs}\n")
    else:
        frame, entry, separator = LAYOUTS[format]
        path.write_text(frame % separator.join(entry.replace("NAME", f"N{n}") for n in range(size)))
    return path


def cost(path: Path, whole: bool) -> tuple[float, float]:
    """CPU seconds, and megabytes of peak memory beyond what the imports take."""
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    compare(path, path) if whole else read(path)
    seconds = time.process_time() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000


def fresh(function, *arguments):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def main() -> int:
    print(f"| Work | Seconds at {SIZES[0]:,} and {SIZES[1]:,} | Ratio | MB | Ratio |")
    print("|---|---|---|---|---|")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for format, whole in [*((name, False) for name in (*LAYOUTS, "coco")), ("go", True)]:
            small, large = (
                fresh(cost, fresh(write, Path(folder), format, size), whole) for size in SIZES
            )
            cells = [f"{'compare' if whole else 'read'} {format}"]
            for few, many in zip(small, large, strict=True):
                ratios.append(many / few)
                cells += [f"{few:.3g}, {many:.3g}", f"{many / few:.1f}"]
            print("|", " | ".join(cells), "|", flush=True)
    return int(max(ratios) > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
