"""Faults of replicas and their nodes."""

import signal
import time

import pytest


def first_replica(service):
    return next(iter(service.serving("replica")))


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_killed_replica_loses_no_request(service, replicas):
    service.limit(replicas)
    service.start()
    victim = first_replica(service)

    service.cluster.signal(victim, signal.SIGUSR1)  # It dies of this, and SIGKILL would stand for memory.

    service.wait_for("its restart", lambda: len(service.cluster.story(victim, "PodReady")) == 2)
    service.assert_well(replicas, ordered=replicas)


def test_a_hung_replica_that_stays_ready_loses_no_request(service):
    service.start()
    victim = first_replica(service)

    service.cluster.signal(victim, signal.SIGSTOP)

    gateway = next(iter(service.serving("gateway")))
    service.wait_for("a call to time out", lambda: "timed out" in service.cluster.log(gateway))
    service.keep_serving(5)
    service.cluster.signal(victim, signal.SIGCONT)
    service.assert_well(replicas=2, ordered=2)


@pytest.mark.parametrize("mood", ["slow", "indiscreet"])
def test_a_slow_or_failing_replica_is_replaced_and_the_others_stay(service, mood):
    service.limit(3)
    service.start()
    victim, *others = service.serving("replica")

    service.set_mood(victim, mood)

    service.wait_for("it to go", lambda: victim not in service.pods())
    service.assert_well(replicas=3, ordered=4)
    assert set(others) < service.serving("replica").keys()
    (event,) = service.events("ReplicaReplaced")
    assert victim in event


def test_a_replica_that_stays_not_ready_gets_a_stand_in_and_is_then_replaced(service):
    service.limit(2, 3)
    service.server["readinessProbe"] = {"httpGet": {"path": "/", "port": 8080}, "periodSeconds": 1}
    service.start(burst=1)
    victim = first_replica(service)

    service.cluster.signal(victim, signal.SIGSTOP)

    service.wait_for("it to be not Ready", lambda: victim not in service.serving("replica"))
    service.wait_for("a stand-in", lambda: len(service.serving("replica")) == 2)
    assert service.events("ReplicaReplaced") == []
    service.wait_for("it to go", lambda: victim not in service.pods())
    service.assert_well(replicas=2, ordered=4)


def evict(service, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    path = service.path_of("pods", pod, group="api/v1")
    service.cloud.call(service.cloud.api.create(f"{path}/eviction", eviction))


@pytest.mark.parametrize("cause", ["rollout", "scale-down", "eviction"])
def test_a_replica_stops_only_when_its_calls_have_ended(service, cause):
    service.spec["protocol"] = "Http"  # So a call that is cut is not tried again.
    service.apply()
    service.settle(2)
    service.wait_for("two gateways", lambda: len(service.serving("gateway")) == 2)
    service.ask("first").result()
    old = set(service.serving("replica"))
    if cause == "rollout":
        service.edit_template()
        service.wait_for("new pods", lambda: len(service.pods("replica")) == 4)
    calls = [service.ask("long"), service.ask("long")]
    time.sleep(1)

    if cause == "scale-down":
        service.scale(1)
    if cause == "eviction":
        evict(service, min(old))

    service.wait_for("one to be stopping", lambda: old - service.serving("replica").keys())
    assert [call.result().right for call in calls] == [True, True]
    service.wait_for("it to go", lambda: old - service.pods().keys())


def test_a_replica_that_crashes_on_every_call_loses_no_request(service):
    service.start()
    victim = first_replica(service)

    service.set_mood(victim, "crashing")

    service.wait_for("four crashes", lambda: len(service.cluster.story(victim, "ContainerExited")) >= 4)
    service.set_mood(victim, "")
    service.assert_well(replicas=2, ordered=2)


def test_a_node_that_is_lost_without_notice_is_replaced_and_no_longer_paid_for(service):
    service.start()
    node = service.pods()[first_replica(service)]["spec"]["nodeName"]

    service.cloud.nodes.lost.add(node)

    service.wait_for("the lost node to go", lambda: node not in service.machines())
    service.assert_well(replicas=2, ordered=3)


def break_server(service, how):
    if how == "no-image":
        service.server["image"] = "missing"
    else:
        service.server["args"].append("stillborn")


@pytest.mark.parametrize("how", ["no-image", "crash-loop"])
def test_the_old_variant_serves_while_a_bad_new_one_is_cut_to_one_replica(service, how):
    service.start()
    good, old = service.spec["variants"], service.serving("replica").keys()

    service.spec["variants"] = [service.variant("second")]
    service.add_profile("second", service.name)
    break_server(service, how)
    service.apply()

    service.wait_for("nodes for the new variant", lambda: len(service.machines()) == 4)
    service.wait_for_reason("RolledOut", "NotStarting")
    service.wait_for("all but one to go", lambda: len(service.machines()) == 3)
    assert service.serving("replica").keys() == old
    assert service.holds("Ready")

    service.spec["variants"] = good
    service.apply()

    service.assert_well(replicas=2, ordered=4)
    assert service.serving("replica").keys() == old


def test_an_image_that_never_starts_costs_one_node_while_the_endpoint_serves(service):
    service.limit(3)
    service.add_endpoint()
    service.spec["gateway"] = {"public": True}  # No replica will ever say so.
    break_server(service, "no-image")
    service.start(awaited=["Ready"])

    service.wait_for("three nodes", lambda: len(service.machines()) == 3)
    service.wait_for_reason("RolledOut", "NotStarting")
    service.wait_for("all but one to go", lambda: len(service.machines()) == 1)
    assert {reply.tier for reply in service.load.replies} == {"serverless"}

    service.server["image"] = "model"
    service.apply()

    service.load.wait_for("answers from nodes", tier="vm")
    service.assert_well(replicas=3, ordered=6)
