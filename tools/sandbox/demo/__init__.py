"""The example model, served by Spillway in the sandbox. See docs/sandbox.md."""
