"""An operator process, started as the chart's Deployment says."""

import json
import os
from pathlib import Path
from typing import Self

import aiohttp

from tools.benchmarks.scale.gateways import ADMIN_PORT
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.images import command_line, environment
from tools.sandbox.processes import SandboxError, kill, spawn

NAMESPACE, ACCOUNT = "spillway-system", "spillway-operator"


class Operator:
    """A context manager. It has only the rights of the chart's service account."""

    def __init__(self, plane: ControlPlane, program: Path, name: str, address: str) -> None:
        template = plane.kubectl("get", "deployment", ACCOUNT, "-n", NAMESPACE, "-ojsonpath={.spec.template}")
        pod = json.loads(template.stdout) | {"metadata": {"name": name, "namespace": NAMESPACE}}
        (container,) = pod["spec"]["containers"]
        kubeconfig = plane.directory / f"kubeconfig-{name}"
        token = plane.kubectl("create", "token", ACCOUNT, "-n", NAMESPACE, "--duration=168h").stdout
        plane.write_kubeconfig(kubeconfig, token, NAMESPACE)
        env = environment(pod, container, address) | {
            "KUBECONFIG": str(kubeconfig),
            "PATH": os.environ["PATH"],
        }
        self._log = plane.logs / f"{name}.log"
        self._url = f"http://{address}:{ADMIN_PORT}"
        self.process = spawn(
            command_line({container["image"]: [str(program)]}, container, env), self._log, env
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        kill(self.process)

    async def answers(self, path: str) -> bool:
        """Whether a GET, read to its end, succeeds."""
        try:
            async with aiohttp.request("GET", self._url + path) as response:
                await response.read()
                return response.ok
        except aiohttp.ClientError:
            return False

    def check(self) -> None:
        if self.process.poll() is not None:
            raise SandboxError(f"the operator stopped; see {self._log}")

    @property
    def pid(self) -> int:
        self.check()
        return self.process.pid
