from tests.pools.pool import node_of, on
from tests.shared import shared
from tools.sandbox.machines import API_VERSION, DELETE_MARK, MACHINE_SPEC, MACHINES
from tools.sandbox.objects import condition

EMPTIED = {"marked": True, "pods": []}


def count_of(pool, target):
    return pool.get(target)["spec"]["replicas"]


def declare_fleet(pool):
    target = pool.put(
        "/apis/test.example/v1/namespaces/default/fleets", "Fleet", pool.name, spec={"replicas": 0}
    )
    pool.declare_on("test.example/v1", "Fleet")
    return target


def test_a_machine_deployment_gives_up_a_node_only_once_strangers_have_left_it(pool):
    machines = pool.declare_on_machines()
    pool.serve(3)
    nodes = [node_of(pod) for pod in pool.settle(3)]
    strangers = {node: pool.add_stranger(f"stranger{n}", on(node)) for n, node in enumerate(nodes[:2])}

    pool.serve(1)

    (kept,) = pool.settle(1)
    pool.wait_for("the unshared node to go", lambda: len(machines()) == 2)
    pool.assert_stays(lambda: set(machines()), strangers.keys())

    pool.cloud.plane.kubectl("delete", "pods", *strangers.values())

    pool.wait_for("the second node to go", lambda: machines() == [node_of(kept)])
    assert pool.removals() == [EMPTIED, EMPTIED]


def test_a_machine_pool_shrinks_only_while_no_node_of_it_has_a_stranger(pool):
    pools = f"/apis/{API_VERSION}/namespaces/default/machinepools"
    target = pool.put(pools, "MachinePool", pool.name, spec={"replicas": 0})
    pool.declare_on(API_VERSION, "MachinePool")
    pool.serve(2)
    pool.wait_for("two nodes to be ordered", lambda: count_of(pool, target) == 2)
    nodes = {f"{pool.name}-{number}" for number in (1, 2)}
    for node in nodes:
        metadata = {"name": node, "labels": {"cluster.x-k8s.io/pool-name": pool.name}}
        machine = pool.put(MACHINES, "Machine", node, metadata=metadata, spec=MACHINE_SPEC)
        pool.patch(f"{machine}/status", {"status": {"nodeRef": {"name": node}}})
    assert {pool.add_node(number) for number in (1, 2)} == nodes
    stranger = pool.add_stranger("stranger", on(node_of(pool.settle(2)[0])))

    pool.serve(1)

    (kept,) = pool.settle(1)
    pool.assert_stays(lambda: count_of(pool, target), 2)

    pool.cloud.plane.kubectl("delete", "pod", stranger)

    pool.wait_for("the count to fall", lambda: count_of(pool, target) == 1)
    marked = {
        n for n in nodes if DELETE_MARK in pool.get(f"{MACHINES}/{n}")["metadata"].get("annotations", {})
    }
    assert marked == nodes - {node_of(kept)}
    pool.assert_stays(lambda: count_of(pool, target), 1)


def declare_static_pool(pool, **nodes):
    shared("upstream/crds/karpenter.sh_nodepools.yaml")
    node_class = {"group": "test.example", "kind": "NodeClass", "name": "default"}
    spec = {"replicas": 0, "template": {"spec": {"nodeClassRef": node_class, "requirements": []}}}
    target = pool.put("/apis/karpenter.sh/v1/nodepools", "NodePool", pool.name, spec=spec)
    pool.declare_on("karpenter.sh/v1", "NodePool", namespace=None, **nodes)
    return target


def test_a_static_karpenter_pool_keeps_its_minimum_when_another_empty_node_goes(pool):
    target = declare_static_pool(pool, min=2)
    pool.wait_for("two nodes to be ordered", lambda: count_of(pool, target) == 2)
    nodes = {pool.add_node(number, labels={"karpenter.sh/nodepool": pool.name}) for number in (1, 2)}

    pool.declare_on("karpenter.sh/v1", "NodePool", namespace=None, min=1)

    def open_nodes():
        return [node for node in nodes if not pool.get(f"/api/v1/nodes/{node}")["spec"].get("unschedulable")]

    pool.wait_for("the count to fall", lambda: count_of(pool, target) == 1)
    (kept,) = open_nodes()
    nodes.remove(kept)
    pool.cloud.call(pool.cloud.nodes.remove(kept))
    pool.assert_stays(lambda: count_of(pool, target), 1)
    pool.wait_for("the other to be used again", open_nodes)


def test_a_static_karpenter_pool_shrinks_once_a_node_is_cordoned_and_empty(pool):
    target = declare_static_pool(pool)
    pool.serve(2)
    pool.wait_for("two nodes to be ordered", lambda: count_of(pool, target) == 2)
    nodes = {pool.add_node(number, labels={"karpenter.sh/nodepool": pool.name}) for number in (1, 2)}
    pool.settle(2)

    pool.serve(1)

    pool.wait_for("the count to fall", lambda: count_of(pool, target) == 1)
    (emptied,) = (node for node in nodes if not pool.pods_on(node))
    assert pool.get(f"/api/v1/nodes/{emptied}")["spec"]["unschedulable"]
    pool.cloud.call(pool.cloud.nodes.remove(emptied))
    pool.assert_stays(lambda: count_of(pool, target), 1)


def test_any_other_target_only_grows(pool):
    target = declare_fleet(pool)
    pool.serve(2)
    pool.wait_for("two nodes to be ordered", lambda: count_of(pool, target) == 2)
    for number in (1, 2):
        pool.add_node(number)
    pool.settle(2)

    pool.serve(1)

    pool.settle(1)
    pool.assert_stays(lambda: count_of(pool, target), 2)
    assert condition(pool.object(), "Ready")["status"] == "True"


def test_a_second_writer_of_the_count_is_reported(pool):
    target = declare_fleet(pool)
    pool.serve(1)

    for _ in range(2):
        pool.wait_for("a node to be ordered", lambda: count_of(pool, target) == 1)
        pool.patch(target, {"spec": {"replicas": 0}})

    contested = pool.wait_for_reason(pool.object, "Ready", "CountContested")
    assert contested["status"] == "False"
    assert f"Fleet {pool.name}" in contested["message"]


def test_a_spot_notice_replaces_the_nodes_replicas_and_then_the_node(pool):
    machines = pool.declare_on_machines()
    pool.serve(1)
    (old,) = pool.settle(1)

    pool.taint(node_of(old), "aws-node-termination-handler/spot-itn")

    pool.wait_for("the node to go", lambda: node_of(old) not in machines())
    (new,) = pool.settle(1)
    pool.assert_replaced_before_stopping(old, new)
    assert pool.removals() == [EMPTIED]


def test_a_deleted_pool_waits_for_a_stranger_to_leave(pool):
    machines = pool.declare_on_machines()
    kubectl = pool.cloud.plane.kubectl
    pool.serve(2)
    left, kept = (node_of(pod) for pod in pool.settle(2))
    leaving = pool.add_stranger("leaving", on(left))
    pool.add_stranger("staying", on(kept))

    kubectl("delete", f"sws/{pool.name}", f"capacitypool/{pool.name}", "--wait=false")
    pool.wait_for_reason(pool.object, "Ready", "Deleting")
    pool.wait_for("the replicas to go", lambda: not pool.replicas())
    pool.assert_stays(lambda: len(machines()), 2)
    kubectl("delete", "pod", leaving)
    pool.wait_for("its node to go", lambda: machines() == [kept])


def test_a_node_that_spillway_marked_and_then_failed_to_remove_is_emptied_and_goes(pool):
    machines = pool.declare_on_machines()
    pool.serve(1)
    marked = node_of(pool.settle(1)[0])

    pool.patch(f"{MACHINES}/{marked}", {"metadata": {"annotations": {DELETE_MARK: "spillway"}}})

    pool.wait_for("the marked node to go", lambda: marked not in machines())
    assert machines() == [node_of(pool.settle(1)[0])]
    assert pool.removals() == [EMPTIED]
