"""The simulated benchmarks of docs/benchmarks.md. They need the scenarios and traces in ../shared."""
