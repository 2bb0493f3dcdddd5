"""Starts each router before a fleet of its own."""

import json
import subprocess
from pathlib import Path

from tools.benchmarks.routing.workloads import Workload
from tools.sandbox.gateways import PORT, Stage, own_environment
from tools.sandbox.processes import ROOT

STAND_IN = ROOT / "build/sandbox/engine/stand_in_engine"
MODEL = "stand-in"
# An answer's first and last tokens come at their exact times. Those between come in groups of this many, so
# that one machine can carry all the fleets.
TOKENS_PER_EVENT = 32

# Each peer's package and policy.
PEERS = {
    "Round robin": ("vllm_router", "round_robin"),
    "vllm-router, `power_of_two`": ("vllm_router", "power_of_two"),
    "vllm-router, `cache_aware`": ("vllm_router", "cache_aware"),
    "sglang-router, `power_of_two`": ("sglang_router", "power_of_two"),
    "sglang-router, `cache_aware`": ("sglang_router", "cache_aware"),
}


def start_fleet(stage: Stage, workload: Workload) -> list[str]:
    addresses = [stage.new_address() for _ in range(workload.replicas)]
    for address in addresses:
        command = [str(STAND_IN), address, json.dumps(workload.shape()), str(TOKENS_PER_EVENT)]
        stage.run(f"engine-{address}", command, f"http://{address}:{PORT}/health")
    return addresses


def start_spillway(stage: Stage, workload: Workload) -> str:
    """Returns the router's URL."""
    group = {"name": "any", "variant": "any", "pool": "any", "modelName": MODEL, "port": PORT, "batchSize": 1}
    spec = {"protocol": "OpenAI", "modelName": MODEL, "slo": workload.slo | {"percentile": 99}}
    stage.set_service(workload.name, spec, group | workload.shape() | {"replicas": workload.replicas})
    for address in start_fleet(stage, workload):
        stage.add_replica(workload.name, "any", address)
    return stage.add_gateway(workload.name).url


def start_peer(stage: Stage, workload: Workload, package: str, policy: str) -> str:
    """Returns the router's URL."""
    return f"http://{start_router(stage, start_fleet(stage, workload), package, policy)[0]}:{PORT}"


def start_router(
    stage: Stage, fleet: list[str], package: str, policy: str
) -> tuple[str, subprocess.Popen[bytes]]:
    """Returns its address and its process."""
    python = own_environment("routers", Path(__file__).with_name("requirements.txt")) / "python"
    engines = [f"http://{address}:{PORT}" for address in fleet]
    address = stage.new_address()
    flags = [f"--host={address}", f"--port={PORT}", f"--prometheus-host={address}", f"--policy={policy}"]
    command = [str(python), "-m", f"{package}.launch_router", *flags, "--log-level=error"]
    ready = f"http://{address}:{PORT}/readiness"
    return address, stage.run(
        f"{package}-{address}", [*command, "--worker-urls", *engines], ready, HF_HUB_OFFLINE="1"
    )
