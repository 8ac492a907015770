# Commands that hyperfine times. Each becomes a case, named cli/NAME.
# hyperfine has no filter, so every restart runs all of them.
build: make                     # once for each side, in its own tree
benchmarks:
  cli:
    # perfwatch repeats the call, so a few runs in each are enough.
    command: >-
      hyperfine --shell=none --warmup 1 --runs 3 --export-json {output}
      --command-name small './app 1'
      --command-name large './app 4'
    format: hyperfine
