import copy
import json

import pytest

from tests.cli.originals import (
    CUSTOM,
    FOLDER,
    PREDICTORS,
    as_list,
    convert,
    converted,
    kserve,
    load,
    refused,
    sklearn,
)
from tests.cli.support import refusal, run

RUNTIMES = load("runtimes")


def convert_predictor(predictor, *flags):
    return convert([kserve(predictor), *RUNTIMES], *flags)


def test_a_deployment_becomes_a_service_that_only_recommends():
    result = converted("-f", FOLDER / "deployment.yaml")
    (variant,) = result.spec["variants"]

    assert result.spec | {"variants": None} == {
        "mode": "Recommend",
        "recommend": {"targetRef": {"kind": "Deployment", "name": "embed"}},
        "slo": {"latency": "300ms"},
        "protocol": "Http",
        "limits": {"minReplicas": 2, "maxReplicas": 12},
        "service": {"name": "embed-spillway", "port": 8080},
        "variants": None,
    }
    assert (variant["container"], variant["port"], variant["pools"]) == ("server", 8000, ["small"])
    assert result.pod["spec"]["containers"] == load("deployment")[0]["spec"]["template"]["spec"]["containers"]
    for lost in (
        "Deployment embed, spec.minReadySeconds",
        "Deployment embed, labels app.kubernetes.io/instance",
        "Deployment embed, pod labels app, tier",
        "Service embed, port 9100",
        "Service embed, spec.type",
        "Service embed, annotations external-dns",
        "HorizontalPodAutoscaler embed, spec.metrics",
    ):
        assert lost in result.notes


def test_the_pods_lose_the_labels_that_select_the_original_and_keep_their_spread():
    pod = convert(load("deployment")).pod
    assert pod["metadata"]["labels"] == {"team": "search", "sidecar.istio.io/inject": "true"}
    (spread,) = pod["spec"]["topologySpreadConstraints"]
    assert spread["labelSelector"]["matchLabels"]["spillway.dev/service"] == "embed"

    # With no Service to go by, any plain label may be the one that it selects.
    alone = convert(load("deployment")[:1], "--port=8000")
    assert alone.pod["metadata"]["labels"] == {"sidecar.istio.io/inject": "true"}
    assert "spec.replicas" in alone.notes


def test_an_autoscaler_of_the_first_version_gives_the_same():
    deployment, service, autoscaler = load("deployment")
    expected = convert([deployment, service, autoscaler]).services
    del autoscaler["spec"]["metrics"]
    autoscaler["spec"]["targetCPUUtilizationPercentage"] = 60
    result = convert([deployment, service, autoscaler | {"apiVersion": "autoscaling/v1"}])
    assert result.services == expected
    assert "spec.targetCPUUtilizationPercentage" in result.notes


def test_a_field_or_an_object_that_is_unknown_is_listed():
    objects = [*load("deployment"), *load("kserve"), *RUNTIMES]
    for each in objects[:5]:
        each["spec"]["novelty"] = 1
    objects[3]["spec"]["predictor"] |= {"typo": 1, "logger": {"mode": "all"}}
    objects[3]["spec"]["predictor"]["model"]["other"] = 1
    objects[3]["spec"]["transformer"] = {"containers": [{"image": "pre:1"}]}
    objects.append({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "data": {"a": "hush"}})

    result = convert(objects)
    assert len(result.services) == 2
    assert result.notes.count("spec.novelty") == 5
    for lost in ("predictor.typo", "predictor.logger", "model.other", "spec.transformer", "Secret key"):
        assert lost in result.notes
    assert "hush" not in result.notes


def test_a_model_takes_its_runtimes_container_and_a_downloader():
    result = convert([*load("kserve"), *RUNTIMES], "--percentile=95", "-n", "team")
    mount = {"name": "stored-model", "mountPath": "/mnt/models"}

    assert result.services[0]["metadata"] == {"name": "churn", "namespace": "team"}
    assert result.spec["recommend"]["targetRef"]["name"] == "churn-predictor"
    assert result.spec["slo"] == {"latency": "300ms", "percentile": 95}
    assert (result.spec["protocol"], result.spec["modelName"]) == ("KServeV1", "churn")
    assert result.spec["limits"] == {"minReplicas": 2, "maxReplicas": 4}
    assert result.spec["variants"][0]["port"] == 8080
    assert "metadata" not in result.pod  # Nothing that KServe's selectors or its webhook go by.
    assert result.pod["spec"]["serviceAccountName"] == "models"
    assert result.server["args"] == ["--model_name=churn", "--model_dir=/mnt/models", "--workers=2"]
    assert result.env == {"WORKERS": "2", "LEVEL": "info", "INFERENCE_SERVICE_NAME": "churn"}
    assert result.server["resources"] == {"requests": {"cpu": "500m", "memory": "2Gi"}}
    assert result.server["volumeMounts"] == [mount | {"readOnly": True}]
    (downloader,) = result.pod["spec"]["initContainers"]
    assert (downloader["image"], downloader["args"]) == (
        "downloader:0.20",
        ["s3://bucket/churn", "/mnt/models"],
    )
    assert downloader["volumeMounts"] == [mount]
    assert downloader["securityContext"] == {"runAsNonRoot": True}
    for lost in (
        "spec.predictor.batcher",
        "spec.predictor.scaleTarget",
        "prometheus.kserve.io/port",
        "Secrets",
    ):
        assert lost in result.notes


@pytest.mark.parametrize(
    ("predictor", "image", "protocol"),
    [
        (sklearn(), "registry.example:5000/plain:1.0", "KServeV1"),
        (sklearn(runtimeVersion="2.1"), "registry.example:5000/plain:2.1", "KServeV1"),
        (sklearn(protocolVersion="v2"), "mlserver:1.7", "OpenInference"),
        (sklearn(runtime="kserve-mlserver"), "mlserver:1.7", "OpenInference"),
        ({"sklearn": {"image": "own:1"}}, "own:1", "KServeV1"),
        (PREDICTORS["legacy"], "torchserve:0.9-gpu", "KServeV1"),
    ],
)
def test_the_runtime_is_the_one_that_kserve_would_choose(predictor, image, protocol):
    result = convert_predictor(predictor)
    assert (result.server["image"], result.spec["protocol"]) == (image, protocol)


def test_the_namespaces_own_runtime_comes_first():
    own = copy.deepcopy(RUNTIMES[0]) | {
        "kind": "ServingRuntime",
        "metadata": {"name": "a", "namespace": "team"},
    }
    own["spec"]["containers"][0]["image"] = "ours:1"
    objects = [kserve(sklearn(protocolVersion="v2")), own, *RUNTIMES]
    assert convert(objects, "-n", "team").server["image"] == "ours:1"
    assert convert(objects, "-n", "other").server["image"] == "mlserver:1.7"


def test_stock_runtimes_get_what_kserve_tells_them():
    mlserver = convert_predictor({"xgboost": {"protocolVersion": "v2", "storageUri": "s3://b/m"}}).env
    assert mlserver["MLSERVER_MODEL_IMPLEMENTATION"] == "mlserver_xgboost.XGBoostModel"
    assert (mlserver["MLSERVER_MODEL_NAME"], mlserver["MLSERVER_MODEL_URI"]) == ("churn", "/mnt/models")
    assert convert_predictor({"pytorch": {"protocolVersion": "v2"}}).env["TS_SERVICE_ENVELOPE"] == "kservev2"


def test_a_custom_server_says_its_protocol_and_model_itself():
    result = convert_predictor(CUSTOM)
    assert (result.spec["protocol"], result.spec["modelName"]) == ("OpenInference", "ranker")
    assert result.spec["variants"][0]["port"] == 9000
    assert result.env["STORAGE_URI"] == "/mnt/models"
    assert result.pod["spec"]["initContainers"][0]["args"] == ["s3://b/ranker", "/mnt/models"]
    assert result.server["resources"]["requests"] == {"cpu": "1", "memory": "2Gi"}


def test_each_kind_of_storage_fills_the_models_folder():
    claim = convert_predictor(PREDICTORS["claim"])
    assert claim.pod["spec"]["volumes"][0]["persistentVolumeClaim"] == {"claimName": "models"}
    assert claim.server["volumeMounts"][0]["subPath"] == "churn/v3"
    assert "initContainers" not in claim.pod["spec"]

    (copier,) = convert_predictor(PREDICTORS["image"]).pod["spec"]["initContainers"]
    assert (copier["image"], copier["command"][-1]) == ("registry.example/churn:3", "/mnt/models")

    (downloader,) = convert_predictor(PREDICTORS["secret"]).pod["spec"]["initContainers"]
    assert downloader["args"][0] == "s3://b/churn"
    assert downloader["env"][0]["valueFrom"]["secretKeyRef"] == {"name": "storage-config", "key": "minio"}

    several = convert_predictor(PREDICTORS["several"])
    assert [mount["mountPath"] for mount in several.server["volumeMounts"]] == ["/mnt/base", "/l"]

    by_pattern = convert_predictor(sklearn(storageUri="https://models.example/churn.joblib"))
    assert by_pattern.pod["spec"]["initContainers"][0]["image"] == "downloader:0.20"
    by_flag = convert_predictor(sklearn(storageUri="hf://a/b"), "--downloader-image=mine:1")
    assert by_flag.pod["spec"]["initContainers"][0]["image"] == "mine:1"


def test_under_knative_only_manage_is_offered():
    service = kserve(sklearn() | {"minReplicas": 0})
    service["metadata"]["annotations"] = {"serving.kserve.io/deploymentMode": "Serverless"}
    assert "no safe target" in refused([service, *RUNTIMES])

    result = convert([service, *RUNTIMES], "--mode=Manage")
    assert result.spec["mode"] == "Manage"
    assert "recommend" not in result.spec
    assert result.spec["limits"] == {"minReplicas": 0}
    assert "scaling to zero" in result.notes


@pytest.mark.parametrize(
    ("predictor", "cause"),
    [
        ({"paddle": {}}, "ClusterServingRuntime for paddle; add that with -f"),
        (sklearn(storageUri="gs://b/m"), "--downloader-image"),
        (sklearn(storage={"key": "minio", "path": "m"}), "--storage-uri"),
        (sklearn(args=["{{.UID}}"]), "placeholder"),
        (sklearn() | {"workerSpec": {"pipelineParallelSize": 2}}, "several pods"),
        (sklearn() | {"xgboost": {}}, "only one of model, xgboost"),
        ({"containers": [{"name": "a"}]}, "no image"),
        ({}, "needs `model`"),
    ],
)
def test_a_predictor_that_cannot_work_is_refused(predictor, cause):
    assert cause in refused([kserve(predictor), *RUNTIMES])


def test_what_is_missing_or_unclear_is_asked_for():
    file = ("-f", FOLDER / "deployment.yaml")
    assert "--objective" in refusal("convert", *file, "--pool=small")
    assert "--pool" in refusal("convert", *file, "--objective=1s")
    assert "deployment/NAME" in refusal("convert", "embed")
    assert "no Deployment" in refused(RUNTIMES)
    assert "--port which of 9100, 8000" in refused(load("deployment")[:1])
    assert "--model" in refused(load("deployment"), "--protocol=OpenAI")
    assert "no container absent" in refused(load("deployment"), "--container=absent")
    assert "metadata.name" in refused(load("deployment"), "--name=Embed")


def test_no_name_or_selector_clashes():
    deployment, service, _ = load("deployment")
    taken = service | {"metadata": {"name": "embed-spillway"}}
    assert convert([deployment, taken]).spec["service"]["name"] == "embed-spillway-2"

    gateway = deployment | {"metadata": {"name": "embed-gateway"}}
    assert "embed-gateway, which is taken" in refused([deployment, service, gateway], "deployment/embed")

    deployment["spec"]["selector"] = {"matchExpressions": [{"key": "canary", "operator": "DoesNotExist"}]}
    assert "would pick up" in refused([deployment, service])


def pointers(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from pointers(child, (*path, key))


@pytest.mark.parametrize("wrong", [7, "text", [], {}, None], ids=json.dumps)
def test_a_wrong_value_anywhere_is_converted_or_refused_in_words(wrong):
    plain, _, _, downloader = RUNTIMES
    for objects in (load("deployment"), [*load("kserve"), plain, downloader], [kserve(CUSTOM), downloader]):
        for *parents, last in pointers(objects):
            broken = parent = copy.deepcopy(objects)
            for key in parents:
                parent = parent[key]
            parent[last] = wrong
            done = run("convert", "--objective=1s", "--pool=a", "-f-", input=as_list(broken), status=None)
            assert done.returncode in {0, 1}, (parents, last)
            assert "json.exception" not in done.stderr, (parents, last)


def test_a_predictor_that_serves_grpc_is_called_by_it():
    (variant,) = convert_predictor(sklearn(runtime="plain", protocolVersion="grpc-v2")).spec["variants"]
    assert (variant["port"], variant["grpcPort"]) == (8081, 8081)


@pytest.mark.parametrize(
    ("names", "ports", "exposed"),
    [
        (["http", "grpc", "metrics"], (8000, 8001), {"port": 9000, "grpcPort": 9001}),
        (["grpc", "metrics"], (8000, 8000), {"grpcPort": 9000}),
    ],
)
def test_a_deployments_grpc_port_and_its_services_carry_over(names, ports, exposed):
    deployment, service = load("deployment")[:2]
    server = next(c for c in deployment["spec"]["template"]["spec"]["containers"] if c["name"] == "server")
    server["ports"] = [{"containerPort": 8000 + i} for i in range(len(names))]
    service["spec"]["ports"] = [
        {"name": n, "port": 9000 + i, "targetPort": 8000 + i} for i, n in enumerate(names)
    ]
    spec = convert([deployment, service]).spec
    assert (spec["variants"][0]["port"], spec["variants"][0]["grpcPort"]) == ports
    assert spec["service"] == {"name": "embed-spillway"} | exposed
