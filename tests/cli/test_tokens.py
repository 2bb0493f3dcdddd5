"""The commands, for a language model."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.cli import token_servers
from tests.cli.originals import as_list
from tests.cli.support import ROOT, refusal, run, run_json, start, write_lines

SERVICE = ROOT / "tests/simulator/chat.yaml"
SHAPE = {"concurrency": 8, "cacheTokens": 6000, "iteration": {"maxTokens": 256, "baseMs": 8, "tokenMs": 0.2}}
KEY = "a-key-of-the-account"
AUTH = {
    "header": {"name": "Authorization", "prefix": "Bearer ", "secretKeyRef": {"name": "api", "key": "token"}}
}
OBJECTIVE = ("--first-token=1h", "--per-token=1m")

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def engine():
    with token_servers.run_engine(SHAPE) as address:
        yield f"http://{address}:8080"


def write_service(path, **endpoint):
    """Writes the service and its pools, with no profiles."""
    *pools, service, _, _ = yaml.safe_load_all(SERVICE.read_text())
    service["spec"]["variants"][0]["endpoints"][0] |= endpoint
    path.write_text(yaml.safe_dump_all([*pools, service]))
    return path


@pytest.fixture(scope="module")
def api():
    with token_servers.run_api(KEY) as api:
        yield api


@pytest.fixture(scope="module", autouse=True)
def long_profiles(tmp_path_factory, api):
    """These two mostly wait, so they run beside the other tests. Gives a function that waits for one."""
    folder = tmp_path_factory.mktemp("profiles")
    (folder / "secrets/api").mkdir(parents=True)
    (folder / "secrets/api/token").write_text(KEY)
    service = write_service(folder / "service.yaml", url=api.url, auth=AUTH)
    engine = f"PYTHONPATH={ROOT} exec {sys.executable} -m {token_servers.__name__}"
    sweep = ("--pool=gpu", "--resources=cpu=1,memory=1Gi", "--parameter=CACHE_TOKENS=900,1200")
    flags = {"api": ("--endpoint=hosted",), "sweep": (*sweep, f"--command={engine}")}
    options = {"cwd": folder, "env": os.environ | {"SPILLWAY_SECRETS_FOLDER": str(folder / "secrets")}}
    runs = {}

    def finish(name):
        assert runs[name].wait(timeout=600) == 0, runs[name].communicate()
        return service, folder / f"{name}.yaml"

    with ExitStack() as stack:
        for name, own in flags.items():
            runs[name] = stack.enter_context(
                start("profile", "-f", service, *own, f"--output={name}.yaml", **options)
            )
            stack.callback(runs[name].terminate)
        yield finish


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


def assert_page_speaks_of_tokens(name):
    page = Path(name).read_text()
    assert "20 requests with 2,190 tokens in and 100 out" in page
    for words in (
        "Tokens a second",
        "First token against the objective",
        "Time per token against the objective",
    ):
        assert words in page
    return page


def test_simulates_page_speaks_of_tokens():
    run("simulate", "-f", SERVICE, write_log(), "--report=page.html")
    assert_page_speaks_of_tokens("page.html")


def test_report_judges_both_times_and_not_an_answers_length():
    def chat(number, first=0.1, later=0.07):
        times = {"due": 1, "firstToken": first, "perToken": later, "latency": first + 4 * later}
        return times | {"status": 200, "inputTokens": 100 + number, "outputTokens": 5}

    # All but the last two are in time, though they end after the first token's 1.5 s.
    write_lines("log", [*(chat(i, first=1.4) for i in range(18)), chat(18, first=2), chat(19, later=0.1)])
    Path("fleet").write_text(json.dumps({"seconds": 10, "cost": {"nodes": 1}}))
    run("report", "-f", SERVICE, "--log=log", "--fleet=fleet", "--output=page.html")
    assert ">90.00%<" in assert_page_speaks_of_tokens("page.html")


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

    both = [each | {"model_id": "chat"} for each in runs] + [
        summary(1, 100, 900, 90) | {"model_id": "big"}
    ] * 3
    Path("both.json").write_text("".join(json.dumps(each) + "\n" for each in both))
    command = ("profile", "import", "both.json", *flags, "--cache-tokens=50000")
    assert "choose one of big, chat with --model" in refusal(*command)
    assert "3 different loads" in refusal(*command, "--model=big")
    assert run(*command, "--model=chat").stdout == done.stdout

    Path("runs.json").write_text("".join(json.dumps(each | {"num_prompts": 50}) + "\n" for each in runs))
    assert "10 of a run's 50 requests failed" in refusal(
        "profile", "import", "runs.json", *flags, "--cache-tokens=50000"
    )


@pytest.mark.parametrize("is_older", [False, True])
def test_import_fits_guidellms_benchmarks_in_either_layout(is_older):
    def benchmark(streams, tokens, first_ms, later_ms, errored=0):
        means = {
            "prompt_token_count": tokens,
            "output_token_count": 100,
            "time_to_first_token_ms": first_ms,
            "inter_token_latency_ms": later_ms,
        }
        metrics = {name: {"successful": {"mean": mean}} for name, mean in means.items()}
        totals = {"request_totals": {"successful": 40, "errored": errored}}
        settings = {"strategy": {"type_": "concurrent", "streams": streams}}
        if is_older:
            return {"args": settings, "worker": {"backend_model": "m"}, "metrics": metrics} | totals
        return {"config": settings | {"backend": {"model": "m"}}, "metrics": metrics | totals}

    def command(*benchmarks):
        Path("benchmarks.json").write_text(json.dumps({"benchmarks": benchmarks}))
        flags = ("--pool=gpu", "--resources=cpu=1,memory=1Gi", "--startup=40s", "--cache-tokens=50000")
        return ("profile", "import", "benchmarks.json", "-f", SERVICE, "--model=m", *flags)

    done = run(
        *command(benchmark(1, 100, 30, 20.1), benchmark(1, 2000, 220, 20.1), benchmark(4, 100, 60, 20.5))
    )
    assert yaml.safe_load(done.stdout)["spec"]["shapes"][0]["iteration"]["baseMs"] == pytest.approx(
        20, rel=0.1
    )
    assert "9 of a run's 49 requests failed" in refusal(*command(benchmark(1, 100, 30, 20.1, errored=9)))


@pytest.mark.parametrize(
    "launch",
    [
        {"args": ["org/llama", "--served-model-name", "chat", "--lora-modules", "sql=/a", "legal=/b"]},
        {
            "command": ["sh", "-c"],
            "args": ["vllm serve org/llama --served_model_name=chat --lora-modules sql=/a legal=/b"],
        },
    ],
)
def test_convert_reads_vllms_flags(launch):
    pod = {"spec": {"containers": [{"name": "server", "image": "vllm/vllm-openai:v1"} | launch]}}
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


def test_profile_stops_at_a_key_that_the_api_refuses():
    with token_servers.run_api(KEY) as api:
        service = write_service(Path("service.yaml"), url=api.url)
        assert "401" in refusal(
            "profile", "-f", service, "--endpoint=hosted", "-H", "Authorization: Bearer old"
        )
    assert api.answered == []


def test_a_sweep_of_an_engine_setting_keeps_a_shape_for_each_value(long_profiles):
    _, profile = long_profiles("sweep")
    shapes = yaml.safe_load(profile.read_text())["spec"]["shapes"]
    assert sorted((shape["cacheTokens"], shape["parameters"]) for shape in shapes) == [
        (900, {"CACHE_TOKENS": "900"}),
        (1200, {"CACHE_TOKENS": "1200"}),
    ]


def test_profile_times_a_hosted_api_with_its_key_and_its_name_for_the_model(long_profiles, api):
    _, profile = long_profiles("api")
    spec = yaml.safe_load(profile.read_text())["spec"]
    (shape,) = spec["shapes"]
    assert (spec["unit"], spec["pool"], shape["endpoint"]) == ("Tokens", "api", "hosted")
    assert set(shape["firstToken"]) == set(shape["perToken"]) == {"p50", "p99"}
    # A provider may refuse a field that only engines know.
    assert [(body["model"], "ignore_eos" in body) for body in api.answered] == [("theirs", False)] * 100


def test_simulate_can_use_the_sweep_and_the_apis_profile(long_profiles):
    (service, sweep), (_, hosted) = long_profiles("sweep"), long_profiles("api")
    assert run_json("simulate", "-f", service, "-f", sweep, "-f", hosted, write_log())["requests"] == 20


def test_a_header_stands_in_for_the_endpoints_secret(tmp_path):
    with token_servers.run_api(KEY) as api:
        service = write_service(tmp_path / "service.yaml", url=api.url, auth=AUTH)
        flags = ("--endpoint=hosted", "-H", f"Authorization: Bearer {KEY}", "--budget=3s")
        done = run("profile", "-f", service, *flags, status=1)
    assert api.answered, done.stderr
