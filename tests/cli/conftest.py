import threading

import pytest

from tests.cli.support import ROOT, TEXTS, tensor, write_lines
from tests.cli.toy_server import Server, Toy


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch):
    """Keeps every command away from the developer's own cluster."""
    monkeypatch.setenv("KUBECONFIG", "/nonexistent")


@pytest.fixture(scope="module")
def plane_with_crds(control_plane):
    control_plane.kubectl("apply", "--server-side", "-f", ROOT / "crds")
    control_plane.kubectl("wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")
    return control_plane


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory but for samples.jsonl."""
    monkeypatch.chdir(tmp_path)
    write_lines("samples.jsonl", map(tensor, TEXTS))
    return tmp_path


@pytest.fixture
def serve():
    servers = []

    def start(**settings):
        servers.append(server := Server(Toy(**settings)))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
