# The settings for commands, with their defaults where they have one. Only `benchmarks` is required.
threshold: {time: 5%, memory: 10%}  # Or one for all, such as 5%, 2ms or 300 evaluations.
alpha: 0.01                         # The chance of a false alarm, for the whole check.
budget: 10m                         # Measuring time, for the whole check.
grow: 1m                            # Time for trying larger inputs on Python code. Default: false.
explain: 2m                         # Time for finding the causes of regressions. Default: false.
timeout: 5m                         # One run.
fail_on: [regressed]                # May add changed, flaky, inconclusive, removed and unmeasured.
build: make release                 # Once for each side, in its own tree.
build_timeout: 1h
env: {PATH: "{root}/build:$PATH"}   # {root} is the side's tree.
from_candidate: [bench/]            # Both sides get the candidate's copy of these paths.

benchmarks:
  parse:
    command: python bench/parse.py {size}
    params: {size: [10, 1000]}      # One case for each combination and metric.
    metrics: [time, memory]         # Also: instructions.

  serve:
    command: bench/serve.sh
    mode: alternate                 # Never run the sides at once. The default, auto, finds out.
    min_pairs: 50                   # Enough to meet a run in ten that is slow.
    threshold: 20ms
    timeout: 30s

  solver:
    command: python bench/solve.py {n} {seed}
    params: {n: [50, 100, 200]}
    format: number                  # The last line printed is the value.
    unit: evaluations
    better: lower
    penalty: 100000                 # What a run that prints inf counts as.
    judge: together                 # Clear the sizes as a whole. `cases` settles each one.

  wheel-size:
    command: stat -c %s dist/app.whl
    format: number
    unit: B
    deterministic: true             # Two pairs, which must agree.
