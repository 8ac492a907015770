"""Go and Google Benchmark programs, run one benchmark a process."""
