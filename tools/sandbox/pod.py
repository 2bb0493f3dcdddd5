"""One pod on a node: its containers, its credentials and its status."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tools.sandbox.api import STRATEGIC_PATCH, Api, ApiError, Json, Mirror, repeat
from tools.sandbox.container import Container, Process
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.images import CannotStart, Images, command_line, environment, service_links
from tools.sandbox.journal import Journal
from tools.sandbox.objects import is_deleted, pod_path, timestamp
from tools.sandbox.processes import spawn
from tools.sandbox.volumes import Volumes

VOLUME_REFRESH_SECONDS = 2  # A real kubelet takes up to a minute or so.


@dataclass(frozen=True)
class Host:
    """What all pods share."""

    plane: ControlPlane
    api: Api
    images: Images
    journal: Journal
    services: Mirror


class Pod:
    def __init__(self, manifest: Json, address: str, host: Host) -> None:
        self._manifest = manifest
        self._name: str = manifest["metadata"]["name"]
        self._address = address
        self._host = host
        self._containers = [
            Container(manifest, spec, address, self._launch, host.journal)
            for spec in manifest["spec"]["containers"]
        ]
        self._token_file = host.plane.directory / f"token-{manifest['metadata']['uid']}"
        self._volumes = Volumes(
            host.api, manifest, host.plane.directory / f"volumes-{manifest['metadata']['uid']}"
        )
        self._start_time = timestamp()
        self._frozen = False
        self._finished = False
        self._published: Json = {}
        self._was_ready: bool | None = None

    def update(self, manifest: Json) -> None:
        self._manifest = manifest
        if is_deleted(manifest):
            for container in self._containers:
                container.stop(manifest["metadata"]["deletionGracePeriodSeconds"])

    def freeze(self) -> None:
        """From now on it answers nothing, and nothing is reported of it."""
        self._frozen = True
        for container in self._containers:
            container.freeze()

    async def rotate_token(self) -> None:
        if self._token_file.exists():
            await self._write_token()

    async def run(self) -> None:
        """Runs until cancelled, which kills whatever is left."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat(self._report))
            tasks.create_task(repeat(self._refresh_volumes, VOLUME_REFRESH_SECONDS))
            await asyncio.wait([tasks.create_task(container.run()) for container in self._containers])
            self._finished = True

    async def _launch(self, container: Json) -> Process:
        await self._volumes.fill()
        env = service_links(self._manifest, self._host.services.items())
        env |= environment(self._manifest, container, self._address)
        env = {name: self._volumes.redirect(container, value) for name, value in env.items()}
        command = [
            self._volumes.redirect(container, word)
            for word in command_line(self._host.images, container, env)
        ]
        defaults = {"PATH": os.environ["PATH"], "HOSTNAME": self._name}
        if self._manifest["spec"].get("automountServiceAccountToken", True):
            defaults["KUBECONFIG"] = str(await self._write_kubeconfig())
        return spawn(command, self._host.plane.logs / f"pod-{self._name}.log", defaults | env)

    async def _refresh_volumes(self) -> None:
        # A running pod keeps the files that it has when their source goes.
        with suppress(CannotStart):
            await self._volumes.fill()

    async def _write_kubeconfig(self) -> Path:
        try:
            await self._write_token()
        except ApiError as error:
            raise CannotStart("ContainerCreating", str(error)) from error
        metadata = self._manifest["metadata"]
        path = self._host.plane.directory / f"kubeconfig-{metadata['uid']}"
        self._host.plane.write_kubeconfig(path, self._token_file, metadata["namespace"])
        return path

    async def _write_token(self) -> None:
        metadata = self._manifest["metadata"]
        account = self._manifest["spec"]["serviceAccountName"]
        bound_to = {"apiVersion": "v1", "kind": "Pod", "name": self._name, "uid": metadata["uid"]}
        granted = await self._host.api.create(
            f"/api/v1/namespaces/{metadata['namespace']}/serviceaccounts/{account}/token",
            {"spec": {"expirationSeconds": 7 * 24 * 3600, "boundObjectRef": bound_to}},
        )
        draft = self._token_file.with_suffix(".new")
        draft.write_text(granted["status"]["token"])
        draft.replace(self._token_file)

    async def _report(self) -> None:
        if self._frozen:
            return
        if self._finished and is_deleted(self._manifest):
            await delete_now(self._host.api, self._manifest)
        elif (status := self._status()) != self._published:
            await self._publish(status)

    async def _publish(self, status: Json) -> None:
        ready = all(container["ready"] for container in status["containerStatuses"])
        changes = {"conditions": _conditions(ready)} if ready != self._was_ready else {}
        await self._host.api.patch(
            f"{pod_path(self._manifest)}/status", {"status": status | changes}, STRATEGIC_PATCH
        )
        if ready and not self._was_ready:
            self._host.journal.record("PodReady", self._name, node=self._manifest["spec"]["nodeName"])
        self._published, self._was_ready = status, ready

    def _status(self) -> Json:
        return {
            "phase": self._phase(),
            "podIP": self._address,
            "podIPs": [{"ip": self._address}],
            "startTime": self._start_time,
            "containerStatuses": [container.status() for container in self._containers],
        }

    def _phase(self) -> str:
        if self._finished:
            return "Succeeded" if all(c.exit_code == 0 for c in self._containers) else "Failed"
        return "Running" if all(container.starts for container in self._containers) else "Pending"


async def delete_now(api: Api, pod: Json) -> None:
    await api.delete(
        pod_path(pod), {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
    )


def _conditions(ready: bool) -> list[Json]:
    state = {"status": str(ready), "lastTransitionTime": timestamp()}
    return [{"type": kind} | state for kind in ("ContainersReady", "Ready")]
