"""What `spillway convert` prints, running in the sandbox beside the Deployment that it came from."""

from dataclasses import replace

import yaml

from examples.minilm.model import SAMPLES
from tests.cli.support import run, run_json
from tools.sandbox.demo.stage import NODE, POOLS, REPLICAS, open_stage
from tools.sandbox.demo.traffic import Phase, Traffic
from tools.sandbox.install import install_spillway

LABELS = {"app": "embed", "tier": "models"}


def originals(template):
    pod = template | {"metadata": {"labels": LABELS}}
    deployment = {"selector": {"matchLabels": {"app": "embed"}}, "template": pod}
    service = {"selector": {"tier": "models"}, "ports": [{"port": 8000, "targetPort": 8080}]}
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "embed"}, "spec": deployment},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "embed"}, "spec": service},
    ]


def test_the_result_serves_in_both_modes_and_the_original_notices_nothing(tmp_path):
    with open_stage(tmp_path / "stage", replace(NODE, boot_seconds=1)) as stage:
        plane = stage.plane
        install_spillway(plane, "--set=replicas=1")
        stage.apply(*yaml.safe_load_all(POOLS.read_text()))
        stage.apply(*originals(stage.service["spec"]["variants"][0]["template"]))
        (theirs,) = stage.cloud.wait_for("the original", lambda: stage.cloud.serving_pods(LABELS))
        traffic = Traffic.generate(tmp_path / "trace.csv", [Phase(2, 2)])

        def adopt(mode):
            flags = ("--objective=30s", "--pool=c6i-large", "--protocol=OpenInference", "--model=minilm")
            done = run("convert", "deploy/embed", "--kubeconfig", plane.kubeconfig, f"--mode={mode}", *flags)
            plane.kubectl("apply", "-f-", stdin=done.stdout)
            plane.kubectl("wait", "sws/embed", "--for=condition=Ready", "--timeout=2m")

        def failures():
            url = f"http://{stage.get('service', 'embed-spillway')['spec']['clusterIP']}:8000"
            flags = (f"--url={url}", "--model=minilm", f"--samples={SAMPLES}", "--objective=30s")
            return run_json("load", *flags, *traffic.flags)["failed"]

        adopt("Recommend")
        assert failures() == 0
        assert stage.cloud.serving_pods(REPLICAS) == []

        adopt("Manage")
        stage.cloud.wait_for("a replica", lambda: stage.cloud.serving_pods(REPLICAS))
        assert failures() == 0
        for selector in ("app=embed", "tier=models"):
            pods = stage.get("pods", "-l", selector)["items"]
            assert [pod["metadata"]["uid"] for pod in pods] == [theirs["metadata"]["uid"]]
        assert stage.get("deployment", "embed")["metadata"]["generation"] == 1
