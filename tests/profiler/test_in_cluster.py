"""The operator profiles a service by itself, under the chart's RBAC. The tests are the steps of one story."""

import json
import os
import signal
import sys
import threading
import time
from urllib.request import urlopen

import pytest
import yaml

from tests.cli import toy_server
from tests.cli.support import TEXTS, tensor
from tools.sandbox.bill import CallPrice, NodePrice
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.functions import FunctionType
from tools.sandbox.machines import MachineType
from tools.sandbox.processes import ROOT, SPILLWAY, wait_for

MANIFESTS = """
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: small}
spec:
  nodes:
    selector: {node.kubernetes.io/instance-type: small}
    allocatable: {cpu: "2", memory: 2Gi}
    pricePerHour: 0.36
    startup: 2s
    scaling: ScaleTarget
    scaleTargetRef:
      {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, namespace: default, name: small}
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: functions}
spec: {serverless: {provider: Http, pricePerMillionRequests: 100, networkDelay: 1ms}}
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: toy}
spec:
  slo: {latency: 5s}
  limits: {maxCostPerHour: 50, minReplicas: 1}
  gateway: {replicas: 1}
  profiling: {samples: {configMap: samples}, calls: 100, concurrency: [1], batchSizes: [2, 4, 8]}
  variants:
  - name: only
    revision: "1"
    pools: [small]
    template:
      spec:
        containers:
        - name: server
          image: toy
          ports: [{containerPort: 8000}]
          env:
          - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          - {name: PORT, value: "8000"}
          - {name: CALL_MS, value: "10"}
          - {name: DIE_ABOVE, value: "60"}
    endpoints:
    - {name: fn, pool: functions, url: FUNCTION}
"""


class Story:
    def __init__(self, cloud, function_url):
        self.cloud = cloud
        self.kubectl = cloud.plane.kubectl
        self.function_url = function_url
        *self.pools, self.service = yaml.safe_load_all(MANIFESTS.replace("FUNCTION", function_url))
        self.variant = self.service["spec"]["variants"][0]

    def apply(self):
        """Returns when the operator has seen the service as it now is."""
        samples = {"samples.jsonl": "".join(json.dumps(tensor(text)) + "\n" for text in TEXTS)}
        config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "samples"}, "data": samples}
        self.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all([config, *self.pools, self.service]))
        generation = self.get("sws/toy")["metadata"]["generation"]
        self.wait("the operator", lambda: self.status().get("observedGeneration") == generation)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "-o", "json").stdout)

    def status(self):
        return self.get("sws/toy").get("status", {})

    def condition(self, kind):
        return next(each for each in self.status()["conditions"] if each["type"] == kind)

    def wait(self, what, look):
        return wait_for(what, look, timeout=120, interval=0.5)

    def wait_for_reason(self, kind, reason):
        self.wait(f"{kind} to be {reason}", lambda: self.condition(kind)["reason"] == reason)

    def pods(self, role):
        return [
            pod
            for pod in self.cloud.pods.items()
            if pod["metadata"]["labels"].get("spillway.dev/role") == role
        ]

    def shapes(self, revision):
        specs = (item["spec"] for item in self.get("modelprofiles")["items"])
        return {spec["pool"]: spec["shapes"][0] for spec in specs if spec["revision"] == revision}

    def groups(self):
        return {group["name"]: group for group in self.status()["plan"]["groups"]}

    def restart_operator(self):
        """The new process takes its own lease over at once."""
        for pod in self.cloud.pods.items():
            if pod["metadata"]["namespace"] == "spillway":
                os.kill(self.pid_of(pod), signal.SIGKILL)

    def pid_of(self, pod):
        starts = self.cloud.journal.entries("ContainerStarted")
        return [entry.detail["pid"] for entry in starts if entry.subject == pod["metadata"]["name"]][-1]

    def ask(self):
        """The first letter of "cat" as the model has it, which is 0 from a revision that gets it wrong."""
        url = f"http://{self.pods('gateway')[0]['status']['podIP']}:8080/v2/models/toy/infer"
        with urlopen(url, json.dumps(tensor("cat")).encode(), timeout=60) as reply:
            return json.load(reply)["outputs"][0]["data"][0][1]

    def revise(self, revision, **environment):
        self.variant["revision"] = revision
        (container,) = self.variant["template"]["spec"]["containers"]
        container["env"] = [variable for variable in container["env"] if variable["name"] not in environment]
        container["env"] += [{"name": name, "value": value} for name, value in environment.items()]
        self.apply()


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiling")
    images = {
        "spillway:dev": [str(SPILLWAY)],
        "toy": ["env", "-C", str(folder), sys.executable, "-S", toy_server.__file__],
    }
    with (
        ControlPlane(folder / "plane") as plane,
        Cloud(plane, images) as cloud,
        toy_server.Server(toy_server.Toy(call_ms=5, refuse_above=2)) as backend,
    ):
        threading.Thread(target=backend.serve_forever, daemon=True).start()
        cloud.add_machines(
            MachineType("small", {"cpu": "2", "memory": "2Gi"}, NodePrice(per_hour=0.36), boot_seconds=1)
        )
        function = FunctionType(
            "toy",
            CallPrice(per_second=0, per_call=1e-4),
            cold_start_seconds=1,
            idle_seconds=300,
            max_instances=64,
            network_seconds=0.001,
        )
        plane.helm(
            *(
                "install",
                "spillway",
                ROOT / "charts" / "spillway",
                "--namespace=spillway",
                "--create-namespace",
                "--wait",
            ),
            "--set=image.repository=spillway,image.tag=dev,replicas=1",
        )
        yield Story(cloud, cloud.add_function(function, backend.url))
        backend.shutdown()


def test_everything_is_profiled_though_the_operator_restarts(story):
    story.apply()
    (trial,) = story.wait("a replica to measure", lambda: story.pods("trial"))
    (container,) = trial["spec"]["containers"]
    assert (
        container["resources"]["limits"]
        == container["resources"]["requests"]
        == {"cpu": "1", "memory": "1Gi"}
    )
    assert {"name": "SPILLWAY_THREADS", "value": "1"} in container["env"]
    assert trial["metadata"]["labels"]["spillway.dev/group"] not in story.groups()
    assert story.condition("Profiled")["message"].startswith("Profiling variant only on pool small")
    (job,) = story.get("jobs")["items"]
    who = "--as=system:serviceaccount:default:" + job["spec"]["template"]["spec"]["serviceAccountName"]
    rights = story.kubectl("auth", "can-i", "--list", who, "--no-headers").stdout.splitlines()
    assert [
        line for line in rights if not line.endswith(("[get]", "[list watch]")) and "selfsubject" not in line
    ] == []

    story.restart_operator()
    assert story.ask() == ord("c")
    story.wait_for_reason("Profiled", "Measured")

    shapes = story.shapes("1")
    # A second core does nothing for this model, and eight samples have more letters than it survives.
    assert shapes["small"]["resources"] == {"cpu": "1", "memory": "1Gi"}
    assert [(b["size"], b.get("failure")) for b in shapes["small"]["batches"]] == [
        (1, None),
        (2, None),
        (4, None),
        (8, "OutOfMemory"),
    ]
    assert shapes["functions"]["batches"][-1] == {"size": 4, "failure": "OutOfMemory"}
    runs = story.status()["profiling"]["runs"]
    assert [(run["pool"], run["state"], run["cost"] > 0) for run in runs] == [
        ("functions", "Done", True),
        ("small", "Done", True),
    ]
    assert job["metadata"]["name"].endswith(runs[1]["id"])
    story.wait("the clean-up", lambda: not story.pods("trial") + story.pods("profiler"))
    story.wait_for_reason("RolledOut", "Complete")


def test_a_revision_that_cannot_be_profiled_never_serves(story):
    del story.variant["endpoints"]
    story.service["spec"]["profiling"] |= {"cores": [1], "batchSizes": [4]}
    serving = story.groups().keys()
    story.revise("2", FAIL_ON="c")
    story.wait_for_reason("Profiled", "ProfilingFailed")
    assert "cannot read that" in story.condition("Profiled")["message"]
    assert story.condition("RolledOut")["reason"] == "AwaitingProfile"
    assert (story.groups().keys(), story.ask()) == (serving, ord("c"))


def test_a_new_revision_serves_only_once_it_is_profiled(story):
    story.revise("3", FAIL_ON="?", WRONG_ON="c")
    story.wait("a replica to measure", lambda: story.cloud.serving_pods({"spillway.dev/role": "trial"}))
    story.restart_operator()
    while story.ask() == ord("c"):
        time.sleep(0.1)
    assert story.shapes("3") and story.shapes("1")
    story.wait_for_reason("RolledOut", "Complete")


def test_the_plan_steps_below_a_size_that_got_a_replica_killed(story):
    ((name, group),) = story.groups().items()
    assert group["batchSize"] == 4
    (pod,) = story.cloud.serving_pods({"spillway.dev/group": name})
    os.kill(story.pid_of(pod), signal.SIGKILL)

    story.wait("a smaller batch", lambda: [group["batchSize"] for group in story.groups().values()] == [1])
    (kill,) = story.status()["outOfMemory"]
    assert "killed for memory with batches of up to 4" in kill["message"]
    events = story.get("events", "--field-selector=reason=OutOfMemory")["items"]
    assert [(event["type"], event["message"]) for event in events] == [("Warning", kill["message"])]


def test_calls_stop_when_the_money_is_spent(story):
    story.variant["endpoints"] = [{"name": "fn", "pool": "functions", "url": story.function_url}]
    story.service["spec"]["profiling"]["budget"] = {"cost": 0.005}
    began = time.monotonic()
    story.apply()
    story.wait_for_reason("Profiled", "ProfilingFailed")
    assert "raise spec.profiling.budget.cost" in story.condition("Profiled")["message"]
    calls = [
        call for call in story.cloud.journal.entries("Called", since=began) if not call.detail["warm_up"]
    ]
    in_flight = 16
    assert 50 <= len(calls) <= 50 + in_flight


def test_removing_profiling_ends_it(story):
    story.service["spec"]["profiling"] = {"samples": {"configMap": "absent"}}
    story.apply()
    story.wait("a Job", lambda: story.pods("profiler"))
    del story.service["spec"]["profiling"]
    story.apply()
    story.wait("the Job to go", lambda: not story.pods("profiler") and "profiling" not in story.status())
