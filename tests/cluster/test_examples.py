"""The examples for real clusters. A dry run stores nothing, so none of their URLs is called."""

import csv
import re
import subprocess

import boto3
import pytest
import yaml
from moto import mock_aws

from tests.shared import shared
from tools.sandbox.processes import ROOT

EXAMPLES = [ROOT / "examples" / name for name in ("eks", "eks-vllm", "gke", "cluster-api")]
OTHERS = {
    "karpenter.yaml": "karpenter.sh_nodepools.yaml",
    "machines.yaml": "cluster.x-k8s.io_machinedeployments.yaml",
    "knative.yaml": "serving.knative.dev_services.yaml",
}
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda folder: folder.name)


def documents(path):
    return list(yaml.safe_load_all(path.read_text()))


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=f"{path.parent.name}/{path.name}")
        for path in sorted((ROOT / "examples").glob("*/*.yaml"))
    ],
)
def test_the_cluster_accepts(cluster, path):
    if path.name in OTHERS:
        cluster.kubectl("apply", "--server-side", "-f", shared(f"upstream/crds/{OTHERS[path.name]}"))
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    result = cluster.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", path)
    assert result.stdout.count("server dry run") == len(documents(path))


@each_example
def test_the_service_names_the_examples_pools(example):
    (variant,) = documents(example / "service.yaml")[-1]["spec"]["variants"]
    pools = {pool["metadata"]["name"]: pool["spec"] for pool in documents(example / "pools.yaml")}
    assert all("nodes" in pools[name] for name in variant["pools"])
    assert all("serverless" in pools[endpoint["pool"]] for endpoint in variant["endpoints"])


@each_example
def test_the_commands_are_shell_and_use_every_file(example):
    commands = "".join(re.findall(r"```sh\n(.*?)```", (example / "README.md").read_text(), re.DOTALL))
    subprocess.run(["bash", "-n"], input=commands, text=True, check=True)
    named = set(re.findall(r"[\w-]+\.(?:yaml|json)\b", commands))
    assert named == {path.name for path in example.iterdir()} - {"README.md"}


def test_the_iam_documents_are_well_formed():
    def text(name):
        return (ROOT / "examples/eks" / name).read_text()

    with mock_aws():
        iam = boto3.client("iam", region_name="us-east-1")
        iam.create_role(RoleName="gateway", AssumeRolePolicyDocument=text("gateway-trust.json"))
        iam.put_role_policy(
            RoleName="gateway", PolicyName="invoke", PolicyDocument=text("gateway-policy.json")
        )
        for name in ("gateway-trust.json", "function-trust.json"):
            iam.update_assume_role_policy(RoleName="gateway", PolicyDocument=text(name))


def test_the_image_has_the_versions_that_are_tested():
    pins = re.findall(r"\S+==\S+", (ROOT / "examples/minilm/Containerfile").read_text())
    assert pins
    assert set(pins) <= set((ROOT / "environment.yml").read_text().split())


def test_the_prices_are_the_list_prices():
    def table(name):
        return list(csv.DictReader(shared(f"data/prices/{name}").read_text().splitlines()))

    pools = {
        (folder.name, pool["metadata"]["name"]): pool["spec"]
        for folder in EXAMPLES
        for pool in documents(folder / "pools.yaml")
    }
    hourly = {
        row["instance_type"]: float(row["on_demand_usd_per_hour"]) for row in table("aws_ec2_us-east-1.csv")
    }
    for example in ("eks", "cluster-api"):
        assert pools[example, "c6i-large"]["nodes"]["pricePerHour"] == hourly["c6i.large"]

    listed = {(row["mode"], row["item"]): float(row["usd"]) for row in table("serverless.csv")}
    function, run = pools["eks", "lambda"]["serverless"], pools["gke", "cloud-run"]["serverless"]
    assert function["pricePerGiBSecond"] == listed["x86", "duration"]
    assert function["pricePerMillionRequests"] == listed["x86 and arm64", "requests"]
    for field, item in {"CPUSecond": "cpu", "GiBSecond": "memory", "MillionRequests": "requests"}.items():
        assert run[f"pricePer{field}"] == listed["request-based", item]
