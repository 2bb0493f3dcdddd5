import json
import time

from tests.sandbox import pods
from tools.sandbox.bill import NodePrice
from tools.sandbox.machines import DELETE_MARK, MachineType


def add_group(cloud, name, boot_seconds=0.5):
    return cloud.add_machines(
        MachineType(name, {"cpu": "2", "memory": "1Gi"}, NodePrice(3600, 600), boot_seconds)
    )


def scale(cloud, group, replicas):
    cloud.plane.kubectl("scale", "machinedeployment", group.kind.name, f"--replicas={replicas}")
    cloud.wait_for(f"{replicas} machines", lambda: len(group.machines()) == replicas)


def get(cloud, kind, name):
    return json.loads(cloud.plane.kubectl("get", kind, name, "-ojson").stdout)


def test_a_node_and_its_machine_name_each_other(cloud):
    scale(cloud, add_group(cloud, "linked"), 1)
    cloud.plane.kubectl("wait", "machinedeployment/linked", "--for=jsonpath={.status.readyReplicas}=1")

    node, machine = get(cloud, "node", "linked-1"), get(cloud, "machine", "linked-1")

    assert node["status"]["allocatable"]["cpu"] == "2"
    assert node["metadata"]["annotations"]["cluster.x-k8s.io/machine"] == machine["metadata"]["name"]
    assert node["metadata"]["annotations"]["cluster.x-k8s.io/cluster-namespace"] == "default"
    assert machine["status"]["nodeRef"]["name"] == node["metadata"]["name"]
    assert machine["metadata"]["labels"] == {"cluster.x-k8s.io/deployment-name": "linked"}


def test_a_shrink_takes_the_marked_machine_or_else_a_busy_one(cloud):
    group = add_group(cloud, "shrinking")
    scale(cloud, group, 3)
    pods.create(cloud, "tenant", nodeSelector={"kubernetes.io/hostname": "shrinking-2"})
    pods.url_when_ready(cloud, "tenant")

    cloud.plane.kubectl("annotate", "machine", "shrinking-3", f"{DELETE_MARK}=")
    scale(cloud, group, 2)
    scale(cloud, group, 1)

    removed = [
        (e.subject, e.detail) for e in cloud.journal.entries("NodeRemoved") if "shrinking" in e.subject
    ]
    assert removed == [
        ("shrinking-3", {"marked": True, "pods": []}),
        ("shrinking-2", {"marked": False, "pods": ["tenant"]}),
    ]
    cloud.wait_for("the pod to die", lambda: pods.story(cloud, "tenant", "ContainerExited"))
    cloud.wait_for("the pod to go", lambda: pods.find(cloud, "tenant") is None)
    assert "NotFound" in cloud.plane.kubectl("get", "node", "shrinking-2", check=False).stderr


def test_a_machine_that_never_boots_is_billed_all_the_same(cloud):
    group = add_group(cloud, "stuck", boot_seconds=3600)
    scale(cloud, group, 1)
    (ordered,) = pods.story(cloud, "stuck-1", "NodeOrdered")
    scale(cloud, group, 0)

    assert not pods.story(cloud, "stuck-1", "NodeReady")
    assert cloud.bill.between(ordered.time - 1, time.monotonic()).nodes >= 600
