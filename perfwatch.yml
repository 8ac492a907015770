# perfwatch's own gate. `python3` must have perfwatch's dependencies.
budget: 10m
env: {PYTHONPATH: "{root}"}
from_candidate: [benchmarks/gate]
benchmarks:
  start-up:
    command: python3 -m perfwatch --help
    metrics: [time, memory]
  library:
    python: benchmarks/gate/library.py
