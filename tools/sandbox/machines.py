"""Machines that follow a Cluster API MachineDeployment's count."""

import itertools
import time
from collections.abc import Mapping
from dataclasses import dataclass

from tools.sandbox.api import Api, Json, Mirror
from tools.sandbox.bill import Bill, NodePrice, Rental
from tools.sandbox.journal import Journal
from tools.sandbox.nodes import Nodes, provider_id
from tools.sandbox.objects import occupies

API_VERSION = "cluster.x-k8s.io/v1beta2"
NAMESPACE = "default"
DEPLOYMENTS = f"/apis/{API_VERSION}/namespaces/{NAMESPACE}/machinedeployments"
MACHINES = f"/apis/{API_VERSION}/namespaces/{NAMESPACE}/machines"
DELETE_MARK = "cluster.x-k8s.io/delete-machine"

# Cluster API's own CRDs require these, and can take the place of cluster_api.yaml.
CLUSTER = "sandbox"
MACHINE_SPEC: Json = {
    "clusterName": CLUSTER,
    "bootstrap": {"dataSecretName": "none"},
    "infrastructureRef": {"apiGroup": "sandbox.example", "kind": "Process", "name": "local"},
}


@dataclass(frozen=True)
class MachineType:
    name: str  # Also that of its MachineDeployment.
    allocatable: Mapping[str, str]
    price: NodePrice
    boot_seconds: float

    @property
    def labels(self) -> dict[str, str]:
        return {"node.kubernetes.io/instance-type": self.name}


class MachineGroup:
    """The machines of one MachineDeployment. A Machine and its Node have the same name."""

    def __init__(
        self, kind: MachineType, api: Api, deployments: Mirror, nodes: Nodes, bill: Bill, journal: Journal
    ) -> None:
        self.kind = kind
        self.path = f"{DEPLOYMENTS}/{kind.name}"
        self._labels = {"cluster.x-k8s.io/deployment-name": kind.name}
        self._api = api
        self._deployments = deployments
        self._nodes = nodes
        self._bill = bill
        self._journal = journal
        self._rentals: dict[str, Rental] = {}
        self._serials = itertools.count(1)

    def machines(self) -> list[str]:
        """All that are being paid for, booted or not, oldest first. Any thread may ask."""
        return list(self._rentals)

    async def create(self) -> None:
        spec = {
            "replicas": 0,
            "clusterName": CLUSTER,
            "selector": {"matchLabels": self._labels},
            "template": {"spec": MACHINE_SPEC},
        }
        deployment = {"apiVersion": API_VERSION, "kind": "MachineDeployment", "spec": spec}
        await self._api.create(DEPLOYMENTS, deployment | {"metadata": {"name": self.kind.name}})

    async def reconcile(self) -> None:
        deployment = next(
            (d for d in self._deployments.items() if d["metadata"]["name"] == self.kind.name), None
        )
        if deployment is None:
            return
        while len(self._rentals) < deployment["spec"].get("replicas", 0):
            await self._order()
        while len(self._rentals) > deployment["spec"].get("replicas", 0):
            await self._remove_one()
        for name, rental in self._rentals.items():
            if name not in self._nodes and time.monotonic() >= rental.start + self.kind.boot_seconds:
                await self._boot(name)
        status = {
            "replicas": len(self._rentals),
            "readyReplicas": sum(m in self._nodes for m in self._rentals),
        }
        if deployment.get("status") != status:
            await self._api.patch(f"{self.path}/status", {"status": status})

    async def _order(self) -> None:
        name = f"{self.kind.name}-{next(self._serials)}"
        machine = {
            "apiVersion": API_VERSION,
            "kind": "Machine",
            "metadata": {"name": name, "labels": self._labels},
            "spec": MACHINE_SPEC | {"providerID": provider_id(name)},
        }
        await self._api.create(MACHINES, machine)
        self._rentals[name] = self._bill.rent(self.kind.price, time.monotonic())
        self._journal.record("NodeOrdered", name)

    async def _boot(self, name: str) -> None:
        await self._api.patch(f"{MACHINES}/{name}/status", {"status": {"nodeRef": {"name": name}}})
        annotations = {"cluster.x-k8s.io/machine": name, "cluster.x-k8s.io/cluster-namespace": NAMESPACE}
        await self._nodes.register(name, self.kind.allocatable, self.kind.labels, annotations)
        self._journal.record("NodeReady", name)

    async def _remove_one(self) -> None:
        """Takes a marked machine, or else the busiest, with no drain: whoever shrinks must have prepared."""
        # Read afresh, as a mirror may not show yet a mark that was set just before the count.
        marked = {m["metadata"]["name"] for m in (await self._api.get(MACHINES))["items"] if _is_marked(m)}
        pods = (await self._api.get("/api/v1/pods"))["items"]
        tenants = {m: [pod["metadata"]["name"] for pod in pods if occupies(pod, m)] for m in self._rentals}
        name = max(self._rentals, key=lambda m: (m in marked, len(tenants[m])))

        await self._nodes.remove(name)
        await self._api.delete(f"{MACHINES}/{name}")
        self._journal.record("NodeRemoved", name, marked=name in marked, pods=tenants[name])
        self._rentals.pop(name).end = time.monotonic()


def _is_marked(machine: Json) -> bool:
    return DELETE_MARK in machine["metadata"].get("annotations", {})
