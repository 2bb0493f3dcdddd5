"""The Node objects of the cloud's machines, and their heartbeats."""

from collections.abc import Mapping

from tools.sandbox.api import Api
from tools.sandbox.objects import timestamp

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
HEARTBEAT_SECONDS = 10


def provider_id(name: str) -> str:
    return f"sandbox:///{name}"


class Nodes:
    def __init__(self, api: Api) -> None:
        self.lost: set[str] = set()  # Add a node to have it fall silent, with its pods. It is still billed.
        self._api = api
        self._alive: set[str] = set()
        self._removed: set[str] = set()

    def __contains__(self, name: object) -> bool:
        return name in self._alive

    def was_removed(self, name: str) -> bool:
        return name in self._removed

    async def register(
        self,
        name: str,
        allocatable: Mapping[str, str],
        labels: Mapping[str, str],
        annotations: Mapping[str, str],
    ) -> None:
        own_labels = {
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
        }
        resources = {"pods": "110", **allocatable}
        ready = {"type": "Ready", "status": "True", "reason": "KubeletReady"}
        times = {"lastHeartbeatTime": timestamp(), "lastTransitionTime": timestamp()}
        node = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {**own_labels, **labels}, "annotations": dict(annotations)},
            "spec": {"providerID": provider_id(name)},
            "status": {"capacity": resources, "allocatable": resources, "conditions": [ready | times]},
        }
        await self._api.apply(f"/api/v1/nodes/{name}", node)
        self._alive.add(name)

    async def remove(self, name: str) -> None:
        self._alive.discard(name)
        self._removed.add(name)
        await self._api.delete(f"/api/v1/nodes/{name}")
        await self._api.delete(f"{LEASES}/{name}")

    async def heartbeat(self) -> None:
        """Without this, the controller manager takes the nodes for lost and evicts their pods."""
        for name in self._alive - self.lost:
            lease = {
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": name},
                "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": timestamp()},
            }
            await self._api.apply(f"{LEASES}/{name}", lease)
