# Everything that builds, tests and demonstrates Spillway. `make` installs it into .env/.
name: spillway
channels: [conda-forge, nodefaults]
dependencies:
  # Toolchain
  - clangxx=21.1.8
  - clang-tools=22.1.0  # From 22, clang-tidy skips system headers, which is several times faster.
  - compiler-rt=21.1.8
  - lld=21.1.8
  - libstdcxx-devel_linux-64=14.4.0
  - libgcc-devel_linux-64=14.4.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  # Packaging
  - patchelf=0.19.2
  - skopeo=1.22.0
  # Libraries
  - libboost-devel=1.91.0
  - cpp-httplib=0.43.2
  - nlohmann_json=3.12.0
  - yaml-cpp=0.8.0
  - prometheus-cpp=1.3.0
  - gtest=1.18.0
  - cli11=2.7.2
  - spdlog=1.17.0
  - openssl=3.6.5
  - zlib=1.3.2
  - libiconv=1.18
  - mimalloc=3.4.1
  - libnghttp2=1.68.1
  - libprotobuf=7.35.1
  # The sandbox's control plane and its clients
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - etcd=3.4.16
  - prometheus=2.34.0
  # The gateway's clients and peers
  - curl=8.23.0
  - grpcurl=1.9.3
  - nginx=1.31.1
  - wrk=4.2.0
  # The sandbox, the example model and the tests
  - python=3.12.15
  - pip=26.2.1
  - pip:
      - aiohttp==3.14.5
      - awslambdaric==4.2.3
      - durationpy==0.12
      - Flask==3.1.3
      - flask-cors==6.1.0
      - huggingface_hub==2.8.0
      - kubernetes==37.0.3
      - lupa==2.8
      - mlcommons-loadgen==6.0.17
      - moto==5.2.7
      - mypy==2.5.0
      - numpy==2.6.0
      - onnxruntime==1.32.0
      - openai==3.76.1
      - pytest==9.2.0
      - pytest-xdist==3.9.0
      - PyYAML==6.0.5
      - ruff==0.17.8
      - tokenizers==1.0.1
      - tritonclient[http,grpc]==2.76.0
      - types-PyYAML==6.0.12.20261229
      - uv==0.14.0
