"""What `make package` writes, used away from the build."""

import ctypes
import json
import re
import subprocess
import tarfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from tests.cli.support import tensor
from tests.cluster.conftest import NAME, VERSION, add_restricted_namespace
from tests.sandbox.pods import call, story
from tools.sandbox.processes import ROOT, kill, program, spawn, wait_for

AS_NOBODY = ["unshare", "--user", "--map-user=65532", "--map-group=65532"]


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def image(dist):
    """The image's root, and a command that starts its entry point there as its user."""
    if subprocess.run([*AS_NOBODY, "true"]).returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    copy, root = dist / "copy", dist / "root"
    output_of(
        program("skopeo"), "--insecure-policy", "copy", f"oci-archive:{dist / NAME}-image.tar", f"dir:{copy}"
    )
    manifest = json.loads((copy / "manifest.json").read_text())
    config, layer = [
        copy / part["digest"].removeprefix("sha256:") for part in (manifest["config"], *manifest["layers"])
    ]
    with tarfile.open(layer) as tar:
        tar.extractall(root, filter="data")
    config = json.loads(config.read_text())["config"]
    assert config["User"] == "65532:65532"
    return root, ["env", *config["Env"], *AS_NOBODY, f"--root={root}", *config["Entrypoint"]]


def test_the_tarball_needs_nothing_of_the_build(unpacked):
    assert output_of(unpacked / "bin/kubectl-spillway", "--version", env={}).strip() == VERSION
    assert ".env" not in output_of("ldd", unpacked / "bin/spillway", env={"PATH": "/usr/bin:/bin"})


def test_the_tarball_simulates_its_example(unpacked):
    example = ("-f", "examples/simulate/service.yaml", "--trace", "examples/simulate/surges.csv")
    result = json.loads(output_of("bin/spillway", "simulate", *example, "-o", "json", cwd=unpacked, env={}))
    assert result["inTime"] > 0.99
    assert result["cost"]["nodes"] > 0


def test_the_tarballs_operator_and_gateway_serve_a_request(deployed, unpacked):
    (gateway,) = deployed.serving_pods({"spillway.dev/role": "gateway", "spillway.dev/service": "toy"})
    url = f"http://{gateway['status']['podIP']}:8080/v2/models/toy/infer"
    assert call(url, json.dumps(tensor("cat")).encode())["outputs"]
    (started,) = story(deployed, gateway["metadata"]["name"], "ContainerStarted")
    assert Path(f"/proc/{started.detail['pid']}/exe").readlink() == unpacked / "bin/spillway"


def test_the_tarballs_pages_link_only_to_what_it_has(unpacked):
    assert (unpacked / "CHANGELOG.md").is_file()
    links = [
        (page.parent / target).resolve()
        for page in unpacked.rglob("*.md")
        if not page.is_relative_to(unpacked / "share")
        for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert links
    assert not [link for link in links if not link.exists()]


def test_the_tarball_trusts_the_systems_authorities(unpacked):
    folder = ctypes.CDLL(unpacked / "lib/libcrypto.so.3").X509_get_default_cert_dir
    folder.restype = ctypes.c_char_p
    assert folder() == b"/etc/ssl/certs"


def test_the_chart_archive_holds_the_crds(unpacked):
    objects = list(yaml.safe_load_all(output_of(program("helm"), "template", unpacked / f"{NAME}.tgz")))
    assert [item["kind"] for item in objects].count("CustomResourceDefinition") == 5


def test_the_image_runs_alone(image):
    assert output_of(*image[1], "--version").strip() == VERSION


def test_the_images_operator_manages_a_service_with_in_cluster_credentials(image, cluster, tmp_path):
    root, entry_point = image
    account = root / "var/run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    (account / "token").write_text(
        cluster.kubectl("create", "token", "spillway-operator", "-n", "system").stdout
    )
    (account / "namespace").write_text("system")
    (account / "ca.crt").write_text((cluster.directory / "apiserver.crt").read_text())
    server = urlsplit(json.loads(cluster.kubeconfig.read_text())["clusters"][0]["cluster"]["server"])
    env = {
        "PATH": "/usr/bin:/bin",
        "KUBERNETES_SERVICE_HOST": server.hostname,
        "KUBERNETES_SERVICE_PORT": str(server.port),
    }
    args = cluster.kubectl("get", "deploy", "-n", "system", "-ojsonpath={..containers[0].args}").stdout
    args = args.replace("$(POD_IP)", str(cluster.pod_network[1])).replace("$(POD_NAME)", "packaged")

    add_restricted_namespace(cluster, "team")
    cluster.kubectl("apply", "-n", "team", "-f", ROOT / "tests/api/resources.yaml")
    operator = spawn([*entry_point, *json.loads(args)], tmp_path / "log", env)

    def has_gateway():
        assert operator.poll() is None, (tmp_path / "log").read_text()
        return cluster.kubectl(
            "get", "pods", "-n", "team", "-l", "spillway.dev/role=gateway", "-oname"
        ).stdout

    try:
        wait_for("a gateway that the restricted standard admits", has_gateway)
    finally:
        kill(operator)
