"""Runs api_server_test.cc against a real API server."""

import base64
import json
import os
import subprocess

import pytest

from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.processes import ROOT, program


class PlaneThatTakesCertificates(ControlPlane):
    """Trusts client.crt, which makes its holder an administrator."""

    def _start(self, name, *args):
        if name == "kube-apiserver":
            request = "req -x509 -newkey rsa:2048 -nodes -subj /O=system:masters/CN=holder"
            files = "-keyout client.key -out client.crt"
            subprocess.run(
                [program("openssl"), *request.split(), *files.split()], cwd=self.directory, check=True
            )
            args = (*args, f"--client-ca-file={self.directory / 'client.crt'}")
        super()._start(name, *args)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with PlaneThatTakesCertificates(tmp_path_factory.mktemp("plane")) as started:
        yield started


def run_client_tests(kubeconfig, names):
    result = subprocess.run(
        [ROOT / "build/kube/kube_test", f"--gtest_filter=ApiServerTest.{names}"],
        env=os.environ | {"SPILLWAY_TEST_KUBECONFIG": str(kubeconfig)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[       OK ]" in result.stdout
    assert "SKIPPED" not in result.stdout


def test_the_client_with_a_token(plane):
    run_client_tests(plane.kubeconfig, "*")


@pytest.mark.parametrize("source", ["files", "data", "plugin"])
def test_the_client_with_a_certificate(plane, source):
    certificate, key = [(plane.directory / name).read_text() for name in ("client.crt", "client.key")]
    credential = json.dumps({"status": {"clientCertificateData": certificate, "clientKeyData": key}})
    users = {
        "files": {"client-certificate": "client.crt", "client-key": "client.key"},
        "data": {
            "client-certificate-data": base64.b64encode(certificate.encode()).decode(),
            "client-key-data": base64.b64encode(key.encode()).decode(),
        },
        "plugin": {"exec": {"command": "printf", "args": ["%s", credential]}},
    }
    config = json.loads(plane.kubeconfig.read_text())
    config["users"][0]["user"] = users[source]
    (plane.directory / source).write_text(json.dumps(config))
    run_client_tests(plane.directory / source, "AppliesPatchesAndDeletes")
