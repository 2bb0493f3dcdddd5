"""`spillway gateway` following a real API server."""

import json
import queue
import re
import ssl
import subprocess
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest

from tools.sandbox.gateways import PORT, backend, get
from tools.sandbox.processes import ROOT, program, wait_for

SPEC = {"slo": {"latency": "10m"}, "protocol": "Http"}
GROUP = backend("main", "m", {1: 30}, concurrency=4)


class Handler(BaseHTTPRequestHandler):
    """Answers with its own address. A POST streams the events that the test puts in `events`."""

    def do_GET(self):
        self.server.called.set()
        self.server.open.wait()
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.server_address[0])))
        self.end_headers()
        self.wfile.write(self.server.server_address[0].encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in iter(self.server.events.get, None):
            self.wfile.write(f"data: {event}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def start_server(stage):
    servers = []

    def start(tls=None):
        server = ThreadingHTTPServer((stage.new_address(), PORT), Handler)
        server.address, server.events = server.server_address[0], queue.Queue()
        server.called, server.open = threading.Event(), threading.Event()
        server.open.set()
        if tls:
            server.socket = tls(server.address).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def who_answers(gateway):
    with urllib.request.urlopen(gateway.url, timeout=60) as response:
        return response.read().decode()


def wait_until_served_by(gateway, *servers):
    addresses = {server.address for server in servers}
    wait_for(f"answers from {addresses}", lambda: {who_answers(gateway) for _ in range(16)} == addresses)


def test_routes_to_ready_replicas_that_are_not_being_deleted(stage, start_server):
    first, second = start_server(), start_server()
    stage.set_service("pods", SPEC, GROUP)
    gateway = stage.add_gateway("pods")
    pods = [stage.add_replica("pods", "main", server.address) for server in (first, second)]
    wait_until_served_by(gateway, first, second)
    stage.set_ready(pods[0], False)
    wait_until_served_by(gateway, second)
    stage.set_ready(pods[0], True)
    stage.plane.kubectl("delete", "pod", pods[1], "--wait=false")
    wait_until_served_by(gateway, first)

    statistics = json.loads(gateway.admin(f"/stats?since={int(time.time()) - 3600}"))
    assert [correction["name"] for correction in statistics["corrections"]] == ["main"]
    assert gateway.admin("/stats?since=yesterday") is None


def test_prometheus_reads_the_metrics_that_the_manual_lists(stage, start_server, tmp_path):
    stage.set_service("metered", SPEC, GROUP)
    stage.add_replica("metered", "main", start_server().address)
    gateway = stage.add_gateway("metered")
    who_answers(gateway)
    manual = (ROOT / "docs" / "metrics.md").read_text()
    assert [
        name for name in re.findall(r"# TYPE (\S+)", gateway.admin("/metrics")) if f"`{name}`" not in manual
    ] == []

    job = {
        "job_name": "gateway",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [f"{gateway.address}:9090"]}],
    }
    (tmp_path / "config").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"{stage.new_address()}:9090"
    flags = [
        f"--config.file={tmp_path}/config",
        f"--storage.tsdb.path={tmp_path}",
        f"--web.listen-address={address}",
    ]
    prometheus = stage.run("prometheus", [program("prometheus"), *flags], f"http://{address}/-/ready")
    query = f'http://{address}/api/v1/query?query=spillway_request_duration_seconds_bucket{{le="600"}}'
    (in_time,) = wait_for("a scrape", lambda: json.loads(get(query))["data"]["result"])
    prometheus.terminate()
    assert in_time["value"][1] == "1"


def test_the_oldest_gateway_dispatches_and_drains_on_sigterm(stage, start_server):
    server = start_server()
    stage.set_service("pair", SPEC, GROUP)
    stage.add_replica("pair", "main", server.address)
    oldest = stage.add_gateway("pair")
    time.sleep(1)  # Creation times are in whole seconds.
    newest = stage.add_gateway("pair")
    assert who_answers(newest) == server.address
    assert (oldest.metric("spillway_answers_total"), newest.metric("spillway_hops_total")) == (1, 1)

    server.open.clear()
    server.called.clear()
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(who_answers, gateway) for gateway in (oldest, newest)]
        wait_for("both calls", lambda: oldest.metric("spillway_batch_rows_count") == 3)
        oldest.process.terminate()
        wait_for("the drain", lambda: oldest.admin("/readyz") is None)
        server.open.set()
    assert [answer.result() for answer in answers] == [server.address] * 2
    assert oldest.process.wait(60) == 0
    assert who_answers(newest) == server.address


def test_openais_client_gets_each_event_before_the_next_is_made(stage, start_server):
    server = start_server()
    stage.set_service("chat", SPEC | {"protocol": "OpenAI"}, GROUP)
    stage.add_replica("chat", "main", server.address)
    with openai.OpenAI(
        base_url=f"{stage.add_gateway('chat').url}/v1", api_key="unused", timeout=60
    ) as client:
        stream = client.chat.completions.create(model="chat", messages=[], stream=True)
        for word in ("one", "two"):
            server.events.put(json.dumps({"choices": [{"index": 0, "delta": {"content": word}}]}))
            assert next(stream).choices[0].delta.content == word
        server.events.put("[DONE]")
        server.events.put(None)
        assert list(stream) == []


@pytest.mark.parametrize(
    ("case", "refusal"), [("trusted", ""), ("unknown", "self-signed"), ("misnamed", "mismatch")]
)
def test_an_endpoint_must_prove_its_name(stage, start_server, tmp_path, case, refusal):
    certificate, key = tmp_path / "crt", tmp_path / "key"

    def tls(address):
        name = "DNS:other.example" if case == "misnamed" else f"IP:{address}"
        make = [
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            "-subj",
            "/CN=test",
            "-addext",
            f"subjectAltName={name}",
        ]
        subprocess.run(
            [program("openssl"), *make, "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        return context

    server = start_server(tls)
    stage.set_service(
        case, SPEC, backend("function", "m", {1: 30}, url=f"https://{server.address}:{PORT}", maxInstances=1)
    )
    gateway = stage.add_gateway(case, **({} if case == "unknown" else {"SSL_CERT_FILE": str(certificate)}))
    if not refusal:
        assert who_answers(gateway) == server.address
        return
    with pytest.raises(urllib.error.HTTPError, match="503"):
        who_answers(gateway)
    assert not server.called.is_set()
    assert refusal in (stage.plane.logs / f"{gateway.pod}.log").read_text()
