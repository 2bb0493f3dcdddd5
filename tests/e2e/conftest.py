"""Spillway, installed by its chart in the sandbox. The tests assert counts and order, never latency."""

import copy
from dataclasses import replace

import pytest
import yaml

from tools.sandbox.demo.answers import AnswerKey
from tools.sandbox.demo.profiling import profile
from tools.sandbox.demo.replay import Replay
from tools.sandbox.demo.stage import MODEL, NODE, POOLS, Size, open_stage
from tools.sandbox.demo.traffic import Phase, Traffic
from tools.sandbox.install import install_spillway


@pytest.fixture(scope="package")
def stage(tmp_path_factory):
    """Its nodes come and go sooner than the demo's, to keep the tests short."""
    node = replace(NODE, boot_seconds=5, price=replace(NODE.price, minimum_seconds=10))
    node_pool, functions = yaml.safe_load_all(POOLS.read_text())
    node_pool["spec"]["nodes"] |= {"startup": "5s", "minimumBilled": "10s", "max": 4}
    with open_stage(tmp_path_factory.mktemp("e2e"), node) as stage:
        install_spillway(stage.plane)
        stage.apply(node_pool, functions)
        yield stage


@pytest.fixture(scope="package")
def profiles(stage):
    return profile(stage, stage.plane.directory, [Size(cores=1)], batch_sizes="1")


@pytest.fixture
def service(stage):
    """A copy of the example to change and apply."""
    return copy.deepcopy(stage.service)


@pytest.fixture(scope="package")
def load(stage):
    """Starts steady load on the example service. It lasts until its context is left, or ten minutes."""
    key = AnswerKey(MODEL)

    def start(rate):
        traffic = Traffic.generate(stage.plane.directory / f"{rate}.csv", [Phase(600, rate)])
        return Replay(stage.service_url("minilm"), traffic, key, stage.plane.directory / f"{rate}.jsonl")

    return start
