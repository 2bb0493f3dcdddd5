# docs/contributing.md describes each target.

export PATH := $(CURDIR)/.env/bin:$(PATH)
BIN := .env/bin
JOBS ?= $(shell nproc)
# The Python tests mostly wait, so more of them run at once than there are cores.
TEST_JOBS ?= 3
CXX_FILES = $(shell find . \( -name '.?*' -o -name build -o -name dist \) -prune -o \( -name '*.cc' -o -name '*.h' \) -print)

.PHONY: build programs test test-cpp test-python test-node test-upgrade sanitize fuzz benchmark benchmark-simulated benchmark-live benchmark-gateway benchmark-scale benchmark-routing benchmark-many demo demo-llm package lint format clean env configure

build: configure
	$(BIN)/ninja -C build -j$(JOBS) spillway

programs: configure
	@tools/timed.sh build $(BIN)/ninja -C build -j$(JOBS)

test: programs
	@$(MAKE) --no-print-directory --keep-going -j2 test-cpp test-python
	@grep 'tests passed' build/ctest.log

test-cpp:
	@tools/timed.sh ctest $(BIN)/ctest --test-dir build -j$(JOBS) --output-on-failure --output-log build/ctest.log

test-python:
	@tools/timed.sh pytest $(BIN)/python -m pytest -n $(TEST_JOBS) --durations=15

test-node: package
	$(BIN)/ninja -C build toy_model
	$(BIN)/python -m tools.node.root_disk
	$(BIN)/python -m pytest tests/node -v --durations=0 --basetemp=build/node/run

test-upgrade: build
	SPILLWAY_RELEASED="$(RELEASED)" $(BIN)/python -m pytest tests/upgrade/live.py -s

sanitize: env
	for preset in asan tsan; do \
	  $(BIN)/cmake --preset $$preset --log-level=WARNING && \
	  $(BIN)/ninja -C build/$$preset -j$(JOBS) gateway_test net_test && \
	  build/$$preset/net/net_test --gtest_brief=1 && \
	  build/$$preset/gateway/gateway_test --gtest_brief=1 || exit 1; \
	done

fuzz: env
	@$(BIN)/cmake --preset fuzz --log-level=WARNING
	$(BIN)/ninja -C build/fuzz -j$(JOBS) protocols_fuzz
	@mkdir -p build/fuzz/corpus
	build/fuzz/protocols/protocols_fuzz -max_total_time=$(or $(FUZZ_SECONDS),300) -max_len=2048 \
	  -artifact_prefix=build/fuzz/ build/fuzz/corpus tests/protocols/fuzz/corpus

benchmark:
	$(MAKE) -j1 benchmark-simulated benchmark-live benchmark-gateway benchmark-scale benchmark-routing benchmark-many

benchmark-simulated: build
	$(BIN)/ninja -C build planning
	$(BIN)/python -m tools.benchmarks.simulated $(TABLES)

benchmark-live: build
	$(BIN)/python -m tools.benchmarks.live --trace ../shared/data/traces/twitter_surge_6min.csv --scale 0.25

benchmark-gateway: build
	$(BIN)/ninja -C build stand_in_server stand_in_engine grpc_load
	$(BIN)/python -m tools.benchmarks.gateway $(PARTS)

benchmark-scale: build
	$(BIN)/python -m tools.benchmarks.scale --publish

benchmark-routing: build
	$(BIN)/ninja -C build stand_in_engine
	$(BIN)/python -m tools.benchmarks.routing $(WORKLOADS)

benchmark-many: build
	$(BIN)/ninja -C build stand_in_server
	$(BIN)/python -m tools.benchmarks.many_models

demo: build
	$(BIN)/python -m tools.sandbox.demo $(if $(TRACE),--trace "$$TRACE") $(if $(SCALE),--scale "$$SCALE")

demo-llm: build
	$(BIN)/python -m tools.sandbox.llm_demo

package: build
	$(BIN)/python -m tools.package dist

lint: configure
	@echo clang-format && $(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/tidy.py --jobs $(JOBS)

format: env
	$(BIN)/python tools/resource_reference.py > docs/resources.md
	$(BIN)/python tools/dashboards.py
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

clean:
	rm -rf build dist

configure: env
	@$(BIN)/cmake --preset default --log-level=WARNING

env:
	@tools/install-env.sh
