"""The subcommands that read a cluster, against a real API server."""

import json
import os

import pytest
import yaml

from tests.cli.originals import (
    LOOSE_PREDICTORS,
    PREDICTORS,
    REQUIRED,
    as_list,
    convert,
    converted,
    kserve,
    load,
    scaled_object,
)
from tests.cli.support import ROOT, refusal, run, wait_until
from tests.kube.test_api_server import PlaneThatTakesCertificates


def loose_crd(kind, version, scope, group="serving.kserve.io"):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = kind.lower() + "s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": scope,
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    """It has the originals in the namespace `team`. It lacks the kind ServingRuntime."""
    crds = [
        loose_crd("InferenceService", "v1beta1", "Namespaced"),
        loose_crd("ClusterServingRuntime", "v1alpha1", "Cluster"),
        loose_crd("ClusterStorageContainer", "v1alpha1", "Cluster"),
        loose_crd("ScaledObject", "v1alpha1", "Namespaced", "keda.sh"),
    ]
    with PlaneThatTakesCertificates(tmp_path_factory.mktemp("plane")) as plane:
        plane.kubectl("create", "-f", ROOT / "crds", "-f-", stdin=as_list(crds))
        plane.kubectl("wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")
        plane.kubectl("create", "namespace", "team")
        plane.kubectl(
            "apply", "-nteam", "-f-", stdin=as_list(load("deployment") + load("kserve") + load("runtimes"))
        )
        yield plane


def live(plane, *arguments):
    return converted(*arguments, "-n", "team", "--kubeconfig", plane.kubeconfig)


def test_the_api_server_takes_every_result_and_its_pods(plane):
    predictors = [kserve(predictor, name) for name, predictor in (PREDICTORS | LOOSE_PREDICTORS).items()]
    originals = load("deployment") + load("kserve") + predictors + load("runtimes")
    for mode in ("Recommend", "Manage"):
        services = convert(originals, f"--mode={mode}", "-nteam").services
        assert len(services) == 2 + len(predictors)
        plane.kubectl("create", "--dry-run=server", "--validate=strict", "-f-", stdin=as_list(services))

    server = {
        "name": "main",
        "image": "vllm/vllm-openai:1",
        "livenessProbe": {"httpGet": {"path": "/health"}},
    }
    spec = {"model": {"uri": "oci://registry.example/llama:1"}, "template": {"containers": [server]}}
    head = {"apiVersion": "serving.kserve.io/v1alpha1", "kind": "LLMInferenceService"}
    language_model = as_list([head | {"metadata": {"name": "llama"}, "spec": spec}])
    done = run("convert", "-f-", "--pool=gpu", "--first-token=2s", "--per-token=1s", input=language_model)
    services.append(yaml.safe_load(done.stdout))

    def deployment(service):
        pod = service["spec"]["variants"][0]["template"]
        pod.setdefault("metadata", {}).setdefault("labels", {})["test"] = "pod"
        metadata = {"name": f"from-{service['metadata']['name']}"}
        spec = {"selector": {"matchLabels": {"test": "pod"}}, "template": pod}
        return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}

    plane.kubectl(
        "create", "--dry-run=server", "--validate=strict", "-f-", stdin=as_list([*map(deployment, services)])
    )


def test_a_live_deployment_gives_the_same_as_its_export(plane):
    expected = live(plane, "deployment/embed")
    for form in ("yaml", "json"):
        exported = plane.kubectl(
            "get", "-nteam", "deploy,service,hpa", "embed", "--show-managed-fields", "-o", form
        )
        assert converted("-f-", input=exported.stdout) == expected

    # What the API server added is neither mistaken for a setting nor listed.
    from_file = convert(load("deployment"), "-nteam")
    assert expected.notes == from_file.notes
    assert expected.spec | {"variants": None} == from_file.spec | {"variants": None}
    assert expected.pod["metadata"] == from_file.pod["metadata"]


def test_kserves_runtime_and_downloader_are_found_in_the_cluster(plane):
    expected = convert(load("kserve") + load("runtimes"), "-nteam")
    command = ("convert", "isvc/churn", *REQUIRED, "-nteam", "--kubeconfig", plane.kubeconfig)
    assert "churn-predictor, which the cluster lacks" in refusal(*command)
    plane.kubectl("create", "-nteam", "deployment", "churn-predictor", "--image=plain", "--replicas=0")
    assert live(plane, "isvc/churn") == expected
    with_cluster = convert(load("kserve"), "-nteam", "--kubeconfig", plane.kubeconfig)
    assert with_cluster == expected


def test_a_live_scaled_object_gives_the_bounds_to_whoever_may_read_it(plane, tmp_path):
    plane.kubectl("create", "namespace", "keda")
    plane.kubectl(
        "create", "-nkeda", "-f-", stdin=as_list([*load("deployment"), scaled_object(maxReplicaCount=4)])
    )
    command = ("deploy/embed", "-nkeda", "--kubeconfig")
    assert converted(*command, plane.kubeconfig).spec["limits"] == {"minReplicas": 0, "maxReplicas": 4}

    plane.kubectl("create", "-nkeda", "serviceaccount", "reader")
    plane.kubectl("create", "-nkeda", "role", "reader", "--verb=get,list", "--resource=deploy,svc,hpa,pdb")
    plane.kubectl(
        "create", "-nkeda", "rolebinding", "reader", "--role=reader", "--serviceaccount=keda:reader"
    )
    config = json.loads(plane.kubeconfig.read_text())
    config["users"][0]["user"] = {
        "token": plane.kubectl("create", "-nkeda", "token", "reader").stdout.strip()
    }
    (restricted := tmp_path / "reader.json").write_text(json.dumps(config))
    wait_until(lambda: run("convert", *REQUIRED, *command, restricted, status=None).returncode == 0)
    assert converted(*command, restricted).spec["limits"] == {"minReplicas": 2, "maxReplicas": 12}


def test_a_missing_object_names_the_namespace(plane):
    assert "namespace default has no Deployment embed" in refusal(
        "convert", "deploy/embed", *REQUIRED, "--kubeconfig", plane.kubeconfig
    )


@pytest.fixture(scope="module")
def kubeconfig(plane):
    """Its current context has a wrong token. The others are named after how they prove themselves."""
    config = json.loads(plane.kubeconfig.read_text())
    credential = json.dumps({"status": config["users"][0]["user"]})
    users = {
        "wrong": {"token": "wrong"},
        "plugin": {"exec": {"command": "printf", "args": ["%s", credential]}},
        "certificate": {"client-certificate": "client.crt", "client-key": "client.key"},
    }
    config["users"] = [{"name": name, "user": user} for name, user in users.items()]
    config["contexts"] = [
        {"name": name, "context": {"cluster": "sandbox", "user": name, "namespace": "team"}} for name in users
    ]
    path = plane.directory / "contexts.yaml"
    path.write_text(yaml.safe_dump(config | {"current-context": "wrong"}))
    return path


@pytest.mark.parametrize("context", ["plugin", "certificate"])
def test_a_context_brings_its_user_and_its_namespace(kubeconfig, context):
    by_flag = converted("deploy/embed", "--kubeconfig", kubeconfig, "--context", context)
    assert by_flag.services[0]["metadata"]["namespace"] == "team"
    environment = os.environ | {"KUBECONFIG": str(kubeconfig)}
    assert converted("deploy/embed", "--context", context, env=environment) == by_flag


def test_a_wrong_choice_of_cluster_says_so(kubeconfig):
    command = ("convert", "deploy/embed", *REQUIRED, "--kubeconfig", kubeconfig)
    assert "Unauthorized" in refusal(*command)
    assert 'no context "absent"' in refusal(*command, "--context=absent")
    assert "namespace other has no" in refusal(*command, "--context=plugin", "-n", "other")
    assert "absent" in run("pools", "suggest", "--kubeconfig=absent", status=None).stderr
