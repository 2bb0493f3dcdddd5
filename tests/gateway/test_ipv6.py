"""A gateway that has only IPv6: for its own ports, its replica and the API server."""

import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import ThreadingHTTPServer

import pytest

from tests.sandbox.echo import Echo
from tests.sandbox.pods import call
from tools.sandbox.gateways import backend, get
from tools.sandbox.processes import SPILLWAY, wait_for


@contextmanager
def serving(handler):
    """Gives its port at ::1."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6
        block_on_close = False

    try:
        server = Server(("::1", 0), handler)
    except OSError:
        pytest.skip("this machine has no IPv6 on loopback")
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


def test_it_follows_the_cluster_and_serves(stage, tmp_path):
    class ToApiServer(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((stage.plane.address, 6443)) as api:
                threading.Thread(target=copy, args=(api, self.request), daemon=True).start()
                copy(self.request, api)

    with serving(ToApiServer) as api_port, serving(Echo) as port:
        config = json.loads(stage.plane.kubeconfig.read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://[::1]:{api_port}"
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        spec = {"slo": {"latency": "5s"}, "protocol": "Http"}
        stage.set_service("six", spec, backend("main", "six", {1: 0.01}, port=port))
        stage.add_replica("six", "main", "::1")
        pod = stage.create_pod("six", "::1", {"spillway.dev/role": "gateway"})
        flags = ["--service=six", "--address=::1", "--namespace=default", f"--pod={pod}"]
        gateway = stage.run(
            pod,
            [SPILLWAY, "gateway", *flags],
            "http://[::1]:9090/readyz",
            KUBECONFIG=str(tmp_path / "kubeconfig"),
        )

        assert call("http://[::1]:8080/predict", b"hello")["body"] == "hello"
        in_use = wait_for("statistics", lambda: get("http://[::1]:9090/stats"))
        assert f"[::1]:{port}" in in_use
        gateway.kill()
