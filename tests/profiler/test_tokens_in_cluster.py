"""The operator profiles a language model by itself, with no samples."""

import openai
import pytest
import yaml

from tools.sandbox.bill import NodePrice
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.install import SPILLWAY_IMAGE, install_spillway
from tools.sandbox.machines import MachineType
from tools.sandbox.processes import ROOT, wait_for
from tools.sandbox.workbench import Workbench

MANIFESTS = """
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: small}
spec:
  nodes:
    selector: {node.kubernetes.io/instance-type: small}
    allocatable: {cpu: "1", memory: 2Gi}
    pricePerHour: 0.36
    startup: 2s
    scaling: ScaleTarget
    scaleTargetRef:
      {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, namespace: default, name: small}
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: chat}
spec:
  protocol: OpenAI
  slo: {firstToken: 2m, perToken: 10s}
  limits: {maxCostPerHour: 50, minReplicas: 1}
  service: {port: 8000}
  gateway: {replicas: 1}
  profiling: {}
  variants:
  - name: only
    pools: [small]
    template:
      spec:
        containers:
        - name: server
          image: engine
          args:
          - $(POD_IP)
          - >-
            {"concurrency": 4, "cacheTokens": 1200,
            "iteration": {"maxTokens": 256, "baseMs": 4, "tokenMs": 0.1}}
          ports: [{containerPort: 8080}]
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          resources: {requests: {cpu: "1", memory: 1Gi}}
"""


@pytest.fixture
def bench(tmp_path):
    images = {**SPILLWAY_IMAGE, "engine": [str(ROOT / "build/sandbox/engine/stand_in_engine")]}
    with ControlPlane(tmp_path / "plane") as plane, Cloud(plane, images) as cloud:
        cloud.add_machines(
            MachineType("small", {"cpu": "1", "memory": "2Gi"}, NodePrice(per_hour=0.36), boot_seconds=1)
        )
        install_spillway(plane, "--set=replicas=1")
        yield Workbench(cloud)


def test_the_job_writes_a_profile_of_tokens_and_the_service_serves_by_it(bench):
    bench.apply(*yaml.safe_load_all(MANIFESTS))
    url = bench.service_url("chat")
    bench.plane.kubectl("wait", "sws/chat", "--for=condition=Profiled", "--timeout=4m")

    (profile,) = bench.get("modelprofiles")["items"]
    (shape,) = profile["spec"]["shapes"]
    assert (profile["spec"]["unit"], shape["cacheTokens"]) == ("Tokens", 1200)
    (run,) = bench.get("sws/chat")["status"]["profiling"]["runs"]
    assert run["state"] == "Done"
    assert "the mean first token is within" in run["message"]

    def planned():
        return [group.get("iteration") for group in bench.get("sws/chat")["status"]["plan"]["groups"]]

    wait_for("a plan of the profile alone", lambda: planned() == [shape["iteration"]], interval=0.5)
    with openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0) as client:
        answer = client.chat.completions.create(
            model="chat", messages=[{"role": "user", "content": "Hello"}], max_tokens=4
        )
    assert answer.usage.completion_tokens == 4
