# Python functions and asv suites, measured as they are. See docs/reference/benchmarks.md.

# Both sides run the candidate's copy of the benchmarks, each against its own code.
from_candidate: [bench/, asv_bench/]

benchmarks:
  # Every bench_* function in a file. The cases are named micro/FUNCTION.
  micro:
    python: bench/micro.py

  # An asv suite: the folder that asv.conf.json calls benchmark_dir.
  suite:
    python: asv_bench/benchmarks
    # The default is python3. A relative path is looked up in each side's own tree,
    # so with a `build` that makes .venv, write .venv/bin/python.
    interpreter: python3
    # `time` is for time_*, `memory` for peakmem_* and `value` for track_*.
    threshold: {time: 5%, memory: 10%, value: 1%}
    # For one process: import, setup and samples.
    timeout: 2m
