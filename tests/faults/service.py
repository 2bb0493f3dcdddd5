"""One test's InferenceService, with a namespace, pools, machines and a bill of its own."""

import asyncio
import time
from urllib.parse import quote

import pytest

from tests.faults import endpoint, model
from tests.faults.load import Load, ask
from tools.sandbox.bill import Bill, NodePrice
from tools.sandbox.machines import API_VERSION, MachineType
from tools.sandbox.objects import condition, has_labels, is_serving

SPILLWAY = "spillway.dev/v1alpha1"
POOLS = f"/apis/{SPILLWAY}/capacitypools"
NODE = {"cpu": "2"}  # One replica fills it.
NODE_PRICE = 0.36
BATCHES = [
    {"size": size, "p50": f"{model.SECONDS}s", "p99": f"{1.1 * model.SECONDS:.2f}s"} for size in (1, 2)
]
# Requests a second. One replica answers 6.7.
LIGHT, HEAVY = 4, 9


class Service:
    """All its objects have its name. Change `spec`, and then `start` or `apply`."""

    def __init__(self, cluster, name):
        self.cluster = cluster
        self.cloud = cluster.cloud
        self.name = name
        self.bill = Bill()
        self.path = self.path_of("inferenceservices")
        self.spec = {
            "slo": {"latency": "2s"},
            "limits": {"minReplicas": 2, "maxReplicas": 2, "maxCostPerHour": 1000},
            "service": {"port": 8000},
            "rollout": {"steps": [{"weight": 50, "pause": "1s"}]},  # The default takes a minute.
            "variants": [self.variant("first")],
        }
        self.endpoint = None
        self._groups = []
        self._loads = []
        self._address = None
        cluster.put(f"/api/v1/namespaces/{name}", "v1", "Namespace")
        self.add_pool(name)
        self.add_profile("first", name)

    # Declaring it.

    def path_of(self, plural, name=None, group=f"apis/{SPILLWAY}"):
        return f"/{group}/namespaces/{self.name}/{plural}/{name or self.name}"

    def variant(self, name, **fields):
        server = {
            "name": "server",
            "image": "model",
            "args": ["$(POD_IP)", str(self.cluster.moods)],
            "env": [{"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
            "ports": [{"containerPort": 8080}],
            "resources": {"requests": NODE},
        }
        pod = {"containers": [server], "automountServiceAccountToken": False}
        return {"name": name, "pools": [self.name], "template": {"spec": pod}} | fields

    @property
    def server(self):
        return self.spec["variants"][0]["template"]["spec"]["containers"][0]

    def add_pool(self, name, price=NODE_PRICE):
        kind = MachineType(name, NODE, NodePrice(price, minimum_seconds=0), boot_seconds=2)
        self._groups.append(self.cloud.add_machines(kind, self.bill))
        target = {
            "apiVersion": API_VERSION,
            "kind": "MachineDeployment",
            "namespace": "default",
            "name": name,
        }
        nodes = {"selector": kind.labels, "allocatable": NODE, "pricePerHour": price, "max": 8}
        nodes |= {"startup": "5s", "minimumBilled": "0s", "scaling": "ScaleTarget", "scaleTargetRef": target}
        self.cluster.put(f"{POOLS}/{name}", SPILLWAY, "CapacityPool", spec={"nodes": nodes})

    def add_profile(self, variant, pool, **shape):
        shapes = [(shape or {"resources": NODE, "startup": "1s"}) | {"batches": BATCHES}]
        spec = {"service": self.name, "variant": variant, "pool": pool, "shapes": shapes}
        self.cluster.put(
            self.path_of("modelprofiles", f"{variant}-{pool}"), SPILLWAY, "ModelProfile", spec=spec
        )

    def add_endpoint(self, price_per_second=0.001, provider="Http", **fields):
        """By default a second of it costs ten times as much as a node's."""
        pool = f"{self.name}-functions"
        self.endpoint = endpoint.Endpoint(self.cloud, self.name, self.bill, price_per_second)
        platform = {"provider": provider, "pricePerGiBSecond": price_per_second, "maxConcurrency": 32}
        platform["idleLifetime"] = f"{endpoint.IDLE_SECONDS}s"
        self.cluster.put(f"{POOLS}/{pool}", SPILLWAY, "CapacityPool", spec={"serverless": platform})
        self.add_profile("first", pool, endpoint="function", startup=f"{endpoint.COLD_SECONDS}s")
        listed = {"name": "function", "pool": pool, "url": self.endpoint.url, "resources": {"memory": "1Gi"}}
        self.spec["variants"][0]["endpoints"] = [listed | fields]

    def apply(self):
        stored = self.cluster.put(self.path, SPILLWAY, "InferenceService", spec=self.spec)
        self._generation = stored["metadata"]["generation"]

    def limit(self, fewest, most=None):
        self.spec["limits"] |= {"minReplicas": fewest, "maxReplicas": most or fewest}

    def scale(self, replicas):
        self.limit(replicas)
        self.apply()

    def annotate(self, text):
        """An edit that the operator must act on, and that changes no pod."""
        self.spec["service"]["annotations"] = {"note": text}
        self.apply()

    def edit_template(self):
        """Starts a rollout."""
        self.server["env"].append({"name": f"EDIT_{len(self.server['env'])}", "value": "yes"})
        self.apply()

    def roll_out(self):
        """Returns when every replica has been replaced."""
        old = self.pods("replica").keys()
        self.edit_template()
        self.wait_for("the old replicas to go", lambda: not old & self.pods().keys())

    def start(self, burst=LIGHT, awaited=("Ready", "RolledOut"), **how):
        """Applies it, and puts it under `load` once it runs."""
        self.apply()
        self.wait_for(" and ".join(awaited), lambda: all(map(self.holds, awaited)))
        self.wait_for("two gateways", lambda: len(self.serving("gateway")) == 2)
        self.load = self.add_load(self.url, burst, **how)
        self.load.wait_for(f"answers from {self.name}")

    def add_load(self, url, burst, **how):
        self._loads.append(Load(self.cloud, url, burst, **how))
        return self._loads[-1]

    def restart_load(self, forgiving=frozenset()):
        """Until now, requests may have failed with those statuses."""
        self.load.stop()
        assert [reply for reply in self.load.failures() if reply.status not in forgiving] == []
        self.load = self.add_load(self.url, LIGHT)

    def ask(self, *tags, headers=None):
        """Starts one request. The result's `result()` is its reply."""

        async def start():
            return asyncio.run_coroutine_threadsafe(
                ask(self.url(), list(tags), headers), asyncio.get_running_loop()
            )

        return self.cloud.call(start())

    def events(self, reason):
        found = self.cluster.get(f"/api/v1/namespaces/{self.name}/events")["items"]
        return [event["message"] for event in found if event["reason"] == reason]

    def set_mood(self, pod, mood):
        (self.cluster.moods / pod).write_text(mood)

    # Looking at it.

    def url(self, address=None):
        """Where to ask for an inference: at the Service, as last seen, or at a gateway's `address`."""
        for service in self.cloud.services.items():
            if service["metadata"]["name"] == self.name:
                self._address = service["spec"]["clusterIP"]
        authority = f"{address}:8080" if address else f"{self._address}:8000"
        return f"http://{authority}/v2/models/{quote(self.spec.get('modelName', self.name), safe='')}/infer"

    def object(self):
        return next((s for s in self.cluster.services.items() if s["metadata"]["name"] == self.name), {})

    def plan(self):
        return self.object()["status"]["plan"]

    def holds(self, kind):
        """Whether that condition is true of the latest spec."""
        found = condition(self.object(), kind)
        return found.get("status") == "True" and found["observedGeneration"] == self._generation

    def pods(self, role=None):
        """By name, oldest first, and in whatever state."""
        labels = {"spillway.dev/service": self.name} | ({"spillway.dev/role": role} if role else {})
        found = [pod for pod in self.cloud.pods.items() if has_labels(pod, labels)]
        found.sort(key=lambda pod: (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"]))
        return {pod["metadata"]["name"]: pod for pod in found}

    def serving(self, role):
        return {name: pod for name, pod in self.pods(role).items() if is_serving(pod)}

    def machines(self):
        return [machine for group in self._groups for machine in group.machines()]

    def journal(self, kind, since=0):
        """The cloud's entries about its pods and machines."""
        entries = self.cloud.journal.entries(kind, since=since)
        return [entry for entry in entries if entry.subject.startswith(f"{self.name}-")]

    def wait_for(self, what, look):
        return self.cloud.wait_for(f"{what} in {self.name}", look, timeout=200)

    def wait_for_reason(self, kind, reason):
        """Returns that condition once it has that reason."""

        def look():
            found = condition(self.object(), kind)
            return found.get("reason") == reason and found

        return self.wait_for(reason, look)

    def keep_serving(self, seconds):
        time.sleep(seconds)
        self.load.wait_for(f"answers from {self.name}")

    def watch_bill(self):
        """Lets any call end, and then returns the charges for as long as a function stays warm."""
        time.sleep(endpoint.COLD_SECONDS + 1 if self.endpoint else 0)
        began = time.monotonic()
        time.sleep(endpoint.IDLE_SECONDS + 1 if self.endpoint else 1)
        return self.bill.between(began, time.monotonic())

    # Judging it.

    def settle(self, replicas):
        """Waits until it has just that many replicas, all Ready, and is paying for just their nodes."""

        def settled():
            counts = {len(self.serving("replica")), len(self.pods("replica")), len(self.machines())}
            return counts == {replicas} and self.holds("Ready") and self.holds("RolledOut")

        self.wait_for(f"{replicas} replicas on as many nodes", settled)

    def assert_well(self, replicas, ordered, price=NODE_PRICE):
        """It settles and serves, no request has failed, and no more than `ordered` nodes were ever bought."""
        self.settle(replicas)
        began = time.monotonic()
        self.load.wait_for(f"answers from {self.name}")
        ended = time.monotonic()
        self.load.stop()
        assert self.load.failures() == []
        assert self.bill.between(began, ended).nodes == pytest.approx(
            replicas * price * (ended - began) / 3600
        )
        assert len(self.journal("NodeOrdered")) <= ordered
        assert [entry for entry in self.journal("NodeRemoved") if not entry.detail["marked"]] == []

    def assert_gone(self):
        self.wait_for("all to go", lambda: not (self.pods() or self.machines() or self.object()))
        assert self.bill.between(0, time.monotonic()).total > 0
        assert self.watch_bill().total == 0

    def close(self):
        for load in self._loads:
            load.stop()
        self.cluster.delete(self.path)
