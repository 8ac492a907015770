# A Google Benchmark program. Each benchmark gives real_time and cpu_time, and any rates it counts.
# Unless you need its counters, `google-benchmark: bench` is far quicker: see docs/suites.md.
build: c++ -O2 -o bench bench.cc -lbenchmark -lpthread     # once for each side, in its own tree
benchmarks:
  suite:
    # perfwatch repeats the call, so keep each short. From version 1.8 on, write 0.05s.
    command: ./bench --benchmark_min_time=0.05 --benchmark_out={output} --benchmark_out_format=json
    format: google-benchmark
