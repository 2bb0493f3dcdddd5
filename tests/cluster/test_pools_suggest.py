"""`spillway pools suggest`, on the real API server."""

import json
import os
import pty
import subprocess

import pytest
import yaml

from tests.cluster.conftest import install
from tools.sandbox.processes import SPILLWAY, wait_for

TYPE = "node.kubernetes.io/instance-type"
KARPENTER = {TYPE: "c6i.large", "karpenter.sh/nodepool": "cpu", "karpenter.sh/capacity-type": "on-demand"}
GKE = {TYPE: "g2-standard-4", "cloud.google.com/gke-nodepool": "gpus"}
SLICED = {"nvidia.com/gpu.sharing-strategy": "time-slicing", "nvidia.com/gpu.replicas": "4"}
GPU_TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
PRICES = ["c6i.large=0.085", "c6i-large-spot=$0.03", "g2-standard-4=0.7", "rack-1=0"]


def node(name, labels, taints=(), ready=True, **more):
    allocatable = {"cpu": "1930m", "memory": "3146000Ki", "pods": "29", "hugepages-2Mi": "0", **more}
    status = {"allocatable": allocatable, "conditions": [{"type": "Ready", "status": str(ready)}]}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata,
        "spec": {"taints": taints},
        "status": status,
    }


NODES = [
    node("big", KARPENTER, [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}], cpu="2"),
    node("small", KARPENTER, [{"key": "repair", "effect": "NoSchedule"}]),
    node("starting", KARPENTER, ready=False, cpu="1"),
    node("spot", KARPENTER | {"karpenter.sh/capacity-type": "spot"}),
    node("gpu", GKE | SLICED, [GPU_TAINT], **{"nvidia.com/gpu": "4"}),
    node("gpu-without-plugin", GKE, [GPU_TAINT], **{"nvidia.com/gpu": "0"}),
    node("rack-1", {}),
    node(
        "master",
        {TYPE: "m5.large"},
        [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}],
    ),
]
PODS = """
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: main, image: none, resources: {requests: {cpu: 130m, memory: 200Mi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: workload}
spec:
  nodeName: small
  containers: [{name: main, image: none, resources: {requests: {cpu: 500m}}}]
"""


@pytest.fixture(scope="module")
def plane(control_plane):
    plane = control_plane
    install(plane)
    plane.kubectl("create", "-f-", stdin="".join(map(json.dumps, NODES)))
    plane.kubectl("create", "-f-", stdin=PODS)
    placed = ("get", "pods", "-lapp=agent", "--field-selector=spec.nodeName!=", "-oname")
    wait_for("the DaemonSet's pods", lambda: len(plane.kubectl(*placed).stdout.split()) == len(NODES))
    return plane


def suggest(plane, *prices, stdin=subprocess.DEVNULL):
    # No kubelet keeps these nodes Ready.
    plane.kubectl(
        "apply",
        "--server-side",
        "--force-conflicts",
        "--subresource=status",
        "-f-",
        stdin="".join(map(json.dumps, NODES)),
    )
    command = [SPILLWAY, "pools", "suggest", *(f"--price={price}" for price in prices)]
    env = os.environ | {"KUBECONFIG": str(plane.kubeconfig)}
    return subprocess.run(command, env=env, stdin=stdin, capture_output=True, text=True)


def pools_in(result):
    return {pool["metadata"]["name"]: pool["spec"]["nodes"] for pool in yaml.safe_load_all(result.stdout)}


def test_prints_pools_that_the_cluster_accepts(plane):
    result = suggest(plane, *PRICES)
    assert (result.returncode, result.stderr) == (0, "")
    plane.kubectl("apply", "--dry-run=server", "-f-", stdin=result.stdout)
    room = {"cpu": "1800m", "memory": "2872Mi"}
    spot = KARPENTER | {"karpenter.sh/capacity-type": "spot"}
    rack = {"kubernetes.io/hostname": "rack-1"}
    assert pools_in(result) == {
        "c6i-large": {"selector": KARPENTER, "allocatable": room, "pricePerHour": 0.085},
        "c6i-large-spot": {"selector": spot, "allocatable": room, "pricePerHour": 0.03, "spot": True},
        "g2-standard-4": {
            "selector": GKE,
            "allocatable": room | {"nvidia.com/gpu": "4"},
            "timeSlices": 4,
            "pricePerHour": 0.7,
            "tolerations": [GPU_TAINT],
            "linger": "10m",
        },
        "rack-1": {"selector": rack, "allocatable": room, "pricePerHour": 0, "scaling": "Fixed", "max": 1},
    }


def test_asks_a_terminal_for_prices(plane):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"cheap\n0.085\n\n\n\n")
    result = suggest(plane, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert {name: pool["pricePerHour"] for name, pool in pools_in(result).items()} == {"c6i-large": 0.085}
    assert "--price rack-1=DOLLARS" in result.stderr


@pytest.mark.parametrize(
    ("prices", "problem"),
    [
        ([], "--price c6i-large=DOLLARS"),
        (["c6i-large=0,085"], "is not like"),
        (["c6i-large=nan"], "is not like"),
        (["m5=1"], "names no pool"),
    ],
)
def test_never_makes_up_a_price(plane, prices, problem):
    result = suggest(plane, *prices)
    assert (result.returncode, result.stdout) == (1, "")
    assert problem in result.stderr
