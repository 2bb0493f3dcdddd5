"""The examples' clients and servers, through `spillway gateway`."""

import base64
import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import openai
import pytest
import tritonclient.grpc
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException

from examples.clients import with_grpc, with_openai, with_tritonclient
from examples.minilm.model import Model, sample_texts
from tools.sandbox.demo.stage import MODEL
from tools.sandbox.gateways import PORT, Gateway, backend
from tools.sandbox.model_servers import GRPC_PORT, MODEL_NAME, start_kserve, start_mlserver
from tools.sandbox.processes import ROOT, wait_for

TEXTS = [*sample_texts()[:5], 'Ünïcödé, "quotes" and [brackets]']


@dataclass
class Server:
    address: str
    process: subprocess.Popen


@dataclass
class Service:
    gateway: Gateway
    server: Server

    @property
    def address(self):
        return self.gateway.url.removeprefix("http://")

    def together(self, embed):
        """Each text's answer, from requests that all waited while the server was paused."""
        self.server.process.send_signal(signal.SIGSTOP)
        with ThreadPoolExecutor(len(TEXTS)) as pool:
            answers = [pool.submit(embed, [text]) for text in TEXTS]
            try:
                wait_for(
                    "a queue", lambda: self.gateway.metric("spillway_waiting_requests") == len(TEXTS) - 1, 25
                )
            finally:
                self.server.process.send_signal(signal.SIGCONT)
        assert self.gateway.metric("spillway_calls_total", "answered") == 2
        assert self.gateway.metric("spillway_calls_total") == 2
        return np.concatenate([answer.result() for answer in answers])


@pytest.fixture(scope="module")
def servers(stage):
    starters = {"mlserver": start_mlserver, "kserve": start_kserve}
    addresses = {name: stage.new_address() for name in starters}
    return {name: Server(addresses[name], start(stage, addresses[name])) for name, start in starters.items()}


@pytest.fixture(scope="module")
def expected(servers):
    return pytest.approx(Model(MODEL, "fp32").embed_singly(TEXTS), abs=1e-5)


@pytest.fixture
def serve(stage, servers):
    def start(server, protocol, **ports):
        name = f"s-{stage.new_address().replace('.', '-')}"
        spec = {"slo": {"latency": "10m"}, "protocol": protocol, "modelName": "minilm"}
        stage.set_service(name, spec, backend("fp32", MODEL_NAME, {16: 30}, **ports))
        stage.add_replica(name, "fp32", servers[server].address)
        return Service(stage.add_gateway(name), servers[server])

    return start


@pytest.mark.parametrize("server", ["mlserver", "kserve"])
def test_tritonclient(serve, expected, server):
    service = serve(server, "OpenInference")
    assert service.together(lambda texts: with_tritonclient.embed(service.address, texts)) == expected
    for compression in ("gzip", "deflate"):
        assert with_tritonclient.embed(service.address, TEXTS, compression) == expected

    with InferenceServerClient(service.address) as client:
        assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("minilm")
        assert not client.is_model_ready("other")
        assert client.get_server_metadata()["name"] == server
        assert client.get_model_metadata("minilm")["name"] == "minilm"

        text = InferInput("text", [len(TEXTS)], "BYTES")
        text.set_data_from_numpy(np.array(TEXTS, dtype=object), binary_data=False)
        outputs = [InferRequestedOutput("embedding", binary_data=False)]
        version = "1" if server == "mlserver" else ""
        result = client.infer("minilm", [text], version, outputs, request_id="mine")
        assert result.as_numpy("embedding") == expected
        assert (result.get_response()["id"], result.get_response()["model_name"]) == ("mine", "minilm")
        with pytest.raises(InferenceServerException, match="no model 'other'"):
            client.infer("other", [text])


@pytest.mark.parametrize("server", ["mlserver", "kserve"])
@pytest.mark.parametrize("ports", [{"grpcPort": GRPC_PORT}, {}], ids=["to gRPC", "to REST"])
def test_tritonclient_over_grpc(serve, expected, server, ports):
    service = serve(server, "OpenInference", **ports)
    with tritonclient.grpc.InferenceServerClient(service.address) as client:
        assert service.together(lambda texts: with_grpc.embed(client, texts)) == expected
        assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("minilm")
        assert client.get_server_metadata().name == server
        assert client.get_model_metadata("minilm").name == "minilm"
        with pytest.raises(InferenceServerException, match=r"NOT_FOUND.*no model 'other'"):
            client.get_model_metadata("other")


@pytest.mark.parametrize("server", ["mlserver", "kserve"])
def test_a_rest_client_and_grpcurl_with_a_server_that_is_called_only_by_grpc(
    serve, expected, server, tmp_path
):
    service = serve(server, "OpenInference", port=GRPC_PORT, grpcPort=GRPC_PORT)
    assert service.together(lambda texts: with_tritonclient.embed(service.address, texts)) == expected

    described = FileDescriptorSet()
    for module in (tritonclient.grpc.model_config_pb2, tritonclient.grpc.service_pb2):
        module.DESCRIPTOR.CopyToProto(described.file.add())
    (tmp_path / "protoset").write_bytes(described.SerializeToString())
    contents = {"bytes_contents": [base64.b64encode(text.encode()).decode() for text in TEXTS]}
    inputs = [{"name": "text", "datatype": "BYTES", "shape": [len(TEXTS)], "contents": contents}]
    flags = [
        "-plaintext",
        f"-protoset={tmp_path}/protoset",
        "-d",
        json.dumps({"model_name": "minilm", "inputs": inputs}),
    ]
    printed = subprocess.check_output(
        ["grpcurl", *flags, service.address, "inference.GRPCInferenceService/ModelInfer"]
    )
    assert (
        np.reshape(json.loads(printed)["outputs"][0]["contents"]["fp32_contents"], (len(TEXTS), -1))
        == expected
    )


def test_no_grpc_call_fails_while_the_server_and_both_gateways_are_replaced(stage, servers, expected):
    def plan(*names):
        groups = [backend(name, MODEL_NAME, {16: 30}, grpcPort=GRPC_PORT) for name in names]
        stage.set_service("rolled", {"slo": {"latency": "10m"}, "modelName": "minilm"}, *groups)

    plan("mlserver")
    for name, server in servers.items():
        stage.add_replica("rolled", name, server.address)
    gateways = [stage.add_gateway("rolled") for _ in range(3)]
    # The client keeps to the first address that works, as it would to one connection through a Service.
    target = "ipv4:" + ",".join(f"{gateways[i].address}:{PORT}" for i in (1, 0, 2))
    done = threading.Event()
    calls = []

    def call_on(client):
        while not done.is_set():
            assert with_grpc.embed(client, TEXTS) == expected
            calls.append(1)

    def more_calls():
        before = len(calls)
        wait_for("calls", lambda: len(calls) > before + 10 or any(caller.done() for caller in callers), 120)

    with tritonclient.grpc.InferenceServerClient(target) as client, ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(call_on, client) for _ in range(4)]
        try:
            for names in (["mlserver", "kserve"], ["kserve"]):
                more_calls()
                plan(*names)
            for gateway in gateways[:2]:
                more_calls()
                gateway.process.terminate()
                assert gateway.process.wait(60) == 0
                stage.set_ready(gateway.pod, False)
            more_calls()
        finally:
            done.set()
        for caller in callers:
            caller.result()
    assert gateways[2].metric("spillway_answers_total", 'variant="kserve"', 'code="200"') >= 10


def test_openai(serve, expected):
    service = serve("kserve", "OpenAI")
    url = service.gateway.url
    assert service.together(lambda texts: with_openai.embed(url, texts)) == expected
    with openai.OpenAI(base_url=f"{url}/v1", api_key="unused") as client:
        reply = client.embeddings.create(model="minilm", input=TEXTS, encoding_format="float")
        assert reply.model == "minilm"
        assert np.array([item.embedding for item in reply.data]) == expected
        with pytest.raises(openai.NotFoundError) as refusal:
            client.embeddings.create(model="other", input="text")
        assert refusal.value.code == "model_not_found"


def test_curl(serve, expected):
    service = serve("kserve", "KServeV1")

    def predict(texts):
        url = f"{service.gateway.url}/v1/models/minilm:predict"
        return json.loads(
            subprocess.check_output(["curl", "-sf", url, "--json", json.dumps({"instances": texts})])
        )["predictions"]

    assert service.together(predict) == expected
    printed = subprocess.check_output([ROOT / "examples/clients/with_curl.sh", service.gateway.url])
    assert json.loads(printed)["predictions"][0] == pytest.approx(expected.expected[0], abs=1e-5)


def test_loadgen_accepts_a_run(serve, tmp_path):
    """The objective is one that a busy machine keeps. The benchmark has LoadGen judge a real one."""
    gateway = serve("mlserver", "OpenInference").gateway
    flags = ["--rate=100", "--objective=120", "--seconds=1", f"--logs={tmp_path}"]
    subprocess.run(
        [sys.executable, "-m", "examples.clients.with_loadgen", gateway.url, *flags], check=True, timeout=240
    )
    assert gateway.metric("spillway_answers_total", 'code="200"') >= 500


@pytest.mark.parametrize("server", ["mlserver", "kserve"])
def test_the_cluster_accepts_the_example(stage, server):
    stage.plane.kubectl("apply", "--dry-run=server", "-f", ROOT / "examples" / server / "service.yaml")
