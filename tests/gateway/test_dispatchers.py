"""A service that is divided among the seats of two gateways."""

import json
import threading
import urllib.request
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tools.sandbox.gateways import PORT, backend
from tools.sandbox.processes import kill, wait_for

REPLICAS = 8


class Replica(BaseHTTPRequestHandler):
    """Answers with its own address."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"replica": self.server.server_address[0]}).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


class Divided:
    def __init__(self, stage, name):
        self.stage, self.name = stage, name
        self.divide(4)
        self.servers = [ThreadingHTTPServer((stage.new_address(), PORT), Replica) for _ in range(REPLICAS)]
        for server in self.servers:
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            stage.add_replica(name, "only", server.server_address[0])
        self.gateways = [stage.add_gateway(name, seats=2) for _ in range(2)]
        self.await_dispatchers([2, 2])

    def divide(self, dispatchers):
        spec = {"slo": {"latency": "1m"}, "modelName": "m"}
        self.stage.set_service(self.name, spec, backend("only", "m", {1: 1}), dispatchers=dispatchers)

    def await_dispatchers(self, counts):
        def now():
            return [gateway.metric("spillway_gateway_dispatching") for gateway in self.gateways]

        wait_for(f"{counts} dispatchers", lambda: now() == counts)

    def call(self, gateway, **parameters):
        tensor = {"name": "x", "shape": [1], "datatype": "INT32", "data": [1]}
        body = json.dumps({"inputs": [tensor], "parameters": parameters}).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.gateways[gateway].url}/v2/models/m/infer", body, timeout=60) as answer:
            return json.load(answer)["replica"]

    def answered(self):
        return [gateway.metric("spillway_answers_total") for gateway in self.gateways]


@pytest.fixture
def divided(stage):
    service = Divided(stage, f"d-{stage.new_address().replace('.', '-')}")
    yield service
    for server in service.servers:
        server.shutdown()


def test_calls_to_one_gateway_are_spread_over_all_seats_and_counted_once(divided):
    replicas = Counter(divided.call(1) for _ in range(400))
    assert len(replicas) >= 4
    assert divided.answered() == pytest.approx([200, 200], abs=60)

    def rows():
        reports = [json.loads(gateway.admin("/stats?since=0")) for gateway in divided.gateways]
        return sum(second[0] for report in reports for second in report["seconds"])

    wait_for("each request in the statistics", lambda: rows() == 400)


def test_a_sequence_keeps_to_one_replica_through_any_seat(divided):
    homes = defaultdict(set)
    for step in range(120):
        homes[step % 5].add(divided.call(step % 2, sequence_id=1 + step % 5))
    assert [len(each) for each in homes.values()] == [1] * 5
    assert json.loads(divided.gateways[0].admin("/stats?since=0"))["inSequences"] == 1


def test_no_request_fails_while_dispatchers_come_and_go_or_a_gateway_dies(divided):
    done = threading.Event()

    def call_on():
        while not done.is_set():
            divided.call(1)

    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(call_on) for _ in range(4)]
        try:
            for dispatchers, counts in ((1, [1, 0]), (3, [2, 1]), (2, [1, 1])):
                divided.divide(dispatchers)
                divided.await_dispatchers(counts)
            kill(divided.gateways[0].process)
            divided.await_dispatchers([0, 2])
        finally:
            done.set()
        for caller in callers:
            caller.result()
