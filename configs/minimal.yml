# The least that works. Save it as perfwatch.yml and run `perfwatch check`.
benchmarks:
  parse:
    command: python bench/parse.py  # Timed from start to exit, in each side's own tree.
