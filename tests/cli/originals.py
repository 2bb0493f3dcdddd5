"""Objects for `spillway convert`, and a way to run it."""

import json
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.cli.support import run

FOLDER = Path(__file__).parent / "convert"
REQUIRED = ("--objective=300ms", "--pool=small")


def load(name):
    return list(yaml.safe_load_all((FOLDER / f"{name}.yaml").read_text()))


def kserve(predictor, name="churn", **spec):
    (service,) = load("kserve")
    service["metadata"]["name"] = name
    return service | {"spec": {"predictor": predictor, **spec}}


def sklearn(**fields):
    return {"model": {"modelFormat": {"name": "sklearn"}, **fields}}


def runtime(name, container):
    spec = {"containers": [{"name": "kserve-container", **container}]}
    head = {"apiVersion": "serving.kserve.io/v1alpha1", "kind": "ClusterServingRuntime"}
    return head | {"metadata": {"name": name}, "spec": spec}


def deployment(container):
    labels = {"app": "model"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "server", **container}]}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "model"}, "spec": spec}


def scaled_object(target="embed", **spec):
    spec |= {"scaleTargetRef": {"name": target}, "triggers": [{"type": "prometheus"}]}
    return {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "s"}, "spec": spec}


CUSTOM = {
    "containers": [
        {
            "image": "own:3",
            "args": ["--model_name", "ranker"],
            "ports": [{"containerPort": 9000}],
            "env": [{"name": "PROTOCOL", "value": "v2"}, {"name": "STORAGE_URI", "value": "s3://b/ranker"}],
        }
    ]
}
PREDICTORS = {
    "claim": sklearn(storageUri="pvc://models/churn/v3/"),
    "image": sklearn(storageUri="oci://registry.example/churn:3"),
    "secret": sklearn(storage={"key": "minio", "path": "churn", "parameters": {"type": "s3", "bucket": "b"}}),
    "several": sklearn()
    | {
        "storageUris": [
            {"uri": "s3://b/base", "mountPath": "/mnt/base"},
            {"uri": "pvc://lora", "mountPath": "/l"},
        ]
    },
    "legacy": {"pytorch": {"storageUri": "s3://b/m", "resources": {"limits": {"nvidia.com/gpu": 1}}}},
    "custom": CUSTOM,
    "native": sklearn(storageUri="oci+native://registry.example/churn:3"),
}
# These leave out what KServe or Knative fills in, and a Deployment must have.
LOOSE_PREDICTORS = {
    "probes": sklearn(
        ports=[{"containerPort": 7000}],
        readinessProbe={"httpGet": {"path": "/up", "port": 0}},
        livenessProbe={"periodSeconds": 5},
        startupProbe={"grpc": {}},
        lifecycle={"preStop": {"httpGet": {"path": "/stop", "port": "user-port"}}},
    ),
    "sidecar": {
        "restartPolicy": "OnFailure",
        "activeDeadlineSeconds": 60,
        "containers": [
            {
                "image": "own:1",
                "ports": [{"name": "http1"}],
                "readinessProbe": {"tcpSocket": {}},
                "env": [{"name": "STORAGE_URI", "value": "s3://b/m"}],
            },
            {
                "image": "watcher:1",
                "ports": [{"containerPort": 9100}],
                "readinessProbe": {"httpGet": {}},
                "volumeMounts": [{"name": "kserve-provision-location", "mountPath": "/m"}],
            },
        ],
    },
}


@dataclass
class Converted:
    services: list
    notes: str

    @property
    def spec(self):
        (service,) = self.services
        return service["spec"]

    @property
    def pod(self):
        return self.spec["variants"][0]["template"]

    @property
    def server(self):
        return self.pod["spec"]["containers"][0]

    @property
    def env(self):
        return {variable["name"]: variable["value"] for variable in self.server["env"]}


def as_list(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def converted(*arguments, **options):
    done = run("convert", *REQUIRED, *arguments, **options)
    return Converted(list(yaml.safe_load_all(done.stdout)), done.stderr)


def convert(objects, *flags):
    return converted("-f-", *flags, input=as_list(objects))


def refused(objects, *flags):
    done = run("convert", *REQUIRED, "-f-", *flags, input=as_list(objects), status=1)
    assert done.stdout == ""
    return done.stderr
