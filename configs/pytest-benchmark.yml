# Tests that use pytest-benchmark's fixture. Each becomes a case, named suite/NODE_ID.
# pytest comes from your PATH; each side imports its own copy of the project.
benchmarks:
  suite:
    # perfwatch repeats the call, so many short calls tell it more than a few long ones.
    command: >-
      pytest bench --benchmark-only --benchmark-max-time=0.05 --benchmark-json={output}
    format: pytest-benchmark
