"""A sandbox that has llama-server as an image, and a second one that stands in for a hosted API."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from tools.sandbox.bill import NodePrice
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.gateways import get, sum_series
from tools.sandbox.install import SPILLWAY_IMAGE
from tools.sandbox.machines import MachineType
from tools.sandbox.processes import ROOT
from tools.sandbox.workbench import Workbench

EXAMPLE = ROOT / "examples" / "llm"
ENVIRONMENT = "build/environments/llm"
MODEL = ROOT / "build" / "smollm2.gguf"
NODE = MachineType("one-core", {"cpu": "1", "memory": "2Gi"}, NodePrice(per_hour=0.04), boot_seconds=5)
SERVER = [str(ROOT / ENVIRONMENT / "bin/llama-server"), "--model", str(MODEL), "--threads", "1", "--offline"]


def prepare_model() -> None:
    subprocess.run([ROOT / "tools/install-env.sh", ENVIRONMENT, EXAMPLE / "environment.yml"], check=True)
    if not MODEL.exists():
        subprocess.run([ROOT / ENVIRONMENT / "bin/python", EXAMPLE / "prepare.py", MODEL], check=True)


class Stage(Workbench):
    def __init__(self, cloud: Cloud) -> None:
        super().__init__(cloud)
        cloud.add_machines(NODE)
        *self.pools, self.service = yaml.safe_load_all((EXAMPLE / "service.yaml").read_text())
        (variant,) = self.service["spec"]["variants"]
        (endpoint,) = variant["endpoints"]

        # The API has a name of its own for the model, and answers only to its key.
        key = secrets.token_hex(16)
        self.plane.kubectl("create", "secret", "generic", "hosted-api", f"--from-literal=token={key}")

        flags = ["--host", "$(POD_IP)", "--port", "8080", "--parallel", "4", "--ctx-size", "8192"]
        flags += ["--alias", endpoint["modelName"], "--api-key", key]
        endpoint["url"] = self.start_like_replica("hosted-api", args=flags) + "/v1"

    def start_like_replica(self, name: str, **changes: object) -> str:
        """Starts the replicas' container with `changes`, as a plain pod. Returns its URL once it serves."""
        (server,) = self.service["spec"]["variants"][0]["template"]["spec"]["containers"]
        probe = {"httpGet": {"path": "/health", "port": 8080}, "periodSeconds": 1}
        self.start_server(name, {"containers": [server | {"readinessProbe": probe} | changes]})
        return self.wait_for_server(name)

    def spilled(self) -> int:
        """The requests that the API has answered so far, by the gateways' count."""
        pods = self.cloud.serving_pods({"spillway.dev/role": "gateway"})
        pages = (get(f"http://{pod['status']['podIP']}:9090/metrics") or "" for pod in pods)
        return round(sum(sum_series(page, "spillway_answers_total", 'tier="serverless"') for page in pages))


@contextmanager
def open_stage(directory: Path) -> Iterator[Stage]:
    """State and logs go in `directory`, which must be new."""
    prepare_model()
    images = {**SPILLWAY_IMAGE, "llama-server:dev": SERVER}
    with ControlPlane(directory) as plane, Cloud(plane, images) as cloud:
        yield Stage(cloud)
