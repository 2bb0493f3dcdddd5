"""What the chart's operator, with only its own rights, makes of a service's auth and pod template."""

import json

import pytest
import yaml

from tests.cluster.conftest import CHART
from tools.sandbox.gateways import Stage
from tools.sandbox.processes import SPILLWAY, wait_for

RESOURCES = """
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: run}
spec: {serverless: {provider: CloudRun}}
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: model}
spec:
  slo: {latency: 60s}
  limits: {maxCostPerHour: 1}
  gateway:
    podTemplate:
      metadata:
        labels: {team: vision, spillway.dev/role: other}
      spec:
        tolerations: [{key: system, operator: Exists}]
        containers:
        - {name: proxy, image: proxy}
        - name: gateway
          env: [{name: AWS_REGION, value: eu-west-1}]
          resources: {requests: {memory: 1Gi}}
  variants:
  - name: only
    endpoints:
    - &endpoint
      name: first
      pool: run
      url: https://model.example
      auth: {header: {name: X-Key, secretKeyRef: {name: keys, key: model}}}
    - {<<: *endpoint, name: second}
"""


def get(plane, name):
    return json.loads(plane.kubectl("get", name, "--ignore-not-found", "-ojson").stdout or "{}")


@pytest.fixture(scope="module")
def plane(control_plane):
    """It has no nodes, so no gateway runs and no endpoint is called."""
    plane = control_plane
    plane.helm("install", "spillway", CHART, "--set=imagePullSecrets[0].name=registry")
    kubeconfig = plane.directory / "operator"
    plane.write_kubeconfig(kubeconfig, plane.kubectl("create", "token", "spillway-operator").stdout.strip())
    with Stage(plane) as stage:
        (container,) = get(plane, "deployment/spillway-operator")["spec"]["template"]["spec"]["containers"]
        address = stage.new_address()
        args = [arg.replace("$(POD_IP)", address) for arg in container["args"]]
        plane.kubectl("apply", "-f-", stdin=RESOURCES)
        stage.run("operator", [SPILLWAY, *args], KUBECONFIG=str(kubeconfig))
        yield plane


@pytest.fixture(scope="module")
def pod(plane):
    return wait_for("the gateways", lambda: get(plane, "deployment/model-gateway"))["spec"]["template"]


def test_the_secret_is_mounted_by_an_operator_that_cannot_read_it(plane, pod):
    (volume,) = pod["spec"]["volumes"]
    source = {"name": "keys", "optional": True, "items": [{"key": "model", "path": "keys/model"}]}
    assert volume["projected"]["sources"] == [{"secret": source}]
    assert pod["spec"]["containers"][0]["volumeMounts"][0]["mountPath"] == "/var/run/secrets/spillway.dev"
    asked = plane.kubectl(
        "auth", "can-i", "get", "secrets", "--as=system:serviceaccount:default:spillway-operator", check=False
    )
    assert asked.stdout.strip() == "no"


def test_the_template_is_laid_over_spillways_own(pod):
    gateway, proxy = pod["spec"]["containers"]
    names = [variable["name"] for variable in gateway["env"]]
    assert names == ["POD_IP", "POD_NAME", "SPILLWAY_SECRETS_FOLDER", "AWS_REGION"]
    assert gateway["resources"]["requests"] == {"cpu": "100m", "memory": "1Gi"}
    assert proxy["image"] == "proxy"
    assert pod["spec"]["tolerations"] == [{"key": "system", "operator": "Exists"}]
    assert pod["spec"]["imagePullSecrets"] == [{"name": "registry"}]
    assert pod["metadata"]["labels"].items() >= {"team": "vision", "spillway.dev/role": "gateway"}.items()


def test_the_plan_tells_gateways_the_provider_and_follows_an_edit_of_the_auth(plane):
    def planned():
        return get(plane, "sws/model").get("status", {}).get("plan", {}).get("endpoints")

    endpoint = wait_for("a plan", planned)[0]
    assert (endpoint["provider"], endpoint["perInstance"]) == ("CloudRun", True)
    assert endpoint["auth"]["header"]["secretKeyRef"] == {"name": "keys", "key": "model"}

    service = list(yaml.safe_load_all(RESOURCES))[1]
    service["spec"]["variants"][0]["endpoints"][0]["auth"]["anonymous"] = True
    plane.kubectl("apply", "-f-", stdin=json.dumps(service))
    wait_for("the edit", lambda: planned()[0]["auth"]["anonymous"])
