import json
from pathlib import Path

import pytest

from tests.sandbox import pods
from tools.sandbox.cloud import Cloud
from tools.sandbox.images import expand


def container_status(cloud, name):
    return (pods.find(cloud, name) or {}).get("status", {}).get("containerStatuses", [{}])[0]


@pytest.mark.parametrize(
    ("text", "expanded"),
    [("$(A):$(A)", "1:1"), ("$(B)", "$(B)"), ("$$(A)", "$(A)"), ("$A", "$A"), ("$(A", "$(A")],
)
def test_variables_expand_as_in_kubernetes(text, expanded):
    assert expand(text, {"A": "1"}) == expanded


def test_a_pod_gets_its_own_address_fields_and_service_account(cloud):
    cloud.plane.kubectl("create", "serviceaccount", "robot")
    env = [
        pods.POD_IP,
        {"name": "TEAM", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['team']"}}},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "WHERE", "value": "$(TEAM) on $(NODE)"},
    ]
    container = {"env": env, "args": ["$(POD_IP)", "$(WHERE)"]}
    pods.create(cloud, "aware", container, labels={"team": "blue"}, serviceAccountName="robot")

    seen = pods.call(pods.url_when_ready(cloud, "aware"))

    assert seen["args"] == [pods.find(cloud, "aware")["status"]["podIP"], "blue on system"]
    as_pod = f"--kubeconfig={seen['env']['KUBECONFIG']}"
    assert "system:serviceaccount:default:robot" in cloud.plane.kubectl(as_pod, "auth", "whoami").stdout
    assert "Forbidden" in cloud.plane.kubectl(as_pod, "get", "pods", check=False).stderr


def test_services_are_linked_unless_the_pod_says_not(cloud):
    cloud.plane.kubectl("create", "service", "clusterip", "vllm", "--tcp=80")
    cloud.wait_for(
        "the Service", lambda: any(s["metadata"]["name"] == "vllm" for s in cloud.services.items())
    )
    pods.create(cloud, "linked")
    pods.create(cloud, "unlinked", enableServiceLinks=False)

    assert pods.call(pods.url_when_ready(cloud, "linked"))["env"]["VLLM_PORT"].startswith("tcp://")
    assert "VLLM_PORT" not in pods.call(pods.url_when_ready(cloud, "unlinked"))["env"]


@pytest.mark.parametrize(
    ("name", "container", "reason"),
    [
        ("unknown-image", {"image": "absent"}, "ErrImagePull"),
        ("own-command", {"command": ["true"]}, "CreateContainerConfigError"),
        ("exec-probe", {"livenessProbe": {"exec": {"command": ["true"]}}}, "CreateContainerConfigError"),
        ("crashes", {"args": []}, "CrashLoopBackOff"),
    ],
)
def test_a_pod_that_cannot_run_says_why_and_can_be_deleted(cloud, name, container, reason):
    pods.create(cloud, name, container)
    cloud.wait_for(
        reason,
        lambda: container_status(cloud, name).get("state", {}).get("waiting", {}).get("reason") == reason,
    )
    cloud.plane.kubectl("delete", "pod", name, "--timeout=60s")


def test_a_failed_liveness_probe_restarts_the_container(cloud):
    startup = {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "failureThreshold": 60}
    pods.create(
        cloud, "sickly", {"startupProbe": startup, "livenessProbe": pods.HEALTH | {"failureThreshold": 1}}
    )
    url = pods.url_when_ready(cloud, "sickly")

    pods.call(f"{url}/sicken")

    cloud.wait_for("a restart", lambda: container_status(cloud, "sickly")["restartCount"] == 1)
    pods.call(f"{pods.url_when_ready(cloud, 'sickly')}/health")


@pytest.mark.parametrize(
    ("name", "flags", "grace", "code"), [("polite", [], 60, 0), ("deaf", ["--deaf"], 2, 137)]
)
def test_deletion_sends_sigterm_and_kills_after_the_grace_period(cloud, name, flags, grace, code):
    pods.create(cloud, name, {"args": ["$(POD_IP)", *flags]}, terminationGracePeriodSeconds=grace)
    pods.url_when_ready(cloud, name)

    cloud.plane.kubectl("delete", "pod", name, "--timeout=60s")

    assert [entry.detail["code"] for entry in pods.story(cloud, name, "ContainerExited")] == [code]


def test_a_service_reaches_only_ready_pods_and_a_leaving_pod_serves_through_its_pre_stop_sleep(cloud):
    sleep = {"lifecycle": {"preStop": {"sleep": {"seconds": 600}}}}
    for name in ("steady", "leaving", "unready"):
        pods.create(cloud, name, sleep, labels={"app": "web"}, terminationGracePeriodSeconds=600)
    spec = {"selector": {"app": "web"}, "ports": [{"port": 8000, "targetPort": "http"}]}
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec}
    created = cloud.plane.kubectl("create", "-f-", "-ojsonpath={.spec.clusterIP}", stdin=json.dumps(service))
    urls = {name: pods.url_when_ready(cloud, name) for name in ("steady", "leaving", "unready")}

    def answering():
        return {pods.call(f"http://{created.stdout}:8000")["env"]["HOSTNAME"] for _ in range(60)}

    assert answering() == urls.keys()

    pods.call(f"{urls['unready']}/sicken")
    cloud.plane.kubectl("delete", "pod", "leaving", "--wait=false")
    cloud.wait_for("two pods to drop out", lambda: len(cloud.serving_pods({"app": "web"})) == 1)

    assert answering() == {"steady"}
    assert pods.call(urls["leaving"])["env"]["HOSTNAME"] == "leaving"


def test_leaving_the_cloud_ends_its_pods(control_plane):
    with Cloud(control_plane, {"echo": ["sleep", "600"]}) as cloud:
        pods.create(cloud, "sleeper", {"args": [], "readinessProbe": None})
        (started,) = cloud.wait_for("the pod", lambda: pods.story(cloud, "sleeper", "ContainerStarted"))
        process = Path(f"/proc/{started.detail['pid']}")
        assert process.exists()
    assert not process.exists()
