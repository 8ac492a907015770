"""The names of the harness formats, as users type them."""

FORMATS = (
    "asv",
    "benchmarkdotnet",
    "bmf",
    "coco",
    "codspeed",
    "criterion",
    "gab-custom",
    "go",
    "google-benchmark",
    "hyperfine",
    "ioh",
    "jmh",
    "libtest",
    "pyperf",
    "pytest-benchmark",
    "vitest",
)
