# This example's own environment.
name: spillway-reranker
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.15
  - pip=26.2.1
  - pytorch-cpu=2.13.0
  - pip:
      - aiohttp==3.14.5
      - transformers==5.27.1
