"""The examples' clients and servers, through `spillway gateway`."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import openai
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException

from examples.clients import with_openai, with_tritonclient
from examples.minilm.model import Model, sample_texts
from tools.sandbox.demo.stage import MODEL
from tools.sandbox.gateways import Gateway, backend
from tools.sandbox.model_servers import MODEL_NAME, start_kserve, start_mlserver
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
    def start(server, protocol):
        name = f"s-{stage.new_address().replace('.', '-')}"
        spec = {"slo": {"latency": "10m"}, "protocol": protocol, "modelName": "minilm"}
        stage.set_service(name, spec, backend("fp32", MODEL_NAME, {16: 30}))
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
