"""JMH benchmarks, built with Maven, Gradle or anything else."""
