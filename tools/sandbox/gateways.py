"""Real gateways over a plan that the caller writes, with no operator and no kubelet.

Pods are only API objects here. The caller runs the model servers, at addresses that it gets from the stage.
"""

import json
import os
import re
import subprocess
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.processes import ROOT, SPILLWAY, SandboxError, kill, program, spawn, wait_for

type Json = dict[str, Any]

PORT = 8080
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> str | None:
    """The body at `url`, or None unless the status is 200."""
    try:
        with _direct.open(url, timeout=10) as response:
            return str(response.read().decode())
    except OSError:
        return None


def sum_series(metrics: str, name: str, *labels: str) -> float:
    """The sum of the series of `name` that have all of `labels`, such as 'tier="vm"'."""
    series = re.findall(rf"^{name}({{.*}})? (\S+)$", metrics, re.MULTILINE)
    return sum(float(value) for own, value in series if all(label in own for label in labels))


def own_environment(name: str, requirements: Path) -> Path:
    """Returns the bin/ of a virtual environment, for a server whose dependencies clash with the project's."""
    folder = ROOT / "build" / "environments" / name
    installed = folder / requirements.name
    if not installed.exists() or installed.read_text() != requirements.read_text():
        uv = [program("uv"), "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", program("python"), folder], check=True)
        subprocess.run([*uv, "pip", "sync", "--python", folder, requirements], check=True)
        installed.write_text(requirements.read_text())
    return folder / "bin"


def backend(name: str, model: str, seconds: Mapping[int, float], concurrency: int = 1, **more: Any) -> Json:
    """A plan's entry for a back end whose batches take `seconds`, by size. Give an endpoint its `url`."""
    batches = [
        {"size": size, "p50": f"{took:f}s", "p99": f"{1.2 * took:f}s"} for size, took in seconds.items()
    ]
    common = {"name": name, "variant": name, "pool": "any", "modelName": model, "concurrency": concurrency}
    kind = {"idleLifetime": "5m", "maxPayload": "4Mi"} if "url" in more else {"port": PORT, "replicas": 1}
    return common | {"batchSize": max(seconds), "batches": batches} | kind | more


@dataclass(frozen=True)
class Gateway:
    pod: str
    address: str
    process: subprocess.Popen[bytes]

    @property
    def url(self) -> str:
        return f"http://{self.address}:{PORT}"

    def admin(self, path: str) -> str | None:
        return get(f"http://{self.address}:9090{path}")

    def metric(self, name: str, *labels: str) -> float:
        return sum_series(self.admin("/metrics") or "", name, *labels)

    def mean_batch(self) -> float:
        return self.metric("spillway_batch_rows_sum") / self.metric("spillway_batch_rows_count")


class Stage:
    """A context manager that ends every process started through it."""

    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self._addresses = plane.pod_network.hosts()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self.plane.kubectl("apply", "--server-side", "-f", ROOT / "crds")
        self.plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def new_address(self) -> str:
        return str(next(self._addresses))

    def run(
        self, name: str, command: Sequence[str | Path], ready: str = "", **env: str
    ) -> subprocess.Popen[bytes]:
        """Starts a process, and waits until the URL `ready`, if given, answers."""
        log = self.plane.logs / f"{name}.log"
        process = spawn([str(word) for word in command], log, os.environ | env)
        self._stack.callback(kill, process)

        def is_ready() -> bool:
            if process.poll() is not None:
                raise SandboxError(f"{name} stopped:\n{log.read_text()[-2000:]}")
            return get(ready) is not None

        if ready:
            wait_for(name, is_ready, timeout=300)
        return process

    def set_service(self, name: str, spec: Json, *backends: Json, dispatchers: int = 1) -> None:
        """Applies an InferenceService, and gives it a plan of `backends`. `spec` needs no variants."""
        groups = [entry for entry in backends if "url" not in entry]
        endpoints = [entry for entry in backends if "url" in entry]
        server = {"name": "server", "image": "none", "ports": [{"containerPort": PORT}]}
        variant = {"name": "any", "pools": ["any"], "template": {"spec": {"containers": [server]}}}
        # A gateway calls only the endpoints that the spec lists.
        listed = [{"name": f"e{n}", "pool": "any", "url": entry["url"]} for n, entry in enumerate(endpoints)]
        defaults = {"variants": [variant | {"endpoints": listed}], "limits": {"maxCostPerHour": 1_000_000}}
        service = {
            "apiVersion": "spillway.dev/v1alpha1",
            "kind": "InferenceService",
            "metadata": {"name": name},
        }
        self.plane.kubectl("apply", "-f-", stdin=json.dumps(service | {"spec": defaults | spec}))
        self._set_status(
            f"sws/{name}", {"plan": {"groups": groups, "endpoints": endpoints, "dispatchers": dispatchers}}
        )

    def add_replica(self, service: str, group: str, address: str) -> str:
        """Returns the name of a new, Ready pod."""
        pod = self.create_pod(service, address, {"spillway.dev/role": "replica", "spillway.dev/group": group})
        self.set_ready(pod, True)
        return pod

    def add_gateway(self, service: str, seats: int = 1, **env: str) -> Gateway:
        """Starts a gateway, and marks its pod Ready once it is."""
        return self._start_gateway(service, [f"--service={service}", f"--seats={seats}"], env)

    def add_shared_gateway(self, services: Sequence[str]) -> Gateway:
        for port, service in enumerate(services, 16000):
            self._set_status(
                f"sws/{service}", {"gateway": {"serving": "all", "shared": ["all"], "port": port}}
            )
        return self._start_gateway("shared.all", ["--shared=all"], {})

    def _start_gateway(self, label: str, flags: list[str], env: Mapping[str, str]) -> Gateway:
        address = self.new_address()
        pod = self.create_pod(label, address, {"spillway.dev/role": "gateway"}, *flags)
        flags = [*flags, f"--address={address}", "--namespace=default", f"--pod={pod}"]
        ready = f"http://{address}:9090/readyz"
        process = self.run(
            pod, [SPILLWAY, "gateway", *flags], ready, KUBECONFIG=str(self.plane.kubeconfig), **env
        )
        self.set_ready(pod, True)
        return Gateway(pod, address, process)

    def set_ready(self, pod: str, ready: bool) -> None:
        self._set_status(f"pod/{pod}", {"conditions": [{"type": "Ready", "status": str(ready)}]})

    def create_pod(self, service: str, address: str, labels: Mapping[str, str], *args: str) -> str:
        name = f"{service}-{labels['spillway.dev/role']}-{re.sub('[.:]', '-', address)}"
        # The finalizer keeps a deleted pod in sight, as its grace period would.
        metadata = {
            "name": name,
            "labels": {"spillway.dev/service": service, **labels},
            "finalizers": ["spillway.dev/stage"],
        }
        spec = {
            "schedulerName": "none",
            "containers": [{"name": labels["spillway.dev/role"], "image": "none", "args": args}],
        }
        self.plane.kubectl(
            "create",
            "-f-",
            stdin=json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
        )
        self._set_status(f"pod/{name}", {"podIP": address, "podIPs": [{"ip": address}]})
        return name

    def _set_status(self, name: str, status: Json) -> None:
        self.plane.kubectl(
            "patch", name, "--subresource=status", "--type=merge", "-p", json.dumps({"status": status})
        )
