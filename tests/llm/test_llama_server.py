"""The operator, a real llama-server, a second one as the API, the `openai` client and Prometheus.

The service has no profile at first. The tests assert counts, never times.
"""

import json
import time
from pathlib import Path

import openai
import pytest

from tests.cli.support import run
from tests.monitoring.panels import assert_every_panel_finds_data
from tools.dashboards import FOLDER
from tools.sandbox.demo.prometheus import chart_monitors, run_prometheus
from tools.sandbox.install import install_spillway
from tools.sandbox.llm_demo.chats import send
from tools.sandbox.llm_demo.stage import open_stage
from tools.sandbox.processes import wait_for

HELLO = [{"role": "user", "content": "Tell me a long story."}]
PARIS = {"type": "object", "properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]}
CALL = {"name": "weather", "arguments": '{"city": "Paris"}'}
# Even a required call may follow any amount of text, so this small model is first shown one to copy.
WEATHER = {
    "model": "chat",
    "messages": [
        {"role": "user", "content": "Weather in Paris?"},
        {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": CALL}]},
        {"role": "tool", "tool_call_id": "a", "content": "Rain"},
        {"role": "user", "content": "Weather in Paris?"},
    ],
    "tools": [
        {
            "type": "function",
            "function": {"name": "weather", "parameters": PARIS | {"additionalProperties": False}},
        }
    ],
    "tool_choice": "required",
    "parallel_tool_calls": False,
    "temperature": 0,
    "max_tokens": 200,
}
KEY = "a-key-of-the-web-team"
PROFILE = """
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: guess}
spec:
  service: chat
  variant: q8
  pool: one-core
  unit: Tokens
  shapes:
  - resources: {cpu: "1", memory: 1Gi}
    concurrency: 256
    startup: 5s
    cacheTokens: 8192
    iteration: {maxTokens: 2048, baseMs: 40, tokenMs: 5}
"""


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with open_stage(tmp_path_factory.mktemp("llm")) as stage:
        install_spillway(stage.plane)
        stage.apply(
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"web": KEY}}
        )
        # No machine is too slow for these.
        stage.service["spec"]["slo"] = {"firstToken": "2m", "perToken": "10s"}
        stage.service["spec"]["gateway"] = {"apiKeys": {"secretName": "keys"}}
        (server,) = stage.service["spec"]["variants"][0]["template"]["spec"]["containers"]
        server["args"] += ["--chat-template-file", str(Path(__file__).with_name("tools.jinja"))]
        stage.apply(*stage.pools, stage.service)
        yield stage


@pytest.fixture(scope="module")
def client(stage):
    with openai.OpenAI(base_url=stage.service_url("chat") + "/v1", api_key=KEY, max_retries=0) as client:
        yield client


def tier(client):
    answer = client.chat.completions.with_raw_response.create(model="chat", messages=HELLO, max_tokens=2)
    return answer.headers["Spillway-Tier"]


@pytest.fixture(scope="module")
def on_replica(client):
    wait_for("an answer from the replica", lambda: tier(client) == "vm", interval=1)
    return client


def test_chat_and_completions_whole_and_streamed(on_replica):
    whole = on_replica.chat.completions.create(model="chat", messages=HELLO, max_tokens=4)
    assert (whole.model, whole.usage.completion_tokens) == ("chat", 4)
    chunks = list(on_replica.chat.completions.create(model="chat", messages=HELLO, max_tokens=4, stream=True))
    assert all(chunk.choices for chunk in chunks)
    assert chunks[-1].choices[0].finish_reason == "length"
    pieces = on_replica.completions.create(model="chat", prompt="One, two,", max_tokens=4, stream=True)
    assert "".join(piece.choices[0].text for piece in pieces)
    assert [model.id for model in on_replica.models.list()] == ["chat"]


def test_responses_whole_and_streamed(on_replica):
    assert on_replica.responses.create(model="chat", input="Hello", max_output_tokens=4).output_text
    events = list(on_replica.responses.create(model="chat", input="Hello", max_output_tokens=4, stream=True))
    assert events[-1].type in {"response.completed", "response.incomplete"}


def test_tool_calls_whole_and_streamed(on_replica):
    whole = on_replica.chat.completions.create(**WEATHER)
    with on_replica.chat.completions.stream(**WEATHER, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    for answer in (whole, streamed):
        (choice,) = answer.choices
        (call,) = choice.message.tool_calls
        assert (answer.model, choice.finish_reason, call.function.name) == ("chat", "tool_calls", "weather")
        assert json.loads(call.function.arguments) == {"city": "Paris"}
        assert answer.usage.completion_tokens > 0


def test_a_prompt_past_the_context_gets_the_servers_own_refusal(on_replica):
    with pytest.raises(openai.BadRequestError, match="context"):
        on_replica.chat.completions.create(model="chat", messages=[{"role": "user", "content": "a " * 9000}])


def test_a_wrong_key_is_refused(on_replica):
    with pytest.raises(openai.AuthenticationError):
        tier(on_replica.with_options(api_key="wrong"))


def test_status_explain_and_every_panel_speak_of_tokens(stage, on_replica):
    stage.plane.kubectl("apply", "-f-", stdin=PROFILE)
    chats = [0.0]

    def ask_under_load(path, **query):
        if time.monotonic() - chats[-1] > 3:
            list(on_replica.chat.completions.create(model="chat", messages=HELLO, max_tokens=10, stream=True))
            chats.append(time.monotonic())
        return prometheus.ask(path, **query)

    with run_prometheus(
        stage.plane, chart_monitors(stage.plane, "--namespace=spillway-system")
    ) as prometheus:
        board = (FOLDER / "tokens.json").read_text()
        assert_every_panel_finds_data(ask_under_load, [board], namespace="default", service="chat")
        assert "web" in prometheus.ask("label/key/values")
    wait_for(
        "tokens in the status",
        lambda: "outputTokensPerSecond" in json.dumps(stage.get("sws", "chat")["status"]),
    )
    explanation = run("explain", "chat", f"--kubeconfig={stage.plane.kubeconfig}").stdout
    assert "within 2m to the first token and 10s for each later one" in explanation
    assert "/s out. A row is a request, planned at" in explanation


def test_with_no_replica_the_api_answers_under_our_name_with_its_key_from_the_secret(stage, on_replica):
    stage.plane.kubectl("cordon", "-l", "node.kubernetes.io/instance-type=one-core")
    stage.plane.kubectl("delete", "pods", "-l", "spillway.dev/role=replica", "--wait=false")
    wait_for("an answer from the API", lambda: tier(on_replica) == "serverless")
    assert on_replica.chat.completions.create(model="chat", messages=HELLO, max_tokens=2).model == "chat"
    before = stage.spilled()
    chats = send(stage.service_url("chat"), [0, 0], KEY)
    assert [(chat.failure, chat.spilled) for chat in chats] == [("", True)] * 2
    wait_for("the gateways to count them", lambda: stage.spilled() >= before + 2)
