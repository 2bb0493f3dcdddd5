import pytest

from tests.pools.pool import PRICE, node_of
from tools.sandbox.autoscaler import Autoscaler

ONE_CORE = {"cpu": "1"}


def test_two_services_share_a_node_and_its_bill(pool):
    machines = pool.declare_on_machines()
    counts = {f"{pool.name}-small": 1, f"{pool.name}-large": 3}

    for service, count in counts.items():
        pool.serve(count, {"cpu": "500m"}, service)

    assert (
        len({node_of(pod) for service, count in counts.items() for pod in pool.settle(count, service)}) == 1
    )
    assert (len(machines()), pool.removals()) == (1, [])
    pool.wait_for(
        "the bill to be shared",
        lambda: (
            [pool.service(service)["status"]["plan"]["nodeCostPerHour"] for service in counts]
            == pytest.approx([PRICE / 4, 3 * PRICE / 4])
        ),
    )


def test_real_nodes_overrule_the_declared_allocatable(pool):
    machines = pool.declare_on_machines(allocatable={"cpu": "4"})

    pool.serve(4, ONE_CORE)

    pool.settle(4)
    assert len(machines()) == 2
    assert pool.object()["status"]["allocatable"] == {"cpu": "2"}
    pool.wait_for(
        "the plan to cost two nodes",
        lambda: pool.service()["status"]["plan"]["nodeCostPerHour"] == pytest.approx(2 * PRICE),
    )


def test_under_an_autoscaler_two_half_empty_nodes_become_one_and_the_replacement_comes_first(pool):
    group = pool.cloud.add_machines(pool.kind)
    pool.cloud.keep_doing(
        Autoscaler(group, pool.cloud.api, pool.cloud.pods, max_nodes=4).reconcile, interval=1
    )
    pool.declare()
    stranger = pool.add_stranger("stranger", pool.kind.labels, cpu="1")
    pool.serve(1, ONE_CORE)
    pool.settle(1)
    pool.serve(2, ONE_CORE)
    before = pool.settle(2)
    assert len({node_of(pod) for pod in before}) == 2
    for pod in before:
        assert pod["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] == "true"
        assert pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"

    pool.cloud.plane.kubectl("delete", "pod", stranger)

    pool.wait_for("a node to go", lambda: len(group.machines()) == 1)
    (old,) = (pod for pod in before if node_of(pod) not in group.machines())
    uids = {pod["metadata"]["uid"] for pod in before}
    (new,) = (pod for pod in pool.settle(2) if pod["metadata"]["uid"] not in uids)
    pool.assert_replaced_before_stopping(old, new)
