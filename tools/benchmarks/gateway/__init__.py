"""Measures the gateway beside its peers. docs/gateway-benchmarks.md gives the method."""
