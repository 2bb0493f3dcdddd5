import json

from tests.sandbox import pods
from tools.sandbox.autoscaler import Autoscaler
from tools.sandbox.bill import NodePrice
from tools.sandbox.external_metrics import serve_external_metric
from tools.sandbox.machines import MachineType


def test_nodes_follow_waiting_pods_and_only_empty_ones_go(cloud):
    group = cloud.add_machines(MachineType("elastic", {"cpu": "2"}, NodePrice(1), boot_seconds=1))
    cloud.keep_doing(Autoscaler(group, cloud.api, cloud.pods, max_nodes=5).reconcile)
    for name, cpu in {"too-big": "3", "whole": "2", "left": "1", "right": "1"}.items():
        pods.create(cloud, name, {"resources": {"requests": {"cpu": cpu}}}, nodeSelector=group.kind.labels)
    for name in ("whole", "left", "right"):
        pods.url_when_ready(cloud, name)
    assert len(group.machines()) == 2

    cloud.plane.kubectl("delete", "pod", "whole", "left")

    cloud.wait_for("a node to go", lambda: len(group.machines()) == 1)
    assert group.machines() == [pods.find(cloud, "right")["spec"]["nodeName"]]


def test_kubernetes_own_autoscaler_reads_an_external_metric(cloud):
    serve_external_metric(cloud, "queue_length", lambda: 29.5)
    cloud.plane.kubectl("create", "deployment", "workers", "--image=absent")
    metric = {"metric": {"name": "queue_length"}, "target": {"type": "AverageValue", "averageValue": "10"}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "workers"},
        "maxReplicas": 9,
        "metrics": [{"type": "External", "external": metric}],
    }
    hpa = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "workers"}}
    cloud.plane.kubectl("create", "-f-", stdin=json.dumps(hpa | {"spec": spec}))

    cloud.plane.kubectl("wait", "deployment/workers", "--for=jsonpath={.spec.replicas}=3", "--timeout=90s")
    cloud.plane.kubectl("delete", "deployment/workers", "hpa/workers")
