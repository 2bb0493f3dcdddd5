"""The profiler's check of batched answers, on a real model in 16-bit floats."""

import os
import subprocess
from pathlib import Path

import pytest

from examples.minilm.model import SAMPLES
from tests.cli.support import ROOT, run_json

ENVIRONMENT = "build/environments/reranker"


@pytest.fixture(scope="module")
def url():
    subprocess.run(
        [ROOT / "tools/install-env.sh", ENVIRONMENT, "examples/reranker/environment.yml"], check=True
    )
    command = [ROOT / ENVIRONMENT / "bin/python", Path(__file__).with_name("half_precision_server.py")]
    environment = os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.terminate()


def batched(url, model, *flags):
    """What the profiler makes of batches of eight."""
    quick = ("--batch-sizes=8", "--calls=100", "--max-drift=1000", "--timeout=3m")
    report = run_json("profile", f"--url={url}", f"--model={model}", f"--samples={SAMPLES}", *quick, *flags)
    return report["rows"][-1]


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_rounding_allows_batches_and_swapped_rows_do_not(url, precision):
    assert "p99Seconds" in batched(url, precision)
    assert batched(url, f"{precision}-swapped")["result"] == "AnswersDiffer"


def test_the_model_does_round_differently_in_a_batch(url):
    assert batched(url, "bfloat16", "--tolerance=0.001")["result"] == "AnswersDiffer"
