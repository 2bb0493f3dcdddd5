"""What a new user does by the docs, and what a cluster then does to their service."""

import json
import os
import pty
import re
import urllib.error
import urllib.request
from contextlib import suppress

import pytest

from tests.faults.model import tensor
from tests.node.conftest import NODES, blocks_of
from tests.sandbox.pods import DIRECT
from tools.sandbox.objects import condition

SUGGEST, SERVE, PROFILE = blocks_of("getting-started.md", "sh")


def request(text):
    return json.dumps({"inputs": [tensor([text])]})


def status_with(url, key):
    try:
        return DIRECT.open(urllib.request.Request(url, request("a").encode(), {"X-Api-Key": key})).status
    except urllib.error.HTTPError as error:
        return error.code


def nodes_of(pods):
    return {pod["spec"]["nodeName"] for pod in pods.values()}


def test_the_chart_installs(user):
    # The commands before it make the package and push its image, which the nodes have.
    (install,) = re.findall(r"helm install.*", blocks_of("install.md", "sh")[0], re.DOTALL)
    user.run(install)
    user.run("kubectl -n spillway-system rollout status deployment/spillway-operator --timeout=8m")


def test_a_pool_is_suggested(user):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"0.085\n")
    assert "c6i-large" in user.run(SUGGEST, stdin=terminal)
    # The cluster has no autoscaler.
    user.run(
        """kubectl patch capacitypool c6i-large --type=merge -p '{"spec": {"nodes": {"scaling": "Fixed"}}}'"""
    )


def test_the_sample_service_answers(user):
    (user.folder / "embed.yaml").write_text(blocks_of("getting-started.md", "yaml")[0])
    (user.folder / "request.json").write_text(request("first"))
    # A person sees that the port is forwarded before they go on.
    script = SERVE.replace("&\n", "&\ntrap 'kill $!' EXIT\nsleep 10\n")
    answer = user.run(script)
    assert "HTTP/1.1 200" in answer
    assert '"first"' in answer
    # An emulated node stalls for longer than the sample's objective, and replicas would be added for that.
    user.edit({"slo": {"latency": "5s"}, "limits": {"maxReplicas": 1}})


def test_default_profiling_passes_over_trials_that_have_no_room(user):
    (user.folder / "samples.jsonl").write_text("".join(f"{request(f'text {n}')}\n" for n in range(40)))
    with user.loading():
        user.run(PROFILE)
        user.settle(1)
    (profile,) = user.get("modelprofiles")["items"]
    assert profile["spec"]["shapes"][0]["batches"][-1]["size"] > 1
    events = user.get("events")["items"]
    starts = [
        e["count"]
        for e in events
        if re.search(r"set embed-original-(?!trial).* from 0 to 1", e.get("message", ""))
    ]
    assert starts == [1, 1]  # One group before the profile and one after it, and neither started twice.
    assert not [
        e
        for e in events
        if re.search(r"averaged ([\d.]*[1-9]) rows/s, of which \1 would", e.get("message", ""))
    ]


def test_a_rollout_with_the_default_probe_and_an_arbitrary_user(user):
    """The server answers 400 while it loads. OpenShift runs a pod as a user unknown to its image."""
    (variant,) = user.get("sws/embed")["spec"]["variants"]
    del variant["template"]["spec"]["containers"][0]["readinessProbe"]
    variant["template"]["spec"]["containers"][0]["resources"] = {
        "requests": {"cpu": "1", "memory": "256Mi", "ephemeral-storage": "100Mi"},
        "limits": {"memory": "256Mi"},
    }
    stranger = {"spec": {"securityContext": {"runAsUser": 1000650000, "runAsGroup": 0}}}
    old = user.pods("replica") | user.pods("gateway")
    with user.loading():
        user.edit({"variants": [variant], "gateway": {"podTemplate": stranger}, "profiling": None})
        user.settle(1, without=old)
    assert condition(user.get("sws/embed"), "RolledOut")["reason"] == "Complete"


def test_a_drain_waits_for_the_only_replicas_replacement(user):
    (node,) = nodes_of(user.settle(1))
    with user.loading():
        user.run(f"kubectl drain {node} --timeout=8m")
        assert nodes_of(user.settle(1)) == set(NODES) - {node}
    user.run(f"kubectl uncordon {node}")


def test_an_eviction_takes_one_replica_at_a_time(user):
    user.edit({"limits": {"minReplicas": 2, "maxReplicas": 2}})
    first, second = user.settle(2)

    def evict(pod):
        eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})
        path = f"/api/v1/namespaces/default/pods/{pod}/eviction"
        return user.plane.kubectl("create", "--raw", path, "-f-", stdin=eviction, check=False)

    with user.loading():
        assert evict(first).returncode == 0
        assert "disruption budget" in evict(second).stderr
        assert second in user.settle(2, without=[first])


@pytest.mark.parametrize("role", ["replica", "gateway"])
def test_a_stream_outlasts_its_pods_deletion(user, role):
    user.settle(2)
    name, gateway = user.pods("gateway").popitem()
    with user.loading():
        stream = DIRECT.open(f"http://{gateway['status']['podIP']}:8080/count", b"20")
        pod = name if role == "gateway" else stream.headers["Served-By"]
        user.plane.kubectl("delete", "pod", pod, "--wait=false")
        assert stream.read().decode() == "".join(f"data: {n}\n\n" for n in range(1, 21))
        user.settle(2, without=[pod])


def test_a_replica_that_is_killed_for_memory_fails_no_request(user):
    _, victim = user.settle(2).popitem()
    with user.loading():
        with suppress(OSError):
            DIRECT.open(f"http://{victim['status']['podIP']}:8080/exhaust", b"now")
        user.wait_for(
            "the kill to be reported",
            lambda: user.get("events", "--field-selector=reason=OutOfMemory")["items"],
        )
        user.settle(2)


def test_a_rotated_secret(user):
    def set_keys(*keys):
        literals = " ".join(f"--from-literal={key}={key}" for key in keys)
        user.run(f"kubectl create secret generic keys {literals} --dry-run=client -oyaml | kubectl apply -f-")

    def wait_for(key, status):
        urls = [f"http://{pod['status']['podIP']}:8080/v2/models/embed/infer" for pod in gateways.values()]
        user.wait_for(f"{status} for {key}", lambda: all(status_with(url, key) == status for url in urls))

    set_keys("old")
    with user.loading(**{"X-Api-Key": "old"}):
        before = user.pods("gateway")
        user.edit({"gateway": {"apiKeys": {"secretName": "keys"}}})
        user.settle(2, without=before)
        gateways = user.pods("gateway")
        wait_for("new", 401)
        set_keys("old", "new")
        wait_for("new", 200)
    with user.loading(**{"X-Api-Key": "new"}):
        set_keys("new")
        wait_for("old", 401)
    assert user.pods("gateway").keys() == gateways.keys()


def test_the_documented_removal_leaves_no_pod(user):
    (removal,) = (block for block in blocks_of("operations.md", "sh") if "helm uninstall" in block)
    user.run(removal)
    user.wait_for("all pods to go", lambda: not user.get("pods", "--all-namespaces")["items"])
