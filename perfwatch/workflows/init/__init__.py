"""From a repository's existing benchmarks to a config and a workflow."""
