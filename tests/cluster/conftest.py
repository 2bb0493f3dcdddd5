import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

from tests.cli import toy_server
from tests.cli.support import TEXTS, tensor
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.objects import condition
from tools.sandbox.processes import ROOT

CHART = ROOT / "charts/spillway"
RELEASE = ("spillway", "--namespace=system")
VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
NAME = f"spillway-{VERSION}"
TOY = Path(__file__).with_name("toy.yaml")
AS_GITOPS = ("--server-side", "--field-manager=gitops")


def get(plane, *what):
    return json.loads(plane.kubectl("get", *what, "-ojson").stdout)


def add_restricted_namespace(plane, name):
    plane.kubectl("create", "namespace", name)
    plane.kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")


def install(plane, chart=CHART):
    """Installs the chart in a namespace that enforces the restricted Pod Security Standard."""
    add_restricted_namespace(plane, "system")
    plane.helm("install", *RELEASE, chart)
    plane.kubectl("wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """A control plane with the chart installed. It has no nodes, so the operator does not run."""
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as plane:
        install(plane)
        yield plane


@pytest.fixture(scope="package")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "tools.package", folder], cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="package")
def unpacked(dist):
    with tarfile.open(dist / f"{NAME}-linux-amd64.tar.gz") as tar:
        tar.extractall(dist / "some other folder", filter="data")
    return dist / "some other folder" / NAME


class Deployed(Cloud):
    """Notes the role of each pod that it sees running, since some last only a while."""

    def __init__(self, plane, images):
        super().__init__(plane, images)
        self.roles = set()

    async def note_roles(self):
        running = (pod for pod in self.pods.items() if pod["status"]["phase"] == "Running")
        self.roles |= {pod["metadata"]["labels"].get("spillway.dev/role", "operator") for pod in running}

    def is_toy_done(self):
        toy = get(self.plane, "-nteam", "sws/toy")
        return all(
            condition(toy, kind).get("status") == "True" for kind in ("Profiled", "RolledOut", "Ready")
        )


@pytest.fixture(scope="package")
def deployed(unpacked, tmp_path_factory):
    """The tarball's chart and program, once they have profiled and rolled out toy.yaml."""
    folder = tmp_path_factory.mktemp("deployed")
    images = {
        f"spillway:{VERSION}": ["env", "-C", str(folder), str(unpacked / "bin/spillway")],
        "toy": ["env", "-C", str(folder), sys.executable, "-S", toy_server.__file__],
    }
    with ControlPlane(folder / "plane") as plane, Deployed(plane, images) as cloud:
        cloud.keep_doing(cloud.note_roles)
        cloud.call(cloud.nodes.register("rack-1", {"cpu": "4"}, {"pool": "rack"}, annotations={}))
        install(plane, unpacked / f"{NAME}.tgz")
        add_restricted_namespace(plane, "team")
        samples = "".join(json.dumps(tensor(text)) + "\n" for text in TEXTS)
        plane.kubectl("create", "configmap", "samples", "-nteam", f"--from-literal=samples.jsonl={samples}")
        plane.kubectl("apply", *AS_GITOPS, "-f", TOY)
        cloud.wait_for("the service", cloud.is_toy_done, timeout=300)
        yield cloud
