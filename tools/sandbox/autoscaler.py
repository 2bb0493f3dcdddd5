"""A node autoscaler: buys nodes for pods that are waiting, and gives back those that are empty."""

from collections import Counter
from collections.abc import Mapping

from kubernetes.utils import parse_quantity

from tools.sandbox.api import Api, Json, Mirror
from tools.sandbox.machines import DELETE_MARK, MACHINES, MachineGroup
from tools.sandbox.objects import is_deleted, occupies

type Room = Counter[str]  # Thousandths of each resource.


class Autoscaler:
    """Of a pod's constraints it reads only requests and `nodeSelector`. It never evicts."""

    def __init__(self, group: MachineGroup, api: Api, pods: Mirror, max_nodes: int) -> None:
        self._group = group
        self._api = api
        self._pods = pods
        self._max_nodes = max_nodes

    async def reconcile(self) -> None:
        pods = self._pods.items()
        machines = self._group.machines()
        whole = _room(self._group.kind.allocatable)
        rooms = [whole - _requests(*(pod for pod in pods if occupies(pod, name))) for name in machines]
        for need in (_requests(pod) for pod in pods if self._is_waiting(pod) and _requests(pod) <= whole):
            if not any(need <= room for room in rooms):
                rooms.append(whole.copy())
            next(room for room in rooms if need <= room).subtract(need)

        unclaimed = (name for name, room in zip(machines, rooms, strict=False) if room == whole)
        empty = [name for name in unclaimed if not any(occupies(pod, name) for pod in pods)]
        for name in empty:
            await self._api.patch(f"{MACHINES}/{name}", {"metadata": {"annotations": {DELETE_MARK: ""}}})
        wanted = min(len(rooms) - len(empty), self._max_nodes)
        if wanted != len(machines):
            await self._api.patch(f"{self._group.path}/scale", {"spec": {"replicas": wanted}})

    def _is_waiting(self, pod: Json) -> bool:
        selector = pod["spec"].get("nodeSelector", {})
        ours = bool(selector) and selector.items() <= self._group.kind.labels.items()
        return ours and "nodeName" not in pod["spec"] and not is_deleted(pod)


def _room(quantities: Mapping[str, str]) -> Room:
    return Counter({name: int(1000 * parse_quantity(amount)) for name, amount in quantities.items()})


def _requests(*pods: Json) -> Room:
    containers = (container for pod in pods for container in pod["spec"]["containers"])
    return sum((_room(container["resources"].get("requests", {})) for container in containers), Counter())
