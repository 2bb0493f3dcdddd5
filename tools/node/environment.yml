# The node's programs. They are only copied into the guests' disk, and never run on the host.
name: spillway-node
channels: [conda-forge, nodefaults]
dependencies:
  - kubernetes-node=1.34.3
