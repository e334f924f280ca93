"""The figures in docs/benchmarks.md. Each module has a `run(data)` that prints its table."""
