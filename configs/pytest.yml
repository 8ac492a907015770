# A project's own tests. Each becomes a case, named tests/NODE_ID. See docs/tests.md.
# Only the tests that run changed code are timed.
select: changed
benchmarks:
  tests:
    # pytest's arguments. Add --benchmark-only to take only pytest-benchmark's or CodSpeed's tests.
    pytest: tests -k "not slow"
    # A test that gets slower by less than this passes.
    floor: 50us
