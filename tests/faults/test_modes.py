"""Adopting Spillway, holding it and questioning it, under load."""

import json
import subprocess

from tests.faults.service import NODE_PRICE
from tools.sandbox.objects import condition
from tools.sandbox.processes import SPILLWAY


def explain(service, *flags):
    command = [SPILLWAY, "explain", service.name, "-n", service.name, *flags]
    command += ["--kubeconfig", service.cluster.plane.kubeconfig]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def refresh(service):
    """An edit makes the operator write its figures, which otherwise wait for up to a minute."""
    service.annotate(f"after {service.object()['metadata']['generation']}")
    service.wait_for("the edit to be seen", lambda: service.holds("Ready"))


def test_hold_keeps_every_pod_whatever_is_edited(service):
    service.start()
    before = service.pods().keys()

    service.spec["mode"] = "Hold"
    service.limit(1)
    service.edit_template()

    service.wait_for_reason("RolledOut", "Held")
    service.keep_serving(12)
    assert service.pods().keys() == before
    assert len(service.machines()) == 2

    service.spec["mode"] = "Manage"
    service.apply()

    service.assert_well(replicas=1, ordered=3)
    assert not before & service.pods("replica").keys()


def test_recommend_serves_from_the_users_pods_and_manage_takes_over(service):
    cluster, labels = service.cluster, {"app": "theirs"}
    path = service.path_of("deployments", "theirs", "apis/apps/v1")
    pod = {"containers": [service.server | {"resources": {}}]}
    # Spillway's replicas get the same label, as they would from a copied template.
    service.spec["variants"][0]["template"]["metadata"] = {"labels": labels}
    service.spec |= {"mode": "Recommend", "recommend": {"targetRef": {"name": "theirs"}}}
    service.limit(1, 8)
    service.apply()
    service.wait_for_reason("Ready", "TargetMissing")
    template = {"metadata": {"labels": labels}, "spec": pod}
    cluster.put(
        path,
        "apps/v1",
        "Deployment",
        spec={"replicas": 3, "selector": {"matchLabels": labels}, "template": template},
    )

    service.start(burst=2)
    service.keep_serving(10)
    refresh(service)

    assert service.pods("replica") == {}
    assert service.journal("NodeOrdered") == []
    advice = json.loads(explain(service, "-o", "json"))["recommendation"]
    assert advice["summary"] == "1 x first"
    assert advice["targetCostPerHour"] == 3 * NODE_PRICE
    assert 0 < advice["cost"] < advice["targetCost"] / 2
    assert "It would have saved" in explain(service)

    service.spec["mode"] = "Manage"
    service.limit(1)
    service.apply()
    service.settle(replicas=1)
    assert [write for write in cluster.writes() if "/theirs" in write.path] == []
    cluster.delete(path)

    service.keep_serving(3)
    service.assert_well(replicas=1, ordered=1)
    assert "recommendation" not in service.object()["status"]


def test_explain_prices_the_rivals_and_a_lower_floor(service):
    service.add_pool(f"{service.name}-cheap", price=NODE_PRICE / 4)
    service.add_profile("lighter", f"{service.name}-cheap")
    lighter = service.variant("lighter", accuracy=70, pools=[f"{service.name}-cheap"])
    service.spec["variants"] = [service.variant("first", accuracy=80), lighter]
    service.limit(2, 3)
    service.start(burst=1)
    refresh(service)

    lines = [" ".join(line.split()) for line in explain(service).splitlines()]

    shape = f"first on {service.name} (cpu 2, batch 2)"
    assert f"2 x {shape} $0.720 Chosen." in lines
    assert f"3 x {shape} $1.08 It costs $0.36/h more." in lines
    assert f"accuracy: {{floor: 70}} $0.540 2 x lighter on {service.name}-cheap (cpu 2, batch 2)" in lines
    service.assert_well(replicas=2, ordered=2)


def test_each_change_of_plan_is_one_event(service):
    service.start()
    for replicas in (3, 1):
        service.scale(replicas)
        service.settle(replicas)

    events = service.cluster.get(f"/apis/events.k8s.io/v1/namespaces/{service.name}/events")["items"]

    ours = [e for e in events if e["regarding"]["kind"] == "InferenceService" and e["type"] == "Normal"]
    ours.sort(key=lambda event: event["eventTime"])
    assert [(event["reason"], event["note"][:9]) for event in ours] == [
        ("Created", "2 x first"),
        ("Reconfigured", "3 x first"),
        ("Reconfigured", "1 x first"),
    ]
    assert condition(service.object(), "RolledOut")["status"] == "True"


def test_a_mesh_finds_the_replicas_by_a_headless_service_and_its_proxy_is_paid_for(service):
    """A runtime's overhead stands in for the proxy, since admission adds that to a pod too."""
    runtime = f"/apis/node.k8s.io/v1/runtimeclasses/{service.name}"
    overhead = {"podFixed": {"cpu": "500m"}}
    service.cluster.put(runtime, "node.k8s.io/v1", "RuntimeClass", handler="mesh", overhead=overhead)
    service.spec["variants"][0]["template"]["spec"]["runtimeClassName"] = service.name
    service.add_profile("first", service.name, resources={"cpu": "1"}, startup="1s")

    service.start()

    headless = service.cluster.get(service.path_of("services", f"{service.name}-replicas", "api/v1"))["spec"]
    assert headless["clusterIP"] == "None"
    assert [(port["name"], port["port"]) for port in headless["ports"]] == [("tcp-8080", 8080)]
    assert {pod["metadata"]["name"] for pod in service.cloud.serving_pods(headless["selector"])} == set(
        service.pods("replica")
    )
    service.wait_for("two nodes in the plan", lambda: service.plan()["nodeCostPerHour"] == 2 * NODE_PRICE)
    service.assert_well(replicas=2, ordered=2)
