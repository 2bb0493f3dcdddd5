"""Faults of the operator and of the control plane, under load that needs both of its replicas."""

import shutil
import signal

from tests.faults.service import HEAVY
from tools.sandbox.install import CHART, install_spillway

SANDBOX = "third"


def start_busy(service):
    """Only the load keeps its second replica, so a planner that saw no load would drop it."""
    service.limit(1, 2)
    service.start(burst=HEAVY)
    service.settle(replicas=2)
    return service.serving("replica").keys()


def wait_for_new_leader(service, old):
    service.wait_for("a new leader", lambda: service.cluster.leader() != old)


def assert_fleet_was_held(service, replicas):
    service.keep_serving(10)
    service.assert_well(replicas=2, ordered=2)
    assert service.serving("replica").keys() == replicas
    assert service.journal("NodeRemoved") == []


def test_a_new_leader_finishes_the_change_that_a_killed_one_began(service):
    old = start_busy(service)
    leader = service.cluster.leader()
    service.edit_template()
    service.wait_for("nodes to be ordered", lambda: len(service.machines()) > 2)
    planned = {group["name"] for group in service.plan()["groups"]} - groups_of(service, old)

    service.cluster.signal(leader, signal.SIGKILL)
    service.cluster.delete(f"/api/v1/namespaces/spillway-system/pods/{leader}")

    wait_for_new_leader(service, leader)
    service.wait_for("the old replicas to go", lambda: not old & service.pods().keys())
    service.assert_well(replicas=2, ordered=4)
    assert groups_of(service, service.pods("replica")) == planned
    assert len([e for e in service.journal("ContainerStarted") if e.detail["container"] == "server"]) == 4


def groups_of(service, replicas):
    return {service.pods()[name]["metadata"]["labels"]["spillway.dev/group"] for name in replicas}


def test_a_leader_that_was_paused_past_its_lease_gives_way(service):
    replicas = start_busy(service)
    cluster, leader = service.cluster, service.cluster.leader()

    # It is caught in the middle of a pass, waiting to try a write again.
    with cluster.proxy.refusing(429, "TooManyRequests", lambda request: request.method == "PATCH") as refused:
        service.annotate("before it slept")
        service.wait_for("a write", lambda: refused)
        cluster.signal(leader, signal.SIGSTOP)
    wait_for_new_leader(service, leader)
    service.annotate("while it slept")
    service.settle(replicas=2)
    before = len(cluster.writes())
    cluster.signal(leader, signal.SIGCONT)

    assert_fleet_was_held(service, replicas)
    assert cluster.leader() != leader
    assert [write for write in cluster.writes()[before:] if write.pod == leader and write.succeeded] == []


def test_traffic_flows_and_nothing_scales_down_while_the_api_server_and_etcd_are_away(service):
    service.add_endpoint()
    replicas = start_busy(service)

    with service.cluster.plane.outage():
        service.keep_serving(60)

    service.annotate("afterwards")
    service.settle(replicas=2)
    assert_fleet_was_held(service, replicas)


def test_helm_upgrades_a_crd_the_operator_and_the_gateways_and_fails_no_request(service):
    cluster = service.cluster
    replicas = start_busy(service)
    newer = shutil.copytree(CHART, cluster.plane.directory / "newer")
    definition = newer / "definitions/inferenceservices.yaml"
    field = "              modelName:\n                description: What clients"
    definition.write_text(
        definition.read_text().replace(field, f"              novelty: {{type: string}}\n{field}")
    )

    install_spillway(cluster.plane, "--set=image.tag=next", chart=newer)

    assert "novelty" in cluster.plane.kubectl("get", "crd", "inferenceservices.spillway.dev", "-ojson").stdout
    service.wait_for("the old pods to go", lambda: images(cluster) == {"spillway:next", "model"})
    assert_fleet_was_held(service, replicas)


def images(cluster):
    return {pod["spec"]["containers"][0]["image"] for pod in cluster.cloud.pods.items()}
