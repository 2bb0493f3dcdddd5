"""Today's operator, on what each release stored: the resources with their status, and their children."""

import json
from pathlib import Path

import pytest
import yaml

from tests.faults.cluster import IMAGES, Cluster
from tests.faults.endpoint import Endpoint
from tests.faults.load import ask
from tests.faults.service import NODE
from tools.sandbox.bill import Bill, NodePrice
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.machines import MachineType
from tools.sandbox.objects import condition
from tools.sandbox.processes import SPILLWAY

# Spillway's three, and then the children. An owner comes before what it owns.
KINDS = ("capacitypools", "modelprofiles", "inferenceservices")
KINDS += ("serviceaccounts", "rolebindings", "services", "deployments", "poddisruptionbudgets")
ENDPOINT = "http://endpoint.example"
RELEASED_IMAGE = "spillway:released"
SERVICES = ("spilling", "bare")


def restore(plane, text):
    """Stores the objects again, with their status and their fields' managers. Returns what is then stored."""
    restored = []
    uids = {}
    for stored in yaml.safe_load_all(text):
        metadata = stored["metadata"]
        for owner in metadata.get("ownerReferences", []):
            owner["uid"] = uids[owner["uid"]]
        del metadata["resourceVersion"]
        if stored["kind"] == "Service" and stored["spec"]["clusterIP"] != "None":
            del stored["spec"]["clusterIP"], stored["spec"]["clusterIPs"]
        made = json.loads(plane.kubectl("create", "-f-", "-ojson", stdin=json.dumps(stored)).stdout)
        uids[metadata["uid"]] = made["metadata"]["uid"]
        if stored["apiVersion"].startswith("spillway.dev") and "status" in stored:
            with_status = json.dumps(made | {"status": stored["status"]})
            made = json.loads(
                plane.kubectl("replace", "--subresource=status", "-f-", "-ojson", stdin=with_status).stdout
            )
        restored.append((stored, made))
    return restored


def assert_has(whole, part):
    """`whole` may have gained defaults."""
    if isinstance(part, dict):
        for key, value in part.items():
            assert_has(whole[key], value)
    elif isinstance(part, list):
        for ours, theirs in zip(whole, part, strict=True):
            assert_has(ours, theirs)
    else:
        assert whole == part


def replicas(cloud):
    return {pod["metadata"]["name"] for pod in cloud.serving_pods({"spillway.dev/role": "replica"})}


@pytest.mark.parametrize(
    "fixture", sorted(Path(__file__).parent.glob("stored-by-*.yaml")), ids=lambda p: p.stem
)
def test_all_is_taken_over_and_no_replica_is_replaced(fixture, tmp_path):
    with ControlPlane(tmp_path) as plane, Cloud(plane, IMAGES | {RELEASED_IMAGE: [str(SPILLWAY)]}) as cloud:
        cluster = Cluster(cloud)
        plane.kubectl("scale", "-nspillway-system", "deployment/spillway-operator", "--replicas=0")
        cloud.wait_for("the operator to stop", lambda: not cloud.pods.items())
        for name in SERVICES:
            plane.kubectl("create", "namespace", name)
            cloud.add_machines(MachineType(name, NODE, NodePrice(0.36), boot_seconds=1))
            plane.kubectl("scale", f"machinedeployment/{name}", "--replicas=2")
        endpoint = Endpoint(cloud, "spilling", Bill(), 0.001)
        restored = restore(plane, fixture.read_text().replace(ENDPOINT, endpoint.url))
        resources = [
            (stored, made) for stored, made in restored if stored["apiVersion"].startswith("spillway.dev")
        ]
        for stored, made in resources:
            assert_has(made, {key: stored[key] for key in stored.keys() & {"spec", "status"}})
        before = cloud.wait_for("the replicas", lambda: len(replicas(cloud)) == 4 and replicas(cloud))

        plane.kubectl("scale", "-nspillway-system", "deployment/spillway-operator", "--replicas=1")

        cloud.wait_for(
            "new gateways",
            lambda: all(
                pod["spec"]["containers"][0]["image"] != RELEASED_IMAGE for pod in cloud.pods.items()
            ),
        )
        for stored, made in restored:
            metadata = made["metadata"]
            where = f"-n{metadata.get('namespace', 'default')}"
            now = json.loads(plane.kubectl("get", made["kind"], metadata["name"], where, "-ojson").stdout)
            assert now["metadata"]["uid"] == metadata["uid"]
            if (stored, made) in resources or "spillway.dev/group" in metadata["labels"]:
                assert now["metadata"]["generation"] == metadata["generation"]
            if made["kind"] == "InferenceService":
                assert condition(now, "Ready")["status"] == condition(now, "RolledOut")["status"] == "True"
                assert groups_of(now) == groups_of(stored)
        assert replicas(cloud) == before
        for name in SERVICES:
            address = cluster.get(f"/api/v1/namespaces/{name}/services/{name}")["spec"]["clusterIP"]
            assert cloud.call(ask(f"http://{address}:8000/v2/models/{name}/infer", ["tag"])).right
            assert cluster.get(f"/apis/policy/v1/namespaces/{name}/poddisruptionbudgets/{name}-replicas")


def groups_of(service):
    return [(g["name"], g["replicas"], g["batchSize"]) for g in service["status"]["plan"]["groups"]]
