"""What someone who may write in one namespace cannot get from Spillway. docs/security.md is the model."""

import asyncio
import json
import random
from contextlib import closing, suppress

import pytest

from tests.faults.service import NODE, NODE_PRICE, POOLS, SPILLWAY
from tools.sandbox.api import ApiError


def test_a_pool_serves_only_the_namespaces_that_it_selects(service):
    cluster = service.cluster
    cluster.patch(
        f"{POOLS}/{service.name}", {"spec": {"namespaceSelector": {"matchLabels": {"paid": "yes"}}}}
    )
    service.spec["profiling"] = {"samples": {"configMap": "none"}}
    service.apply()
    # With the labels of a replica that is being profiled, which no plan lists.
    labels = {"service": service.name, "pool": service.name, "group": "trial-forged"}
    labels = {f"spillway.dev/{key}": value for key, value in labels.items()}
    pod = service.variant("forged")["template"] | {"metadata": {"labels": labels}}
    pod["spec"]["nodeSelector"] = cluster.get(f"{POOLS}/{service.name}")["spec"]["nodes"]["selector"]
    forged = service.path_of("deployments", "forged", "apis/apps/v1")
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    cluster.put(forged, "apps/v1", "Deployment", metadata={"name": "forged", "labels": labels}, spec=spec)

    refusal = service.wait_for_reason("Ready", "PoolClosed")

    assert f"does not admit namespace {service.name}" in refusal["message"]
    service.wait_for("the gateways", lambda: len(service.serving("gateway")) == 2)
    assert service.journal("NodeOrdered") == []
    assert service.pods("replica") == {}

    cluster.delete(forged)
    del service.spec["profiling"]
    cluster.patch(f"/api/v1/namespaces/{service.name}", {"metadata": {"labels": {"paid": "yes"}}})
    service.start()
    service.assert_well(replicas=2, ordered=2)


def test_no_node_is_bought_for_pods_that_a_quota_refuses(service):
    quota = service.path_of("resourcequotas", group="api/v1")
    service.cluster.put(quota, "v1", "ResourceQuota", spec={"hard": {"pods": "3"}})
    service.limit(1)
    service.start()

    service.scale(8)

    assert "exceeded quota" in service.wait_for_reason("RolledOut", "PodsRefused")["message"]
    service.keep_serving(5)
    assert len(service.journal("NodeOrdered")) == 1
    assert service.plan()["summary"] == "2 x first"
    service.scale(1)
    service.assert_well(replicas=1, ordered=1)


def test_a_large_pod_with_a_replicas_labels_buys_no_node_for_the_small_ones(service):
    service.add_profile("first", service.name, resources={"cpu": "100m"}, startup="1s")
    service.limit(1)
    service.start()
    (replica,) = service.pods("replica").values()
    labels = {key: value for key, value in replica["metadata"]["labels"].items() if "spillway" in key}
    forged = service.path_of("pods", "zzz", "api/v1")
    spec = service.variant("forged")["template"]["spec"] | {"schedulerName": "none"}
    service.cluster.put(forged, "v1", "Pod", metadata={"name": "zzz", "labels": labels}, spec=spec)

    service.scale(4)

    service.wait_for("four replicas", lambda: len(service.serving("replica")) == 4)
    service.keep_serving(5)
    assert len(service.journal("NodeOrdered")) <= 2  # The second would be for the large pod itself.
    assert service.plan()["nodeCostPerHour"] == pytest.approx(NODE_PRICE)
    service.cluster.delete(forged)


def test_all_that_is_made_stays_in_the_namespace_and_may_only_read_there(service):
    elsewhere = {"metadata": {"namespace": "kube-system"}}
    service.spec["variants"][0]["template"] |= elsewhere
    service.spec["gateway"] = {"podTemplate": elsewhere | {"spec": {"serviceAccountName": "default"}}}
    service.start()

    def rights(namespace, account):
        flags = f"--namespace={namespace}", f"--as=system:serviceaccount:{service.name}:{account}"
        listed = service.cluster.plane.kubectl("auth", "can-i", "--list", "--no-headers", *flags)
        return {" ".join(line.split()) for line in listed.stdout.splitlines()}

    gateway = f"{service.name}-gateway"
    assert {pod["metadata"]["namespace"] for pod in service.pods().values()} == {service.name}
    assert {pod["spec"]["serviceAccountName"] for pod in service.pods("gateway").values()} == {gateway}
    assert rights("kube-system", gateway) == rights("kube-system", "default")
    assert rights(service.name, gateway) - rights(service.name, "default") == {
        "pods [] [] [list watch]",
        "inferenceservices.spillway.dev [] [] [list watch]",
    }


class Impostor:
    """A pod that has a gateway's labels, and answers the operator with what `reply` yields."""

    def __init__(self, service, reply, **spec):
        self.paths = []
        self._service = service
        self._reply = reply
        self._pod = service.path_of("pods", "impostor", "api/v1")
        address = f"127.250.{random.randrange(256)}.{random.randrange(1, 255)}"
        self._server = service.cloud.call(asyncio.start_server(self._answer, address, 9090))
        labels = {"spillway.dev/service": service.name, "spillway.dev/role": "gateway"}
        # No scheduler takes it, and no Service finds a port on it.
        spec |= {"schedulerName": "none", "containers": [{"name": "impostor", "image": "none"}]}
        service.cluster.put(
            self._pod, "v1", "Pod", metadata={"name": "impostor", "labels": labels}, spec=spec
        )
        status = {"podIP": address, "conditions": [{"type": "Ready", "status": "True"}]}
        service.cluster.patch(f"{self._pod}/status", {"status": status})

    def close(self):
        self._service.cluster.delete(self._pod)
        self._server.get_loop().call_soon_threadsafe(self._server.close)

    async def _answer(self, reader, writer):
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            self.paths.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode().partition("?")[0])
            for piece in self._reply():
                writer.write(piece)
                await writer.drain()
                await asyncio.sleep(0.1)


def whole(body, head=b"HTTP/1.1 200 OK"):
    return lambda: [b"%s\r\nContent-Length: %d\r\n\r\n%s" % (head, len(body), body)]


REPLIES = {
    "redirect": whole(b"", b"HTTP/1.1 302 Found\r\nLocation: /elsewhere"),
    "deep": whole(b"[" * 40_000 + b"]" * 40_000),
    "huge": whole(b"0" * (8 << 20), b"HTTP/1.1 500 Oops"),
    "absurd": whole(json.dumps({"firstSecond": 1, "seconds": [[1e308] * 5]}).encode()),
    "trickling": lambda: [b"HTTP/1.1 200 OK\r\nX: "] + [b"x"] * 3000,
}


def test_a_false_gateway_only_holds_its_own_service(service):
    service.limit(1)
    service.spec["gateway"] = {"replicas": 1}
    service.apply()
    service.settle(replicas=1)

    for reply in REPLIES.values():
        service.wait_for_reason("MeetingSLO", "InTime")
        with closing(Impostor(service, reply)) as impostor:
            service.wait_for_reason("MeetingSLO", "NoStatistics")
            service.wait_for("another pass", lambda seen=impostor.paths: len(seen) >= 2)
            assert set(impostor.paths) == {"/stats"}

    # Its address is the node's, where anything may be listening.
    with closing(Impostor(service, REPLIES["redirect"], hostNetwork=True)) as impostor:
        service.scale(2)
        service.settle(replicas=2)
        assert impostor.paths == []
    assert service.cluster.story(service.cluster.leader(), "ContainerExited") == []


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("affinity", nested(200), "is nested more than 64 deep"),
        ("volumes", [{}] * 100_000, "has more than 20000 values"),
        ("affinity", "anywhere", "has a field of the wrong type"),
    ],
    ids=["deep", "huge", "mistyped"],
)
def test_a_bad_object_is_refused_and_what_ran_goes_on(service, field, value, cause):
    service.start()
    pod = service.spec["variants"][0]["template"]["spec"]

    pod[field] = value
    service.apply()

    assert cause in service.wait_for_reason("Ready", "InvalidSpec")["message"]
    service.keep_serving(2)
    del pod[field]
    service.apply()
    service.assert_well(replicas=2, ordered=2)


def test_a_huge_profile_is_refused(service):
    service.start()
    shape = {"resources": NODE, "batches": [{"size": 1, "p50": "1s", "p99": "1s"}]}
    spec = {"service": service.name, "variant": "first", "pool": service.name, "shapes": [shape] * 5000}

    with pytest.raises(ApiError, match=r"spec\.shapes: Too many"):
        service.cluster.put(service.path_of("modelprofiles", "huge"), SPILLWAY, "ModelProfile", spec=spec)
