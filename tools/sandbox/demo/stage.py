"""A sandbox that has the example's machines, image and function."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from examples.minilm.prepare import download
from tools.sandbox.api import Json
from tools.sandbox.bill import CallPrice, NodePrice
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.demo.pace import calibrate
from tools.sandbox.functions import FunctionType
from tools.sandbox.install import SPILLWAY_IMAGE
from tools.sandbox.machines import MachineType
from tools.sandbox.processes import ROOT
from tools.sandbox.workbench import Workbench

EXAMPLE = ROOT / "examples" / "minilm"
POOLS = EXAMPLE / "pools.yaml"
MODEL = ROOT / "build" / "minilm"
OBJECTIVE_SECONDS = 0.5
OBJECTIVE_SHARE = 0.99

IMAGES = {
    **SPILLWAY_IMAGE,
    "minilm:dev": [sys.executable, "-m", "tools.sandbox.demo.paced_server", f"--folder={MODEL}"],
}

# What the cloud delivers and charges. pools.yaml is what a user would tell Spillway about it.
NODE = MachineType("c6i.large", {"cpu": "2", "memory": "3Gi"}, NodePrice(per_hour=0.085), boot_seconds=10)
FUNCTION = FunctionType(
    "minilm",
    CallPrice(per_second=0.0000166667 * 1769 / 1024, per_call=0.20e-6),
    cold_start_seconds=2,
    idle_seconds=300,
    max_instances=64,
    network_seconds=0.020,
)

REPLICAS = {"spillway.dev/role": "replica"}


@dataclass(frozen=True)
class Size:
    cores: int
    jobs: int = 1


def prepare_model() -> None:
    download(MODEL)
    calibrate(MODEL)


def example_service() -> Json:
    service: Json = yaml.safe_load((EXAMPLE / "service.yaml").read_text())
    return service


def server_spec(variant: Json, size: Size) -> Json:
    """The variant's pod spec, with the settings that Spillway would give it."""
    (container,) = variant["template"]["spec"]["containers"]
    chosen = {"SPILLWAY_THREADS": size.cores, "SPILLWAY_CONCURRENCY": size.jobs}
    env = container["env"] + [{"name": name, "value": str(value)} for name, value in chosen.items()]
    return {"containers": [container | {"env": env}]}


class Stage(Workbench):
    def __init__(self, cloud: Cloud, node: MachineType) -> None:
        super().__init__(cloud)
        self.machines = cloud.add_machines(node)
        # The example, with the address of each endpoint's function in place.
        self.service = example_service()
        for variant in self.service["spec"]["variants"]:
            for endpoint in variant.get("endpoints", []):
                slots = FUNCTION.max_instances
                self.start_server("function", server_spec(variant, Size(cores=slots, jobs=slots)))
                endpoint["url"] = cloud.add_function(FUNCTION, self.wait_for_server("function"))


@contextmanager
def open_stage(directory: Path, node: MachineType = NODE) -> Iterator[Stage]:
    """State and logs go in `directory`, which must be new."""
    prepare_model()
    with ControlPlane(directory) as plane, Cloud(plane, IMAGES) as cloud:
        yield Stage(cloud, node)
