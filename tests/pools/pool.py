"""One test's CapacityPool, with its nodes and services."""

import time

from tests.sandbox import pods
from tools.sandbox.bill import NodePrice
from tools.sandbox.machines import API_VERSION, MachineType
from tools.sandbox.objects import condition, has_labels, occupies

SPILLWAY = "/apis/spillway.dev/v1alpha1"
TWO_CORES = {"cpu": "2"}
PRICE = 0.10


class Pool:
    """Its MachineDeployment and its first service have its name, and its nodes' names start with it."""

    def __init__(self, cloud, name):
        self.cloud = cloud
        self.name = name
        self.kind = MachineType(name, TWO_CORES, NodePrice(PRICE, minimum_seconds=0), boot_seconds=1)

    def get(self, path):
        return self.cloud.call(self.cloud.api.get(path))

    def patch(self, path, changes):
        return self.cloud.call(self.cloud.api.patch(path, changes))

    def put(self, collection, kind, name, **fields):
        """Creates or changes an object, and returns its path."""
        api_version = "/".join(collection.split("/")[2:4])
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
        self.cloud.call(self.cloud.api.apply(f"{collection}/{name}", manifest))
        return f"{collection}/{name}"

    def declare(self, **nodes):
        defaults = {"selector": self.kind.labels, "allocatable": TWO_CORES, "pricePerHour": PRICE}
        quick = {"startup": "5s", "minimumBilled": "0s"}
        self.put(
            f"{SPILLWAY}/capacitypools", "CapacityPool", self.name, spec={"nodes": defaults | quick | nodes}
        )

    def declare_on(self, api_version, kind, namespace="default", **nodes):
        target = {"apiVersion": api_version, "kind": kind, "name": self.name}
        where = {"namespace": namespace} if namespace else {}
        self.declare(scaling="ScaleTarget", scaleTargetRef=target | where, **nodes)

    def declare_on_machines(self, **nodes):
        """Returns a function that lists the machines."""
        group = self.cloud.add_machines(self.kind)
        self.declare_on(API_VERSION, "MachineDeployment", **nodes)
        return group.machines

    def add_node(self, number, allocatable=TWO_CORES, labels=None):
        name = f"{self.name}-{number}"
        self.cloud.call(self.cloud.nodes.register(name, allocatable, self.kind.labels | (labels or {}), {}))
        return name

    def taint(self, node, key):
        self.cloud.plane.kubectl("taint", "node", node, f"{key}:NoSchedule")

    def add_stranger(self, name, selector, cpu="0"):
        """Runs someone else's pod, and returns its name."""
        name = f"{self.name}-{name}"
        pods.create(self.cloud, name, {"resources": {"requests": {"cpu": cpu}}}, nodeSelector=selector)
        pods.url_when_ready(self.cloud, name)
        return name

    def serve(self, replicas, resources=TWO_CORES, service=None, pod=None, **spec):
        """Declares a service that has exactly that many replicas."""
        service = service or self.name
        shape = {
            "resources": resources,
            "startup": "1s",
            "batches": [{"size": 1, "p50": "10ms", "p99": "10ms"}],
        }
        profile = {"service": service, "variant": "only", "pool": self.name, "shapes": [shape]}
        self.put(f"{SPILLWAY}/namespaces/default/modelprofiles", "ModelProfile", service, spec=profile)
        container = pods.ECHO | {"lifecycle": {"preStop": {"sleep": {"seconds": 1}}}}
        template = {"spec": {"containers": [container], **(pod or {})}}
        spec |= {
            "slo": {"latency": "1s"},
            "limits": {"minReplicas": replicas, "maxReplicas": replicas},
            "gateway": {"replicas": 1},
            "variants": [{"name": "only", "pools": [self.name], "template": template}],
        }
        self.put(f"{SPILLWAY}/namespaces/default/inferenceservices", "InferenceService", service, spec=spec)

    def replicas(self, service=None):
        """Every pod of the service on this pool, in whatever state."""
        return [pod for pod in self.cloud.pods.items() if has_labels(pod, self._labels(service))]

    def settle(self, count, service=None):
        """Waits until the service has that many replicas, all Ready, and no others. Returns them."""

        def settled():
            ready = self.cloud.serving_pods(self._labels(service))
            return ready if len(ready) == len(self.replicas(service)) == count else None

        return self.wait_for(f"{count} replicas", settled)

    def pods_on(self, node):
        return [pod for pod in self.cloud.pods.items() if occupies(pod, node)]

    def object(self):
        return self.get(f"{SPILLWAY}/capacitypools/{self.name}")

    def service(self, service=None):
        return self.get(f"{SPILLWAY}/namespaces/default/inferenceservices/{service or self.name}")

    def wait_for(self, what, look):
        return self.cloud.wait_for(f"{what} in {self.name}", look)

    def wait_for_reason(self, read, kind, reason):
        self.wait_for(reason, lambda: condition(read(), kind).get("reason") == reason)
        return condition(read(), kind)

    def assert_stays(self, look, expected):
        """Watches for longer than the operator takes between two looks at a pool."""
        for _ in range(26):
            assert look() == expected
            time.sleep(0.5)

    def assert_replaced_before_stopping(self, old, new):
        (ready,) = pods.story(self.cloud, new["metadata"]["name"], "PodReady")
        (stopped,) = pods.story(self.cloud, old["metadata"]["name"], "ContainerExited")
        assert ready.time < stopped.time

    def removals(self):
        entries = self.cloud.journal.entries("NodeRemoved")
        return [entry.detail for entry in entries if entry.subject.startswith(f"{self.name}-")]

    def _labels(self, service):
        return {"spillway.dev/service": service or self.name, "spillway.dev/pool": self.name}


def node_of(pod):
    return pod["spec"]["nodeName"]


def on(node):
    return {"kubernetes.io/hostname": node}
