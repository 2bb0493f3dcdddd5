"""A real Kubernetes control plane on loopback, with a stand-in cloud. See docs/sandbox.md."""
