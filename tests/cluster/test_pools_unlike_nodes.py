"""`spillway pools suggest` on the real API server, for nodes that their instance type does not describe."""

import json

import pytest
import yaml

from tests.cli.support import ROOT, run
from tests.cluster.test_pools_suggest import TYPE, node

HOST = "kubernetes.io/hostname"


@pytest.fixture(scope="module")
def plane(control_plane):
    control_plane.kubectl("create", "-f", ROOT / "crds")
    control_plane.kubectl("wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")
    return control_plane


@pytest.fixture
def suggest(plane):
    def suggest(nodes, *prices):
        plane.kubectl("create", "-f-", stdin="".join(map(json.dumps, nodes)))
        done = run(
            "pools", "suggest", "--kubeconfig", plane.kubeconfig, *(f"--price={each}" for each in prices)
        )
        plane.kubectl("apply", "--dry-run=server", "-f-", stdin=done.stdout)
        pools = {pool["metadata"]["name"]: pool["spec"]["nodes"] for pool in yaml.safe_load_all(done.stdout)}
        return pools, done

    yield suggest
    plane.kubectl("delete", "nodes", "--all")


def test_sizes_that_no_label_tells_apart_are_a_pool_for_each_node(suggest):
    nodes = [
        node("a", {TYPE: "Flex", "topology.kubernetes.io/zone": "1", "serial": "1"}, cpu="4", memory="16Gi"),
        node("b", {TYPE: "Flex", "topology.kubernetes.io/zone": "2", "serial": "2"}, cpu="4", memory="64Gi"),
    ]
    pools, done = suggest(nodes, "Flex=0.2")
    fixed = {"pricePerHour": 0.2, "scaling": "Fixed", "max": 1}
    assert pools == {
        "a": {"selector": {HOST: "a"}, "allocatable": {"cpu": "4", "memory": "16Gi"}} | fixed,
        "b": {"selector": {HOST: "b"}, "allocatable": {"cpu": "4", "memory": "64Gi"}} | fixed,
    }
    assert "differ in size" in done.stdout
    assert "The 2 pools of flex got one price" in done.stderr


def test_a_label_that_goes_with_the_size_joins_the_selector(suggest):
    nodes = [
        node(f"{team}-{i}", {TYPE: "Flex", "name": team}, cpu=cpu, memory=f"{16000 + i}Mi")
        for team, cpu in (("web", "2"), ("ml", "12"))
        for i in range(2)
    ]
    pools, done = suggest(nodes, "flex-ml=0.6", "flex=0.1")
    assert pools["flex-ml"] == {
        "selector": {TYPE: "Flex", "name": "ml"},
        "allocatable": {"cpu": "12", "memory": "16000Mi"},
        "pricePerHour": 0.6,
    }
    assert (len(pools), pools["flex-web"]["pricePerHour"], done.stderr) == (2, 0.1, "")


def test_devices_tell_nodes_apart(suggest):
    def with_gpus(name, count, product):
        return node(
            name, {TYPE: "n1-standard-8", "nvidia.com/gpu.product": product}, **{"nvidia.com/gpu": count}
        )

    nodes = [with_gpus("a", "1", "T4"), with_gpus("b", "1", "V100"), with_gpus("c", "2", "T4")]
    pools, _ = suggest([*nodes, node("d", {TYPE: "n1-standard-8"})], "n1-standard-8=1")
    gpus = {name: pool["allocatable"].get("nvidia.com/gpu") for name, pool in pools.items()}
    assert gpus == {"a": "1", "b": "1", "c": "2", "d": None}


@pytest.mark.parametrize(("name", "provider"), [("k3s", ""), ("homemade", "homemade://shelf")])
def test_a_distributions_name_is_no_machine_type(suggest, name, provider):
    shelf = node("shelf", {TYPE: name})
    shelf["spec"]["providerID"] = provider
    pools, _ = suggest([shelf], f"{name}=0.05")
    assert [pools["shelf"][key] for key in ("selector", "scaling", "max")] == [{HOST: "shelf"}, "Fixed", 1]


def test_disk_and_huge_pages_are_the_least_that_a_node_has(suggest):
    def with_disk(name, disk, huge):
        more = {"ephemeral-storage": disk, "hugepages-2Mi": "512Mi", "hugepages-1Gi": huge}
        return node(name, {TYPE: "m7"}, cpu="2", memory="8Gi", **more)

    pools, _ = suggest([with_disk("a", "18242267924", "2Gi"), with_disk("b", "80Gi", "0")], "m7=1")
    assert pools["m7"]["allocatable"] == {
        "cpu": "2",
        "memory": "8Gi",
        "ephemeral-storage": "17397Mi",
        "hugepages-2Mi": "512Mi",
    }


def test_a_gpu_cut_into_slices_is_unlike_a_whole_one_in_its_group(suggest):
    group = {TYPE: "a100", "eks.amazonaws.com/nodegroup": "gpus"}
    sliced = node("sliced", group, **{"nvidia.com/gpu": "0", "nvidia.com/mig-1g.5gb": "7"})
    pools, _ = suggest([sliced, node("whole", group, **{"nvidia.com/gpu": "1"})], "a100=3")
    devices = {name: [key for key in pool["allocatable"] if "/" in key] for name, pool in pools.items()}
    assert devices == {"sliced": ["nvidia.com/mig-1g.5gb"], "whole": ["nvidia.com/gpu"]}


def test_each_pool_tolerates_its_own_nodes(suggest):
    taints = {
        key: {"key": f"node-role.kubernetes.io/{key}", "effect": "NoSchedule"} for key in ("gpu", "worker")
    }
    pools, _ = suggest([node(key, {TYPE: "m7"}, [taint]) for key, taint in taints.items()], "m7=1")
    assert {name: pool["tolerations"] for name, pool in pools.items()} == {k: [t] for k, t in taints.items()}


def test_groups_of_one_type_are_named_and_described_by_their_labels(suggest):
    gke = "cloud.google.com/gke-"
    sharing = {f"{gke}gpu-sharing-strategy": "time-sharing", f"{gke}max-shared-clients-per-gpu": "3"}
    nodes = [
        node("a", {TYPE: "n1", f"{gke}nodepool": "web"}),
        node("b", {TYPE: "n1", f"{gke}nodepool": "t4"} | sharing, **{"nvidia.com/gpu": "3"}),
        node("c", {TYPE: "n1", "node.kubernetes.io/lifecycle": "spot"}),
    ]
    pools, _ = suggest(nodes, "n1=1", "n1-spot=0.3")
    assert {name: (pool.get("timeSlices"), pool.get("spot")) for name, pool in pools.items()} == {
        "n1-web": (None, None),
        "n1-t4": (3, None),
        "n1-spot": (None, True),
    }
