"""Shared gateways, and services that scale to zero."""

import json
import urllib.request

from tools.sandbox.gateways import get
from tools.sandbox.objects import has_labels, is_serving

SHARED = {"spillway.dev/service": "shared.spillway-models"}


def shared_pods(service):
    pods = service.cloud.pods.items()
    return [pod for pod in pods if has_labels(pod, SHARED) and pod["metadata"]["namespace"] == service.name]


def test_a_service_moves_to_shared_gateways_and_back_with_no_failed_request(service):
    service.start()
    namespace = f"/api/v1/namespaces/{service.name}"

    service.cluster.patch(namespace, {"metadata": {"labels": {"spillway.dev/gateways": "shared"}}})

    service.wait_for("its own gateways to go", lambda: not service.pods("gateway"))
    addresses = [pod["status"]["podIP"] for pod in shared_pods(service) if is_serving(pod)]
    assert addresses
    for address in addresses:
        by_model = service.add_load(lambda address=address: service.url(address), 2)
        by_model.wait_for("answers by the model's name")
        by_model.stop()
        assert by_model.failures() == []
        assert f'service="{service.name}"' in get(f"http://{address}:9090/metrics")
    with urllib.request.urlopen(f"http://{addresses[0]}:8080/v2/repository/index", b"") as index:
        assert [model["name"] for model in json.load(index)] == [service.name]

    service.spec["gateway"] = {"shared": False}
    service.apply()

    service.wait_for("the shared gateways to go", lambda: not shared_pods(service))
    service.assert_well(replicas=2, ordered=2)


def test_a_service_with_a_cloud_identity_of_its_own_does_not_share(service):
    service.spec["gateway"] = {"shared": True}
    service.add_endpoint(provider="AwsLambda", auth={"region": "us-east-1"})
    # An endpoint of another revision is never called, so nothing looks for credentials.
    service.spec["variants"][0]["endpoints"][0]["revision"] = "other"
    service.start()

    assert "cloud identity" in service.object()["status"]["gateway"]["message"]
    assert shared_pods(service) == []


def test_an_idle_replica_goes_and_the_next_request_waits_for_another(service):
    service.spec["limits"] = {"minReplicas": 0, "idleTimeout": "10s"}
    service.apply()
    service.wait_for_reason("Ready", "Idle")

    for tag in ("first", "second"):
        service.wait_for("no node", lambda: not service.machines())
        assert service.ask(tag).result().right
    service.wait_for_reason("Ready", "Idle")
