"""What `spillway convert` reads from a server's image and command line, and from what scales it."""

import pytest

from tests.cli.originals import (
    LOOSE_PREDICTORS,
    as_list,
    convert,
    deployment,
    kserve,
    load,
    refused,
    runtime,
    scaled_object,
    sklearn,
)
from tests.cli.support import run

RUNTIMES = load("runtimes")
MODE = "serving.kserve.io/deploymentMode"


def served_by(name, container, model_format="any", *flags, **fields):
    predictor = {"model": {"modelFormat": {"name": model_format}, "runtime": name, **fields}}
    return convert([kserve(predictor), runtime(name, container)], *flags)


def calls(result):
    return result.spec["protocol"], result.spec.get("modelName")


def annotated(predictor, **annotations):
    service = kserve(predictor)
    service["metadata"]["annotations"] = annotations
    return service


HUGGING_FACE = {"image": "hf:1", "args": ["--model_name={{.Name}}"]}
VLLM = {"image": "own:1", "args": ["--port=8080", "--served-model-name={{.Name}}", "--model=/mnt/models"]}


@pytest.mark.parametrize(
    ("name", "container", "fields", "expected"),
    [
        (
            "kserve-huggingfaceserver",
            HUGGING_FACE,
            {"args": ["--task", "text2text_generation"]},
            ("OpenAI", "churn"),
        ),
        (
            "kserve-huggingfaceserver",
            HUGGING_FACE,
            {"args": ["--backend=vllm", "--model_name=t5"]},
            ("OpenAI", "t5"),
        ),
        ("kserve-huggingfaceserver", HUGGING_FACE, {"args": ["--task=fill_mask"]}, ("KServeV1", "churn")),
        ("kserve-vllmserver", VLLM, {"protocolVersion": "v2"}, ("OpenAI", "churn")),
        ("ours", VLLM, {"args": ["--served-model-name", "qwen"]}, ("OpenAI", "qwen")),
        (
            "ours",
            {"image": "nvidia/tritonserver:25"},
            {"args": ["--load-model=yolo"]},
            ("OpenInference", "yolo"),
        ),
        ("kserve-torchserve", {"image": "ts:1"}, {"args": ["--models", "ocr=a.mar"]}, ("KServeV1", "ocr")),
    ],
)
def test_a_runtime_and_its_arguments_give_the_protocol_and_the_name(name, container, fields, expected):
    result = served_by(name, container, **fields)
    assert calls(result) == expected
    assert "--model" not in result.notes
    assert "--protocol" not in result.notes


@pytest.mark.parametrize(
    ("name", "container", "flag", "value"),
    [
        ("kserve-torchserve", {"image": "ts:1", "args": ["torchserve", "--start"]}, "--model", "ocr"),
        ("ours", {"image": "nvidia/tritonserver:25"}, "--model", "yolo"),
        ("ours", {"image": "own:1"}, "--model", "mine"),
        ("ours", {"image": "own:1", "args": ["--model_name=$(FROM_A_SECRET)"]}, "--model", "mine"),
        ("ours", {"image": "own:1"}, "--protocol", "Http"),
        ("kserve-huggingfaceserver", HUGGING_FACE, "--protocol", "OpenAI"),
    ],
)
def test_what_the_manifest_cannot_tell_is_noted_until_the_flag_is_given(name, container, flag, value):
    assert f"give {flag} " in served_by(name, container).notes
    told = served_by(name, container, "any", flag, value)
    assert f"give {flag} " not in told.notes
    assert value in calls(told)


def test_kserves_vllm_runtime_has_another_image_without_a_gpu():
    def image(**fields):
        return served_by("kserve-vllmserver", {"image": "vllm/vllm-openai:1"}, **fields).server["image"]

    assert image() == "vllm/vllm-openai-cpu:1"
    assert image(resources={"limits": {"nvidia.com/gpu": 1}}) == "vllm/vllm-openai:1"


def script(text, **more):
    return {"image": "own:1", "command": ["/bin/bash", "-lc"], "args": [text], **more}


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        ({"image": "vllm/vllm-openai:1", "args": ["org/m"]}, ("OpenAI", "org/m", 8000)),
        (
            {"image": "own:1", "command": ["python3", "-m", "sglang.launch_server", "--model-path", "org/m"]},
            ("OpenAI", "org/m", 30000),
        ),
        (
            script("fetch --model other && exec vllm serve 'org/m' \\\n --port ${PORT:-9000} # --port 1"),
            ("OpenAI", "org/m", 9000),
        ),
        (
            script(
                'export M="org/$SIZE"\nvllm serve $M $MORE > log', env=variables(SIZE="7b", MORE="--port 81")
            ),
            ("OpenAI", "org/7b", 81),
        ),
        (
            {"image": "own:1", "command": ["sh", "-c", 'vllm serve "$@"', "-"], "args": ["org/m"]},
            ("OpenAI", "org/m", 8000),
        ),
        (
            {"image": "vllm/vllm-openai:1", "args": ["--model=org/$(M)"], "env": variables(M="m")},
            ("OpenAI", "org/m", 8000),
        ),
        ({"image": "ggml-org/llama.cpp:server", "args": ["-m", "a.gguf", "-a", "a"]}, ("OpenAI", "a", 8080)),
        (
            {"image": "hf/text-embeddings-inference:1", "env": variables(MODEL_ID="a/b")},
            ("OpenAI", "a/b", 80),
        ),
        (
            {
                "image": "tensorflow/serving:2",
                "env": variables(MODEL_NAME="half"),
                "ports": [{"containerPort": 8500}, {"containerPort": 8501}],
            },
            ("KServeV1", "half", 8501),
        ),
        # None of these is known to serve one model by a protocol that batches.
        ({"image": "nvidia/tritonserver:25-vllm-python-py3"}, ("Http", None, 8000)),
        (
            {"image": "vllm/vllm-openai:1", "command": ["python", "app.py", "--model", "m"]},
            ("Http", None, 8000),
        ),
        (script("vllm serve /models --served-model-name $(cat name)"), ("Http", None, 8000)),
        ({"image": "vllm/vllm-openai:1", "args": ["org/m", "--config=a.yaml"]}, ("Http", None, 8000)),
    ],
)
def test_a_deployments_server_is_known_by_its_image_or_its_command(container, expected):
    result = convert([deployment(container)])
    assert (*calls(result), result.spec["variants"][0]["port"]) == expected
    assert ("give --protocol" in result.notes) == (expected[0] == "Http")


def settings(**data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data}


def test_variables_come_from_the_config_maps_in_the_files_or_else_are_doubted():
    key = {"name": "NAME", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "alias"}}}
    server = script('vllm serve ${APP_M:-small} --port "${APP_PORT:-81}"')
    server["envFrom"] = [{"prefix": "APP_", "configMapRef": {"name": "settings"}}]
    given = convert([deployment(server), settings(M="large", PORT="82")])
    assert (*calls(given), given.spec["variants"][0]["port"]) == ("OpenAI", "large", 82)
    assert "running pod" not in given.notes
    assert "give --model or --port" in convert([deployment(server)]).notes
    named = script("vllm serve m --served-model-name $NAME", env=[key])
    assert calls(convert([deployment(named), settings(alias="chat")])) == ("OpenAI", "chat")


@pytest.mark.parametrize(
    ("text", "model", "note"),
    [
        ("vllm serve m $MORE", "m", "give --model or --port"),
        ('MORE=(--port 81)\nvllm serve m "${MORE[@]}"', "m", "give --model or --port"),
        ("vllm serve m --served-model-name `hostname -s`", None, "--model"),
        ("N=a; if true; then N=b; fi; vllm serve $N", None, "--model"),
        ("N=a; [ -d /b ] && N=b; vllm serve $N", None, "--model"),
        ("if true; then echo; fi; N=a; E=; vllm serve ${E:-b}$N", "ba", ""),
        ("if true; then N=a; vllm serve $N; else sleep 9; fi", "a", ""),
        ("if true; then N=a; else N=b; fi; vllm serve $N", None, "--model"),
        ("vllm serve m --served-model-name a & vllm bench serve --model m", "a", ""),
        ("python -m vllm.entrypoints.api_server --model m --port 81", None, "--protocol"),
        ("vllm serve m --ssl-certfile /c", "m", "without TLS"),
    ],
)
def test_a_script_is_believed_only_as_far_as_it_can_be_followed(text, model, note):
    result = convert([deployment(script(text, ports=[{"containerPort": 8000}]))])
    assert result.spec.get("modelName") == model
    assert note in result.notes
    assert ("running pod" in result.notes) == ("--port" in note)


def ports(**numbers):
    return [{"name": name.replace("_", "-"), "containerPort": number} for name, number in numbers.items()]


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        ({"image": "tensorflow/serving:2", "ports": [{"containerPort": 8500}]}, (8500, 8500)),
        ({"image": "tritonserver:25", "args": ["--grpc-port=9"], "ports": ports(a=9, b=8000)}, (8000, 9)),
        ({"image": "tritonserver:25", "ports": ports(http=8001)}, (8001, None)),
        ({"image": "torchserve:1", "ports": ports(predict=8080, http_admin=8081)}, (8080, None)),
        ({"image": "ollama:1", "env": variables(OLLAMA_HOST="[::]:81")}, (81, None)),
    ],
)
def test_a_known_server_tells_what_its_ports_are_for(container, expected):
    (variant,) = convert([deployment(container)]).spec["variants"]
    assert (variant["port"], variant.get("grpcPort")) == expected


@pytest.mark.parametrize("place", ["containers", "initContainers"])
def test_a_sidecars_port_is_taken_only_if_it_is_surely_meant(place):
    original = deployment(
        {"name": "model", "image": "vllm/vllm-openai:1", "args": ["m"], "ports": ports(api=8000)}
    )
    sidecar = {"name": "side", "image": "oauth2-proxy:7", "ports": ports(http=81)}
    if place == "initContainers":
        sidecar["restartPolicy"] = "Always"
    original["spec"]["template"]["spec"].setdefault(place, []).append(sidecar)
    assert "which of 8000, 81" in refused([original])

    selector = original["spec"]["selector"]["matchLabels"]
    spec = {"selector": selector, "ports": [{"port": 80, "targetPort": "http"}]}
    result = convert(
        [original, {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": spec}]
    )
    (variant,) = result.spec["variants"]
    assert (*calls(result), variant["port"], variant.get("container", "model")) == (
        "OpenAI",
        "m",
        81,
        "model",
    )


def test_an_application_is_not_taken_for_the_server_beside_it():
    original = deployment({"name": "app", "image": "own:1", "ports": ports(web=80)})
    beside = {"name": "tf", "image": "tensorflow/serving:2", "env": variables(MODEL_NAME="m")}
    original["spec"]["template"]["spec"]["containers"].append(beside)
    result = convert([original])
    assert (*calls(result), result.spec["variants"][0]["container"]) == ("Http", None, "app")
    assert "give --container tf" in result.notes
    assert calls(convert([original], "--container=tf")) == ("KServeV1", "m")


def test_kserves_front_container_gives_the_port_and_a_transformer_the_name():
    def read(mode, *containers):
        result = convert([annotated({"containers": list(containers)}, **{MODE: mode})], "--mode=Manage")
        (variant,) = result.spec["variants"]
        return result.spec["modelName"], variant["container"], variant["port"]

    agent = {"name": "agent", "image": "agent:1"}
    vllm = {"name": "llm", "image": "vllm/vllm-openai:1", "args": ["m"], "ports": ports(h=8000)}
    assert read("Knative", agent, vllm) == ("m", "llm", 8000)
    inner = {"name": "kserve-container", "image": "own:1", "args": ["--model_name=inner"]}
    outer = {"name": "transformer-container", "image": "own:2", "args": ["--model_name=outer"]}
    assert read("Standard", inner, outer) == ("outer", "kserve-container", 8080)


def test_the_loss_of_openshifts_check_of_callers_is_noted():
    service = annotated(sklearn(), **{"security.opendatahub.io/enable-auth": "true"})
    assert "gateway.apiKeys" in convert([service, *RUNTIMES]).notes


def test_text_generation_inference_keeps_its_adapters():
    server = {
        "image": "text-generation-inference:3",
        "env": variables(MODEL_ID="m", LORA_ADAPTERS="a=/a,o/b@v2"),
    }
    assert "the model names a, o/b" in convert([deployment(server)]).notes


def test_other_names_of_the_model_are_listed():
    arguments = """vllm serve m --served-model-name a b --lora-modules '{"name": "sql", "path": "/s"}'"""
    assert "the model names b, sql" in convert([deployment(script(arguments))]).notes


def test_a_language_models_server_without_a_health_path_gets_another_probe():
    objects = as_list([deployment({"image": "ollama/ollama:1"})])
    flags = ("convert", "-f-", "--pool=gpu", "--first-token=2s", "--per-token=100ms")
    assert "--model" in run(*flags, input=objects, status=1).stderr
    assert "tcpSocket" in run(*flags, "--model=phi", input=objects).stdout


def loose(name):
    return convert([annotated(LOOSE_PREDICTORS[name], **{MODE: "Knative"}), *RUNTIMES], "--mode=Manage")


def test_probes_get_what_knative_would_give_them():
    server = loose("probes").server
    assert server["readinessProbe"] == {"httpGet": {"path": "/up", "port": 7000}}
    assert server["livenessProbe"] == {"tcpSocket": {"port": 7000}, "periodSeconds": 5}
    assert server["startupProbe"] == {"grpc": {"port": 7000}}
    assert server["lifecycle"]["preStop"]["httpGet"]["port"] == 7000
    assert loose("probes").env["PORT"] == "7000"

    server, sidecar = loose("sidecar").pod["spec"]["containers"]
    assert server["readinessProbe"] == {"tcpSocket": {"port": 8080}}
    assert (sidecar["name"], sidecar["readinessProbe"]["httpGet"]["port"]) == ("container-1", 9100)
    assert sidecar["volumeMounts"][0]["name"] == "stored-model"


def test_the_predictors_probe_and_variable_replace_the_runtimes():
    secret = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}
    base = {"image": "a:1", "env": variables(KEY="none"), "readinessProbe": {"tcpSocket": {"port": 1}}}
    server = served_by("ours", base, env=[secret], readinessProbe={"exec": {"command": ["true"]}}).server
    assert (server["env"][0], server["readinessProbe"]) == (secret, {"exec": {"command": ["true"]}})


def test_a_mount_without_its_volume_is_refused():
    predictor = sklearn(volumeMounts=[{"name": "cache", "mountPath": "/c"}])
    assert "the volume cache" in refused([kserve(predictor), *RUNTIMES])


@pytest.mark.parametrize(
    ("annotations", "fields", "limits"),
    [
        ({"autoscaling.knative.dev/metric": "rps"}, {}, None),
        ({}, {"annotations": {"serving.knative.dev/progress-deadline": "20m"}}, None),
        ({}, {"containerConcurrency": 4, "minReplicas": 2}, {"minReplicas": 2}),
        ({}, {"scaleMetric": "concurrency", "maxReplicas": 0}, None),
        ({}, {"minReplicas": 0}, {"minReplicas": 0}),
        ({"autoscaling.knative.dev/max-scale": "7"}, {}, {"maxReplicas": 7}),
        ({"autoscaling.knative.dev/maxScale": "7"}, {"maxReplicas": 3}, {"maxReplicas": 3}),
    ],
)
def test_settings_that_only_knative_acts_on_show_that_there_is_no_ceiling(annotations, fields, limits):
    objects = [annotated(sklearn() | fields, **annotations), *RUNTIMES]
    assert convert(objects, "--mode=Manage").spec.get("limits") == limits
    assert "no safe target" in refused(objects)


@pytest.mark.parametrize(
    ("autoscaler", "limits"),
    [("hpa", {"maxReplicas": 1}), ("keda", {"minReplicas": 0, "maxReplicas": 1}), ("external", None)],
)
def test_standard_mode_has_the_bounds_of_its_class_of_autoscaler(autoscaler, limits):
    service = annotated(sklearn() | {"minReplicas": 0}, **{"serving.kserve.io/autoscalerClass": autoscaler})
    assert convert([service, *RUNTIMES]).spec.get("limits") == limits


@pytest.mark.parametrize(
    ("bounds", "limits"),
    [
        ({"minReplicaCount": 3, "maxReplicaCount": 9}, {"minReplicas": 3, "maxReplicas": 9}),
        ({"minReplicaCount": 1}, {"minReplicas": 1, "maxReplicas": 100}),
        ({"maxReplicaCount": 5}, {"minReplicas": 0, "maxReplicas": 5}),
    ],
)
def test_kedas_bounds_carry_over_and_its_own_autoscaler_does_not_count(bounds, limits):
    objects = [*load("deployment"), scaled_object(**bounds)]
    objects[2]["metadata"]["ownerReferences"] = [{"kind": "ScaledObject", "name": "s"}]
    result = convert(objects)
    assert result.spec["limits"] == limits
    assert "ScaledObject s, spec.triggers" in result.notes
    assert "HorizontalPodAutoscaler" not in result.notes
    assert ("scaling to zero" in result.notes) == (limits["minReplicas"] == 0)


def test_a_scaled_object_counts_only_for_its_own_target():
    assert "limits" not in convert([*load("deployment")[:2], scaled_object("other")]).spec
    service = annotated(sklearn(), **{"serving.kserve.io/autoscalerClass": "external"})
    result = convert([service, scaled_object("churn-predictor", minReplicaCount=2), *RUNTIMES])
    assert result.spec["limits"] == {"minReplicas": 2, "maxReplicas": 100}


def test_a_model_in_an_image_needs_no_downloader():
    def pod(mode):
        return convert([kserve(sklearn(storageUri=f"oci+{mode}://r.example/m:2")), *RUNTIMES[:3]]).pod["spec"]

    native = pod("native")
    assert native["volumes"] == [{"name": "stored-model", "image": {"reference": "r.example/m:2"}}]
    assert native["containers"][0]["volumeMounts"] == [
        {"name": "stored-model", "mountPath": "/mnt/models", "subPath": "models", "readOnly": True}
    ]
    for mode in ("modelcar", "fetch"):
        assert pod(mode)["initContainers"][0]["image"] == "r.example/m:2"


def test_grpc_never_goes_around_the_port_that_is_given():
    def ports(port):
        container = {"image": "own:1", "args": ["--http_port=8080"]}
        result = served_by("ours", container, "any", f"--port={port}", protocolVersion="grpc-v2")
        return result.spec["variants"][0].get("grpcPort"), "gRPC port 8081" in result.notes

    assert ports(8080) == (8081, False)
    assert ports(8443) == (None, True)


def test_a_disruption_budget_is_said_not_to_carry_over():
    def notes(selector):
        budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "b"}}
        return convert(
            [*load("deployment"), budget | {"spec": {"minAvailable": 2, "selector": selector}}]
        ).notes

    ours = notes({"matchLabels": {"app": "embed"}})
    assert (ours.count("PodDisruptionBudget b"), ours.count("a budget of their own")) == (1, 1)
    assert "it selects every pod" in notes({})
    assert "a budget of their own" not in notes({"matchLabels": {"app": "other"}})
