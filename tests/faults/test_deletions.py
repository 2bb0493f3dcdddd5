"""Objects that are edited or deleted by hand while in use."""

import pytest

from tests.faults.proxy import Watch
from tests.faults.service import NODE_PRICE, POOLS
from tools.sandbox.objects import condition

GROUPS = {
    "deployments": "apis/apps/v1",
    "services": "api/v1",
    "serviceaccounts": "api/v1",
    "rolebindings": "apis/rbac.authorization.k8s.io/v1",
    "poddisruptionbudgets": "apis/policy/v1",
}


def child(service, plural, suffix="-gateway"):
    return service.path_of(plural, service.name + suffix, GROUPS[plural])


def replica_deployment(service):
    (group,) = service.plan()["groups"]
    return child(service, "deployments", f"-first-{group['name']}")


def delete_until_made_again(service, path):
    old = service.cluster.get(path)["metadata"]["uid"]
    service.cluster.delete(path)
    service.wait_for(
        f"a new {path}", lambda: service.cluster.get(path).get("metadata", {}).get("uid", old) != old
    )


def start_with_short_grace(service):
    """New replicas need the room of the old ones, and requests must not wait their longest for that."""
    service.spec["variants"][0]["template"]["spec"]["terminationGracePeriodSeconds"] = 6
    service.start()


def edit_until_undone(service, path, changes):
    def editable():
        found = service.cluster.get(path)
        return found.get("spec"), found.get("subjects")

    before = editable()
    service.cluster.patch(path, changes)
    service.wait_for(f"{changes} to be undone", lambda: editable() == before)


def delete_until_gone(service, pool):
    """The service goes on serving, and says that its spec names a pool that is not there."""
    service.cluster.delete(f"{POOLS}/{pool}")
    service.wait_for("the pool to go", lambda: not service.cluster.get(f"{POOLS}/{pool}"))
    assert pool in service.wait_for_reason("Ready", "PoolMissing")["message"]


def test_edits_of_children_are_undone(service):
    start_with_short_grace(service)
    replicas = replica_deployment(service)
    broken = {"template": {"spec": {"containers": [service.server | {"image": "missing"}]}}}

    for path, changes in [
        (replicas, {"spec": {"replicas": 0}}),
        (replicas, {"spec": {"replicas": 6}}),
        (replicas, {"spec": broken}),
        (child(service, "deployments"), {"spec": {"replicas": 1}}),
        (child(service, "rolebindings"), {"subjects": []}),
        (child(service, "poddisruptionbudgets"), {"spec": {"maxUnavailable": 2}}),
    ]:
        edit_until_undone(service, path, changes)
        service.settle(replicas=2)

    service.wait_for("two gateways", lambda: len(service.pods("gateway")) == 2)
    service.assert_well(replicas=2, ordered=4)


def test_a_plan_that_is_overwritten_is_put_back(service):
    """It has no traffic at first, so that nothing else makes the operator write its status."""
    service.apply()
    service.settle(replicas=2)
    service.wait_for("statistics", lambda: service.holds("MeetingSLO"))
    (group,) = service.plan()["groups"]

    service.cluster.patch(
        f"{service.path}/status", {"status": {"plan": {"groups": [group | {"replicas": 3}]}}}
    )

    service.wait_for(
        "the plan",
        lambda: service.cluster.get(service.path)["status"]["plan"]["groups"] == [group],
    )
    service.start()
    service.assert_well(replicas=2, ordered=3)


def test_deleted_replicas_come_back_on_the_same_nodes(service):
    start_with_short_grace(service)
    old = service.pods("replica").keys()

    delete_until_made_again(service, replica_deployment(service))

    service.wait_for("the old replicas to go", lambda: not old & service.pods().keys())
    service.assert_well(replicas=2, ordered=2)


@pytest.mark.parametrize("plural", ["serviceaccounts", "rolebindings", "poddisruptionbudgets"])
def test_gateways_follow_a_rollout_after_the_deletion_of_their(service, plural):
    service.start()

    delete_until_made_again(service, child(service, plural))

    # The API server trusts a token for ten seconds, and checks a watch's only when it begins.
    service.keep_serving(11)
    service.cluster.proxy.disturb_watches(Watch.end, service.name)
    service.roll_out()
    service.assert_well(replicas=2, ordered=4)


@pytest.mark.parametrize(("plural", "suffix"), [("services", ""), ("deployments", "-gateway")])
def test_only_connections_fail_until_the_way_in_is_made_again(service, plural, suffix):
    service.start()

    delete_until_made_again(service, child(service, plural, suffix))

    service.wait_for(
        "two gateways", lambda: len(service.pods("gateway")) == len(service.serving("gateway")) == 2
    )
    service.keep_serving(10)
    service.restart_load(forgiving={0})
    service.assert_well(replicas=2, ordered=2)


def test_a_service_whose_profile_is_deleted_goes_on_without_merging(service):
    service.start()

    service.cluster.delete(service.path_of("modelprofiles", f"first-{service.name}"))

    service.wait_for("the news", lambda: condition(service.object(), "Profiled")["status"] == "False")
    assert [group["batchSize"] for group in service.plan()["groups"] if not group.get("retiring")] == [1]
    service.assert_well(replicas=2, ordered=4)


def test_a_service_leaves_a_deleted_pool_for_another_and_then_the_pool_goes(service):
    spare = f"{service.name}-spare"
    service.add_pool(spare, price=3 * NODE_PRICE)
    service.add_profile("first", spare)
    service.spec["variants"][0]["pools"].append(spare)
    service.start()
    old = set(service.machines())
    assert not any(machine.startswith(spare) for machine in old)

    delete_until_gone(service, service.name)

    service.wait_for("its nodes to go", lambda: not old & set(service.machines()))
    service.spec["variants"][0]["pools"] = [spare]
    service.apply()
    service.assert_well(replicas=2, ordered=4, price=3 * NODE_PRICE)


def test_a_service_leaves_a_deleted_pool_for_its_endpoint(service):
    service.limit(0, 1)
    service.add_endpoint()
    service.start()
    service.load.wait_for("answers from a node", tier="vm")

    delete_until_gone(service, service.name)

    service.wait_for("its node to go", lambda: not service.machines())
    service.load.wait_for("answers from the endpoint", tier="serverless")
    del service.spec["variants"][0]["pools"], service.spec["variants"][0]["template"]
    service.apply()
    service.assert_well(replicas=0, ordered=1)


def test_a_deleted_pool_stays_while_a_service_has_nowhere_else_to_run(service):
    service.start()
    pool, replicas = f"{POOLS}/{service.name}", service.serving("replica").keys()

    service.cluster.delete(pool)

    service.wait_for("InUse", lambda: condition(service.cluster.get(pool), "Ready").get("reason") == "InUse")
    service.keep_serving(10)
    service.restart_load()
    assert service.serving("replica").keys() == replicas
    service.close()
    service.wait_for("the pool to go", lambda: not service.cluster.get(pool))


def test_a_function_whose_pool_is_deleted_is_no_longer_kept_warm(service):
    service.add_endpoint()
    service.start()
    service.wait_for("warm-ups", lambda: service.bill.between(0, float("inf")).functions)

    delete_until_gone(service, f"{service.name}-functions")

    service.wait_for("the plan to drop it", lambda: not service.plan().get("endpoints"))
    assert service.watch_bill().functions == 0
    del service.spec["variants"][0]["endpoints"]
    service.apply()
    service.assert_well(replicas=2, ordered=2)


@pytest.mark.parametrize("what", ["service", "service-in-foreground", "namespace"])
def test_nothing_is_left_or_paid_for_if_this_is_deleted_while_scaling(service, what):
    service.add_endpoint()
    service.start()
    service.scale(5)
    service.wait_for("nodes to be ordered", lambda: len(service.machines()) > 2)
    namespace = f"/api/v1/namespaces/{service.name}"
    policy = {"propagationPolicy": "Foreground"} if what.endswith("foreground") else None

    service.cluster.delete(namespace if what == "namespace" else service.path, policy)

    service.wait_for("the pods to go", lambda: not service.pods())
    service.load.stop()
    assert {reply.status for reply in service.load.failures()} <= {0, 429, 502}
    if what == "namespace":
        service.wait_for("the namespace to go", lambda: not service.cluster.get(namespace))
