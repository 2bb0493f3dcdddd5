"""The commands, for a language model."""

import json
import random
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cli.originals import as_list
from tests.cli.support import ROOT, refusal, run, run_json, wait_until
from tools.sandbox.gateways import get

SERVICE = ROOT / "tests/simulator/chat.yaml"
SHAPE = {"concurrency": 8, "cacheTokens": 6000, "iteration": {"maxTokens": 256, "baseMs": 8, "tokenMs": 0.2}}
OBJECTIVE = ("--first-token=1h", "--per-token=1m")

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def engine():
    address = "127." + ".".join(str(random.randrange(1, 255)) for _ in range(3))
    with subprocess.Popen(
        [ROOT / "build/sandbox/engine/stand_in_engine", address, json.dumps(SHAPE)]
    ) as server:
        try:
            wait_until(lambda: get(f"http://{address}:8080/health") is not None)
            yield f"http://{address}:8080"
        finally:
            server.kill()


def write_log(headings="seconds,input_tokens,output_tokens", rows=20):
    Path("log.csv").write_text(headings + "\n" + "".join(f"{i / 10},{100 + i},5\n" for i in range(rows)))
    return "--trace=log.csv"


@pytest.mark.parametrize(
    "headings", ["seconds,input_tokens,output_tokens", "time,Prompt Tokens,completion_tokens"]
)
def test_simulate_takes_a_logs_own_tokens(headings):
    result = run_json("simulate", "-f", SERVICE, write_log(headings))
    assert result["requests"] == 20
    assert (result["tokens"]["input"], result["tokens"]["output"]) == (2190, 100)


def test_simulate_says_what_is_wrong_with_lengths():
    Path("rates.csv").write_text("seconds,requests\n0,5\n1,5\n")
    assert "--lengths" in refusal("simulate", "-f", SERVICE, "--trace=rates.csv")
    Path("lengths.csv").write_text("input_tokens,output_tokens\n10,5\n-3,5\n")
    assert "lengths.csv:3" in refusal("simulate", "-f", SERVICE, "--trace=rates.csv", "--lengths=lengths.csv")
    Path("lengths.csv").write_text("input_tokens,output_tokens\n10,\n3,\n")
    assert "is empty" in refusal("simulate", "-f", SERVICE, "--trace=rates.csv", "--lengths=lengths.csv")


def test_load_makes_up_prompts_of_the_logs_lengths_and_judges_both_times(engine):
    flags = ("load", f"--url={engine}", "--model=chat", write_log())
    result = run_json(*flags, *OBJECTIVE)
    assert (result["requests"], result["inTime"], result["tokens"]["output"]) == (20, 1, 100)
    assert result["tokens"]["input"] == pytest.approx(2190, rel=0.05)
    assert run_json(*flags, "--first-token=1h", "--per-token=1ms")["inTime"] < 0.5


def test_profile_asks_the_server_for_its_cache_and_writes_what_simulate_can_use(engine):
    service = [
        each for each in yaml.safe_load_all(SERVICE.read_text()) if each["metadata"]["name"] != "chat-gpu"
    ]
    Path("service.yaml").write_text(yaml.safe_dump_all(service))
    flags = ("--pool=gpu", "--resources=cpu=1,memory=1Gi", "--startup=40s", "--output=profile.yaml")
    done = run("profile", "-f", "service.yaml", f"--url={engine}", *flags)
    assert "was not fitted, the mean first token is within" in done.stdout
    (shape,) = yaml.safe_load(Path("profile.yaml").read_text())["spec"]["shapes"]
    assert shape["cacheTokens"] == 6000
    assert run_json("simulate", "-f", "service.yaml", "-f", "profile.yaml", write_log())["requests"] == 20


def test_import_fits_vllms_summaries():
    def summary(clients, tokens, first_ms, later_ms):
        totals = {"completed": 40, "total_input_tokens": 40 * tokens, "total_output_tokens": 4000}
        return totals | {
            "max_concurrency": clients,
            "request_rate": "inf",
            "mean_ttft_ms": first_ms,
            "mean_tpot_ms": later_ms,
        }

    runs = [summary(1, 100, 30, 20.1), summary(1, 2000, 220, 20.1), summary(4, 100, 60, 20.5)]
    Path("runs.json").write_text("".join(json.dumps(each) + "\n" for each in runs))
    flags = ("-f", SERVICE, "--pool=gpu", "--resources=cpu=1,memory=1Gi", "--startup=40s")
    assert "--cache-tokens" in refusal("profile", "import", "runs.json", *flags)
    done = run("profile", "import", "runs.json", *flags, "--cache-tokens=50000")
    iteration = yaml.safe_load(done.stdout)["spec"]["shapes"][0]["iteration"]
    assert iteration["baseMs"] == pytest.approx(20, rel=0.1)


@pytest.mark.parametrize(
    "start",
    [
        {"args": ["org/llama", "--served-model-name", "chat", "--lora-modules", "sql=/a", "legal=/b"]},
        {
            "command": ["sh", "-c"],
            "args": ["vllm serve org/llama --served_model_name=chat --lora-modules sql=/a legal=/b"],
        },
    ],
)
def test_convert_reads_vllms_flags(start):
    pod = {"spec": {"containers": [{"name": "server", "image": "vllm/vllm-openai:v1"} | start]}}
    spec = {
        "selector": {"matchLabels": {"app": "llama"}},
        "template": pod | {"metadata": {"labels": {"app": "llama"}}},
    }
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "llama"}, "spec": spec}
    done = run("convert", "-f-", "--pool=gpu", *OBJECTIVE, input=as_list([deployment]))
    converted = yaml.safe_load(done.stdout)["spec"]
    assert (converted["protocol"], converted["modelName"]) == ("OpenAI", "chat")
    assert (converted["adapters"], converted["variants"][0]["port"]) == (["sql", "legal"], 8000)
    assert set(converted["slo"]) == {"firstToken", "perToken"}


def test_convert_reads_an_llm_inference_service():
    spec = {
        "model": {"uri": "hf://org/llama", "name": "chat"},
        "template": {"containers": [{"name": "main", "image": "vllm/vllm-openai:v1"}]},
    }
    original = {
        "apiVersion": "serving.kserve.io/v1alpha1",
        "kind": "LLMInferenceService",
        "metadata": {"name": "llama"},
    }
    flags = ("convert", "-f-", "--pool=gpu", "--downloader-image=downloader:1", *OBJECTIVE)
    converted = yaml.safe_load(run(*flags, input=as_list([original | {"spec": spec}])).stdout)["spec"]
    assert converted["modelName"] == "chat"
    assert "org/llama" in json.dumps(converted["variants"][0]["template"])
    split = original | {"spec": spec | {"prefill": {"replicas": 1}}}
    assert "prefill" in run(*flags, input=as_list([split]), status=1).stderr
