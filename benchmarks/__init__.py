"""The figures in docs/explain/benchmarks.md. Each module has a `run(data)` that prints its table."""
