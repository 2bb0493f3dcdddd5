"""The kubelet of every node at once: runs the pods that the scheduler has bound."""

import asyncio

from tools.sandbox.api import Json, Mirror
from tools.sandbox.nodes import Nodes
from tools.sandbox.pod import Host, Pod, delete_now


class Kubelet:
    def __init__(self, host: Host, nodes: Nodes, pods: Mirror, tasks: asyncio.TaskGroup) -> None:
        self._host = host
        self._nodes = nodes
        self._pods = pods
        self._tasks = tasks
        self._addresses = host.plane.pod_network.hosts()
        self._running: dict[str, tuple[Pod, asyncio.Task[None]]] = {}

    async def reconcile(self) -> None:
        bound = [pod for pod in self._pods.items() if "nodeName" in pod["spec"]]
        ours = {pod["metadata"]["uid"]: pod for pod in bound if pod["spec"]["nodeName"] in self._nodes}
        for uid in self._running.keys() - ours.keys():
            _, task = self._running.pop(uid)
            task.cancel()
        for uid, manifest in ours.items():
            pod, _ = self._running.get(uid) or self._admit(uid, manifest)
            pod.update(manifest)
            if manifest["spec"]["nodeName"] in self._nodes.lost:
                pod.freeze()
        for manifest in bound:
            # Kubernetes would collect these too, but only a minute after their node has gone.
            if self._nodes.was_removed(manifest["spec"]["nodeName"]):
                await delete_now(self._host.api, manifest)

    async def rotate_tokens(self) -> None:
        for pod, _ in list(self._running.values()):
            await pod.rotate_token()

    def _admit(self, uid: str, manifest: Json) -> tuple[Pod, asyncio.Task[None]]:
        pod = Pod(manifest, str(next(self._addresses)), self._host)
        self._running[uid] = pod, self._tasks.create_task(pod.run())
        return self._running[uid]
