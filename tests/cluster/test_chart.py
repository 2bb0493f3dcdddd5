"""The chart, under the real helm and the real authoriser."""

import json
import re
import shutil
import subprocess
import time

import pytest
import yaml

from tests.cluster.conftest import CHART, RELEASE, get, install
from tests.sandbox.pods import DIRECT
from tools.benchmarks.scale.writes import count_writes
from tools.sandbox.objects import has_labels
from tools.sandbox.processes import ROOT, program, wait_for

OPERATOR = "--as=system:serviceaccount:system:spillway-operator"


def can(cluster, who, request):
    return cluster.kubectl("auth", "can-i", who, *request.split(), check=False).stdout.strip() == "yes"


def render(values="replicas=2"):
    text = subprocess.check_output([program("helm"), "template", CHART, "--set", values])
    return list(yaml.safe_load_all(text))


def test_every_kind_of_pod_passes_the_restricted_standard(deployed):
    assert deployed.roles == {"operator", "gateway", "profiler", "trial", "replica"}
    for namespace in ("system", "team"):
        run = ("run", "lax", "--image=toy", "--dry-run=server", "-n", namespace)
        assert "violates PodSecurity" in deployed.plane.kubectl(*run, check=False).stderr


def test_two_operators_are_ready_one_leads_and_one_may_be_evicted(deployed):
    pods = deployed.serving_pods({"app.kubernetes.io/name": "spillway"})
    holder = get(deployed.plane, "-nsystem", "lease/spillway-operator")["spec"]["holderIdentity"]
    assert sorted(pod["metadata"]["name"] == holder for pod in pods) == [False, True]
    assert {"readinessProbe", "livenessProbe"} < pods[0]["spec"]["containers"][0].keys()
    assert pods[0]["status"]["qosClass"] == "Burstable"
    budget = ("-nsystem", "pdb/spillway-operator")
    wait_for("the budget", lambda: get(deployed.plane, *budget)["status"]["disruptionsAllowed"] == 1)


def test_a_steady_service_causes_no_writes_but_the_leases(deployed):
    def passes():
        operators = deployed.serving_pods({"app.kubernetes.io/name": "spillway"})
        pages = (DIRECT.open(f"http://{pod['status']['podIP']}:9090/metrics").read() for pod in operators)
        return sum(map(float, re.findall(rb'reconciles_total{controller="service".*} (.+)', b"".join(pages))))

    def is_quiet_for_three_passes():
        start, first = time.time(), passes()
        wait_for("three passes", lambda: passes() >= first + 3)
        return count_writes(deployed.plane, start, time.time()).keys() == {"leases"}

    wait_for("the writes to end", is_quiet_for_three_passes)


def test_a_mesh_finds_the_replicas_behind_a_headless_service_with_named_ports(deployed):
    spec = get(deployed.plane, "-nteam", "service/toy-replicas")["spec"]
    assert spec["clusterIP"] == "None"
    # Istio takes the protocol from the start of the name.
    assert [(port["name"].split("-")[0], port["port"]) for port in spec["ports"]] == [("tcp", 8000)]
    roles = {
        pod["metadata"]["labels"]["spillway.dev/role"] for pod in deployed.serving_pods(spec["selector"])
    }
    assert roles == {"replica"}


def test_the_optional_objects_are_off_by_default_and_take_labels():
    optional = {"PodMonitor": "podMonitor", "PrometheusRule": "prometheusRule", "ConfigMap": "dashboards"}
    assert not {item["kind"] for item in render()} & {*optional, "NetworkPolicy"}
    for kind, value in optional.items():
        items = render(f"{value}.enabled=true,{value}.labels.release=stack")
        assert {item["metadata"]["labels"].get("release") for item in items if item["kind"] == kind} == {
            "stack"
        }


def test_the_network_policy_and_the_pull_secrets_reach_the_operators_pods():
    by_kind = {
        item["kind"]: item for item in render("networkPolicy.enabled=true,imagePullSecrets[0].name=key")
    }
    pod, policy = by_kind["Deployment"]["spec"]["template"], by_kind["NetworkPolicy"]["spec"]
    assert pod["spec"]["imagePullSecrets"] == [{"name": "key"}]
    assert has_labels(pod, policy["podSelector"]["matchLabels"])
    assert {port["port"] for rule in policy["egress"] for port in rule["ports"]} == {443, 6443, 9090}


@pytest.mark.parametrize(
    ("request_", "allowed"),
    [
        ("watch modelprofiles -A", True),
        ("patch inferenceservices --subresource=status -n team", True),
        ("patch nodes", True),
        ("update leases/spillway-operator -n system", True),
        ("patch inferenceservices -n team", False),
        ("delete capacitypools", False),
        ("get secrets -n system", False),
        ("list secrets -A", False),
        ("create pods --subresource=exec -n team", False),
        ("create serviceaccounts --subresource=token -n team", False),
        ("delete pods -n team", True),
        ("delete nodes", False),
        ("create clusterrolebindings", False),
        ("update leases/other -n system", False),
        ("create leases -n kube-system", False),
    ],
)
def test_the_operators_rights(cluster, request_, allowed):
    assert can(cluster, OPERATOR, request_) == allowed


def test_the_operator_can_grant_only_the_gateways_role_in_one_namespace(cluster):
    def bind(role):
        args = ("rolebinding", role, f"--clusterrole={role}", "--serviceaccount=default:gateway")
        return cluster.kubectl("create", *args, OPERATOR, check=False)

    assert "not currently held" in bind("edit").stderr
    assert bind("spillway-gateway").returncode == 0
    gateway = "--as=system:serviceaccount:default:gateway"
    wait_for("the binding", lambda: can(cluster, gateway, "watch pods -n default"))
    assert can(cluster, gateway, "watch inferenceservices -n default")
    assert not can(cluster, gateway, "watch pods -n system")
    assert not can(cluster, gateway, "patch pods -n default")


def test_the_operator_can_make_a_service_the_owner_of_an_object(cluster):
    owner = {"apiVersion": "spillway.dev/v1alpha1", "kind": "InferenceService", "name": "a", "uid": "1"}
    metadata = {
        "name": "owned",
        "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
    }
    child = json.dumps({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    # The admission plugin learns of new kinds only every half minute.
    args = ("apply", "--server-side", "--dry-run=server", "-f-", OPERATOR)
    wait_for(
        "permission", lambda: cluster.kubectl(*args, stdin=child, check=False).returncode == 0, interval=1
    )


def test_a_namespaces_editors_may_declare_services_but_not_pools_or_plans(cluster):
    cluster.kubectl("create", "rolebinding", "editor", "--clusterrole=edit", "--user=editor")
    wait_for("the roles to aggregate", lambda: can(cluster, "--as=editor", "create inferenceservices"))
    assert can(cluster, "--as=editor", "list modelprofiles")
    assert not can(cluster, "--as=editor", "patch inferenceservices --subresource=status")
    assert not can(cluster, "--as=editor", "create capacitypools")


def test_a_namespaces_viewers_may_only_read(cluster):
    cluster.kubectl("create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer")
    wait_for("the roles to aggregate", lambda: can(cluster, "--as=viewer", "watch inferenceservices"))
    assert not can(cluster, "--as=viewer", "patch inferenceservices")
    assert not can(cluster, "--as=viewer", "create modelprofiles")


@pytest.mark.parametrize(
    "value", ["image.tags=a", "replicas=two", "scaleTargets[0].apiGroup=*,scaleTargets[0].resource=*"]
)
def test_a_bad_value_is_refused(cluster, value):
    assert (
        "specifications of the schema" in cluster.helm("template", CHART, "--set", value, check=False).stderr
    )


def test_an_upgrade_updates_the_crds_and_an_uninstall_keeps_users_resources(control_plane, tmp_path):
    older = shutil.copytree(CHART, tmp_path / "older")
    definition = older / "definitions/inferenceservices.yaml"
    definition.write_text(definition.read_text().replace("shortNames: [sws]", "shortNames: [old]"))
    install(control_plane, older)
    control_plane.kubectl("apply", "-f", ROOT / "tests/api/resources.yaml")

    control_plane.helm(
        "upgrade",
        *RELEASE,
        CHART,
        "--set-json",
        'scaleTargets=[{"apiGroup": "apps", "resource": "statefulsets"}]',
    )
    names = control_plane.kubectl(
        "get", "crd", "inferenceservices.spillway.dev", "-ojsonpath={.spec.names.shortNames}"
    )
    assert json.loads(names.stdout) == ["sws"]
    wait_for("the new rule", lambda: can(control_plane, OPERATOR, "patch statefulsets --subresource=scale"))
    assert not can(control_plane, OPERATOR, "patch statefulsets")

    control_plane.helm("uninstall", *RELEASE)
    assert len(control_plane.kubectl("get", "spillway", "-oname").stdout.split()) == 4
    assert "spillway" not in control_plane.kubectl("get", "deployments,clusterroles", "-A", "-oname").stdout
    control_plane.helm("install", *RELEASE, CHART)
