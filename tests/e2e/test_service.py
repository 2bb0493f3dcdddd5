"""One service's life, under load throughout. Each test can run alone, but the deletion must come last."""

import time

import pytest

from tools.sandbox.demo.stage import REPLICAS
from tools.sandbox.objects import has_labels

CALM, SURGE = 14, 35  # Requests a second. One node serves about 20.
OURS = {"spillway.dev/service": "minilm"}


@pytest.fixture(scope="module")
def serving(stage, profiles, load):
    """The example under calm load, once that is being served from nodes. Gives the load."""
    stage.apply(*profiles, stage.service)
    with load(CALM) as calm:
        wait_until_on_nodes(stage, calm)
        yield calm


def wait_until_on_nodes(stage, replay):
    """Returns when nine in ten of the latest answers, none of them from before this call, came from nodes."""
    seen = len(replay.replies())
    stage.cloud.wait_for(
        "answers to come from nodes", lambda: sum(r.tier == "vm" for r in replay.replies()[seen:][-50:]) >= 45
    )


def assert_all_right(replay):
    assert replay.replies()
    assert [reply for reply in replay.replies() if reply.failed or reply.wrong] == []


def assert_only_emptied_nodes_went(stage):
    removals = stage.cloud.journal.entries("NodeRemoved")
    assert removals
    assert [entry for entry in removals if entry.detail != {"marked": True, "pods": []}] == []


def pods_of(stage, labels):
    return [pod for pod in stage.cloud.pods.items() if has_labels(pod, labels)]


def test_a_surge_spills_until_nodes_arrive_and_they_go_when_it_ends(stage, serving, load):
    cloud, machines = stage.cloud, stage.machines.machines
    # The first plans see seconds of traffic, and may hold a second node while they change variant.
    cloud.wait_for("calm traffic to have one node", lambda: len(machines()) == 1, timeout=180)
    began = time.monotonic()

    with load(SURGE) as surge:
        node = cloud.wait_for("another node", lambda: cloud.journal.entries("NodeReady", since=began))[0]
        wait_until_on_nodes(stage, surge)
        assert len(machines()) > 1
        assert_all_right(surge)
        assert any(reply.spilled for reply in surge.replies())
    ended = time.monotonic()
    cloud.wait_for("the surge's nodes to go", lambda: len(machines()) <= 1, timeout=180)
    wait_until_on_nodes(stage, serving)

    spill = next(call for call in cloud.journal.entries("Called", since=began) if not call.detail["warm_up"])
    replica = next(e for e in cloud.journal.entries("PodReady") if e.detail["node"] == node.subject)
    assert spill.time < node.time < replica.time < ended < cloud.journal.entries("NodeRemoved")[-1].time
    assert_all_right(serving)
    assert_only_emptied_nodes_went(stage)


def test_editing_a_variant_replaces_its_replicas_and_fails_no_request(stage, serving, service):
    edit = {"name": "EDITED", "value": "yes"}
    service["spec"]["rollout"] = {"steps": [{"weight": 50, "pause": "5s"}]}
    for variant in service["spec"]["variants"]:
        variant["template"]["spec"]["containers"][0]["env"].append(edit)
    old = {pod["metadata"]["name"] for pod in stage.cloud.serving_pods(REPLICAS)}
    began = time.monotonic()

    stage.apply(service)

    def rolled():
        replicas = pods_of(stage, REPLICAS)
        return replicas and all(edit in pod["spec"]["containers"][0]["env"] for pod in replicas)

    stage.cloud.wait_for("the old replicas to go", rolled)
    stage.plane.kubectl("wait", "sws/minilm", "--for=condition=RolledOut", "--timeout=2m")
    wait_until_on_nodes(stage, serving)
    readied = [e for e in stage.cloud.journal.entries("PodReady", since=began) if e.subject not in old]
    stopped = [e for e in stage.cloud.journal.entries("ContainerExited", since=began) if e.subject in old]
    assert readied[0].time < stopped[-1].time
    assert sorted(entry.subject for entry in stopped) == sorted(old)
    assert_all_right(serving)


def test_deleting_the_service_removes_all_that_was_made_for_it(stage, serving):
    def children():
        kinds = "deployments,replicasets,pods,services,serviceaccounts,rolebindings,poddisruptionbudgets"
        found = stage.get(kinds)["items"]
        return {item["kind"] for item in found if item["metadata"]["name"].startswith("minilm")}

    assert children() >= {"Deployment", "Pod", "Service", "ServiceAccount", "RoleBinding"}

    stage.plane.kubectl("delete", "sws", "minilm")
    serving.stop()  # Or the gateways would wait out requests that nothing is left to answer.

    stage.cloud.wait_for(
        "the nodes to go", lambda: not stage.machines.machines() and not pods_of(stage, OURS)
    )
    stage.cloud.wait_for("the children to go", lambda: not children())
    assert [node["metadata"]["name"] for node in stage.get("nodes")["items"]] == ["system"]
    assert_only_emptied_nodes_went(stage)
