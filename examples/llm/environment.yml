# This example's own environment: the server, and what converts the model for it.
name: spillway-llm
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp=9222=cpu*
  - python=3.12.15
  - pip=26.2.1
  - pip:
      - gguf==0.19.0
      - huggingface_hub==2.8.0
      - numpy==2.6.0
