"""A real gateway calls the example model in AWS's own runtime client, with credentials from moto's STS."""

import http.client
import itertools
import json
import os
import queue
import ssl
import subprocess

import numpy as np
import pytest
from moto.server import ThreadedMotoServer
from moto.sts.models import sts_backends
from tritonclient.grpc import InferenceServerClient

from examples.clients import with_grpc
from examples.minilm.model import Model
from examples.minilm.prepare import download
from tests.serverless.lambda_service import INVOKE, REGION, FrontEnd, RuntimeApi, serving
from tools.sandbox.demo.stage import MODEL
from tools.sandbox.gateways import PORT, Stage, backend
from tools.sandbox.processes import program

ACCOUNT = "123456789012"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/minilm-gateway"
SPEC = {"slo": {"latency": "60s"}, "modelName": "minilm"}
TEXTS = ['A "quoted" café.', "Another line\nof text."]
SERVICES = (f"lambda-{number}" for number in itertools.count())
BOTH_WAYS = pytest.mark.parametrize("path", ["", INVOKE], ids=["function URL", "Invoke"])


def credentials(key):
    if key == "STATIC":
        return "right", None
    (role,) = [role for role in sts_backends[ACCOUNT]["aws"].assumed_roles if role.access_key_id == key]
    assert role.role_arn == ROLE
    return role.secret_access_key, role.session_token


@pytest.fixture(scope="module")
def stage(control_plane):
    with Stage(control_plane) as stage:
        yield stage


@pytest.fixture(scope="module")
def aws(stage):
    download(MODEL)
    address, events = stage.new_address(), queue.Queue()
    key, certificate = (stage.plane.directory / name for name in ("lambda.key", "lambda.crt"))
    make = f"req -x509 -newkey ed25519 -nodes -subj /CN=lambda -addext subjectAltName=IP:{address}".split()
    subprocess.run(
        [program("openssl"), *make, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with (
        serving(address, RuntimeApi, events=events) as runtime,
        serving(
            address, FrontEnd, tls, events=events, credentials=credentials, certificate=certificate
        ) as front,
    ):
        command = [program("python"), "-m", "awslambdaric", "tests.serverless.faulty.handler"]
        stage.run(
            "runtime",
            command,
            AWS_LAMBDA_RUNTIME_API=runtime.address,
            MODEL_FOLDER=str(MODEL),
            MODEL_VARIANT="fp32",
        )
        yield front


@pytest.fixture(scope="module")
def irsa(stage):
    """The variables that EKS gives a pod."""
    sts = ThreadedMotoServer(stage.new_address(), 0, verbose=False)
    sts.start()
    token = stage.plane.directory / "token"
    token.write_text(stage.plane.kubectl("create", "token", "default", "--audience=sts.amazonaws.com").stdout)
    url = "http://{}:{}".format(*sts.get_host_and_port())
    yield {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": str(token), "AWS_ENDPOINT_URL_STS": url}
    sts.stop()


@pytest.fixture
def start(stage, aws, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)

    def start(path, **env):
        service, aws.connections = next(SERVICES), set()
        url = f"https://{aws.address}{path}"
        stage.set_service(
            service, SPEC, backend("fn", "minilm", {1: 30}, url=url, provider="AwsLambda", maxInstances=1)
        )
        return stage.add_gateway(service, SSL_CERT_FILE=str(aws.certificate), AWS_REGION=REGION, **env)

    return start


def infer(gateway, texts=TEXTS, query="", headers=()):
    body = json.dumps(
        {"inputs": [{"name": "text", "datatype": "BYTES", "shape": [len(texts)], "data": texts}]},
        ensure_ascii=False,
    )
    connection = http.client.HTTPConnection(gateway.address, PORT, timeout=120)
    connection.request("POST", f"/v2/models/minilm/infer{query}", body.encode(), dict(headers))
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def log_of(stage, gateway):
    return (stage.plane.logs / f"{gateway.pod}.log").read_text()


@BOTH_WAYS
def test_a_grpc_client_is_answered_by_the_function(start, irsa, path):
    with InferenceServerClient(f"{start(path, **irsa).address}:{PORT}") as client:
        assert np.allclose(with_grpc.embed(client, TEXTS), Model(MODEL, "fp32").embed(TEXTS), atol=1e-5)


@BOTH_WAYS
def test_answers_as_the_model_does_over_one_connection(start, aws, irsa, path):
    gateway = start(path, **irsa)
    expected = Model(MODEL, "fp32").embed(TEXTS).ravel()
    for query in ("", "?z=a+b&y=%7e%2F&flag"):
        status, body = infer(gateway, query=query)
        assert status == 200, body
        assert np.allclose(json.loads(body)["outputs"][0]["data"], expected, atol=1e-5)
    status, body = infer(gateway, ["a"] * 33)
    assert (status, "33 rows" in body) == (400, True)
    assert len(aws.connections) == 1


@BOTH_WAYS
def test_a_handler_that_raises_is_a_failure(stage, start, path):
    gateway = start(path, AWS_ACCESS_KEY_ID="STATIC", AWS_SECRET_ACCESS_KEY="right")
    assert infer(gateway)[0] == 200
    status, body = infer(gateway, ["private"], headers={"X-Fail": "1"})
    assert status == 502
    assert ("MemoryError" if path else "status 502") in log_of(stage, gateway)
    assert "private" not in body + log_of(stage, gateway)


def test_a_wrong_key_is_the_gateways_fault_and_not_the_callers(stage, start):
    gateway = start("", AWS_ACCESS_KEY_ID="STATIC", AWS_SECRET_ACCESS_KEY="wrong")
    assert infer(gateway)[0] == 503
    assert "Lambda answered 403: AccessDeniedException" in log_of(stage, gateway)
