"""The operator with many services, on the real API server. docs/scale.md gives the method."""
