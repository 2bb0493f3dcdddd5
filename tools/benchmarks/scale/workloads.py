"""Stands in for the Deployment controller, the scheduler, the kubelets and a node autoscaler.

Pods are only API objects, and are Ready at once.
"""

import asyncio
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from kubernetes.utils import parse_quantity

from tools.benchmarks.scale.fleet import NODE_POOL, several_at_once
from tools.benchmarks.scale.gateways import Gateways
from tools.sandbox.api import STRATEGIC_PATCH, Api, Json, Mirror
from tools.sandbox.cloud import SYSTEM_NODE
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.nodes import Nodes
from tools.sandbox.objects import has_labels, timestamp

POOL = NODE_POOL["spec"]["nodes"]
NODE_CORES = parse_quantity(POOL["allocatable"]["cpu"])
CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady")


@dataclass(frozen=True)
class Pod:
    namespace: str
    name: str
    node: str
    cores: Decimal

    @property
    def path(self) -> str:
        return f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"


class Workloads:
    """Follows only a Deployment's count, not changes to its template."""

    def __init__(self, api: Api, plane: ControlPlane, gateways: Gateways) -> None:
        self._api = api
        self._gateways = gateways
        self._machines = Nodes(api)
        self._gateway_addresses = plane.pod_network.hosts()
        self._replica_addresses = itertools.cycle(plane.cloud_network.hosts())  # Nothing listens on these.
        self._serials = itertools.count()
        self._pods: dict[str, list[Pod]] = {}  # By their Deployment's uid.
        self._free_cores: dict[str, Decimal] = {}  # By node.
        self.deployments = Mirror(api, "/apis/apps/v1/deployments")
        self.nodes = Mirror(api, "/api/v1/nodes")

    def count_pods(self) -> int:
        return sum(map(len, self._pods.values()))

    async def run(self) -> None:
        """Any failed call ends it, since the books would no longer match the cluster."""
        while True:
            await self._reconcile()
            await asyncio.sleep(1)

    async def _reconcile(self) -> None:
        deployments = {
            each["metadata"]["uid"]: each
            for each in self.deployments.items()
            if "spillway.dev/service" in each["metadata"]["labels"]
        }
        counts = dict.fromkeys(self._pods, 0) | {uid: d["spec"]["replicas"] for uid, d in deployments.items()}
        await several_at_once(
            self._shrink(pods, counts[uid]) for uid, pods in self._pods.items() if len(pods) > counts[uid]
        )
        cordoned = {
            node["metadata"]["name"] for node in self.nodes.items() if "unschedulable" in node["spec"]
        }
        placed = [(pod, each) for each in deployments.values() for pod in self._grow(each, cordoned)]
        await self._match_nodes_to_pods()
        await several_at_once(self._start(pod, deployment) for pod, deployment in placed)

    async def _shrink(self, pods: list[Pod], count: int) -> None:
        costs = {}
        for pod in pods:
            annotations = (await self._api.get(pod.path))["metadata"].get("annotations", {})
            costs[pod] = int(annotations.get("controller.kubernetes.io/pod-deletion-cost", 0))
        pods.sort(key=costs.__getitem__, reverse=True)
        while len(pods) > count:
            pod = pods.pop()
            await self._api.delete(pod.path, {"gracePeriodSeconds": 0})
            if pod.node != SYSTEM_NODE:
                self._free_cores[pod.node] += pod.cores

    def _grow(self, deployment: Json, cordoned: set[str]) -> Iterator[Pod]:
        metadata, spec = deployment["metadata"], deployment["spec"]["template"]["spec"]
        pods = self._pods.setdefault(metadata["uid"], [])
        while len(pods) < deployment["spec"]["replicas"]:
            cores = parse_quantity(spec["containers"][0]["resources"]["requests"]["cpu"])
            node = self._place(cores, cordoned) if "nodeSelector" in spec else SYSTEM_NODE
            pods.append(Pod(metadata["namespace"], f"{metadata['name']}-{next(self._serials)}", node, cores))
            yield pods[-1]

    def _place(self, cores: Decimal, cordoned: set[str]) -> str:
        """On the fullest node that has room, or else on a new one."""
        fitting = (name for name, free in self._free_cores.items() if free >= cores and name not in cordoned)
        node = min(fitting, key=self._free_cores.__getitem__, default=f"node-{next(self._serials)}")
        self._free_cores[node] = self._free_cores.get(node, NODE_CORES) - cores
        return node

    async def _match_nodes_to_pods(self) -> None:
        for name, free in list(self._free_cores.items()):
            if name not in self._machines:
                await self._machines.register(name, POOL["allocatable"], POOL["selector"], annotations={})
            elif free == NODE_CORES:
                del self._free_cores[name]
                await self._machines.remove(name)

    async def _start(self, pod: Pod, deployment: Json) -> None:
        template = deployment["spec"]["template"]
        if has_labels(template, {"spillway.dev/role": "gateway"}):
            address = str(next(self._gateway_addresses))
            await self._gateways.start(template["metadata"]["labels"]["spillway.dev/service"], address)
        else:
            address = str(next(self._replica_addresses))
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": True}
        owner |= {key: deployment["metadata"][key] for key in ("name", "uid")}
        metadata = template["metadata"] | {"name": pod.name, "ownerReferences": [owner]}
        manifest = {"metadata": metadata, "spec": template["spec"] | {"nodeName": pod.node}}
        await self._api.create(f"/api/v1/namespaces/{pod.namespace}/pods", manifest)
        status = _running(template["spec"]["containers"], address)
        await self._api.patch(f"{pod.path}/status", {"status": status}, STRATEGIC_PATCH)


def _running(containers: list[Json], address: str) -> Json:
    now = timestamp()
    state = {"ready": True, "started": True, "restartCount": 0, "state": {"running": {"startedAt": now}}}
    return {
        "phase": "Running",
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": now,
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": now} for kind in CONDITIONS],
        "containerStatuses": [
            {key: container[key] for key in ("name", "image", "resources")} | {"imageID": "none"} | state
            for container in containers
        ],
    }
