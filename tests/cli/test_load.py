import json
import signal
import socket
from pathlib import Path

import pytest

from tests.cli.support import TEXTS, read_lines, refusal, run, run_json, start, wait_until
from tests.shared import shared

pytestmark = pytest.mark.usefixtures("folder")


def load(url, times, *flags):
    Path("trace.csv").write_text("time\n" + "".join(f"{due}\n" for due in times))
    return (
        "load",
        "--trace=trace.csv",
        f"--url={url}",
        "--model=toy",
        "--samples=samples.jsonl",
        "--log=log.jsonl",
        *flags,
    )


def test_counts_what_the_client_saw(serve):
    server = serve(fail_on="c")
    flags = ("--objective=1m", "--log-answers", "-H", "Authorization: Bearer key")
    result = run_json(*load(server.url, [i / 100 for i in range(20)], *flags))

    assert (result["requests"], result["failed"], result["inTime"], result["spilled"]) == (20, 5, 0.75, 0.25)
    assert 0 < result["p50Seconds"] <= result["p99Seconds"]
    assert {call["headers"]["Authorization"] for call in server.toy.calls} == {"Bearer key"}
    log = sorted(read_lines("log.jsonl"), key=lambda line: line["due"])
    assert [line["due"] for line in log] == [i / 100 for i in range(20)]
    assert [line["status"] for line in log] == [200, 200, 500, 200] * 5
    for line in (line for line in log if line["status"] == 200):
        assert line["answer"]["outputs"][0]["data"][0][0] == len(TEXTS[line["sample"]])
        assert (line["variant"], line["tier"]) == ("small", "serverless" if line["sample"] == 0 else "vm")


def test_does_not_wait_for_answers(serve):
    server = serve(serial=1)
    with server.toy.turn:
        process = start(*load(server.url, [i / 100 for i in range(10)], "--objective=1m", "-o", "json"))
        wait_until(lambda: server.toy.in_flight == 10)
    assert json.loads(process.communicate()[0])["inTime"] == 1


def test_a_request_that_waits_for_a_connection_is_timed_from_when_it_was_due(serve):
    server = serve(call_ms=50)
    result = run_json(*load(server.url, [0] * 6, "--objective=40ms", "--max-connections=2"))
    assert server.toy.most_in_flight <= 2
    assert (result["failed"], result["inTime"]) == (0, 0)
    assert max(line["latency"] for line in read_lines("log.jsonl")) >= 0.15


def test_a_silent_server_times_every_request_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        done = run(*load(url, [0] * 5, "--objective=1s", "--timeout=100ms", "--max-connections=2"), status=1)
    assert "every request failed" in done.stderr
    assert [line["status"] for line in read_lines("log.jsonl")] == [0] * 5


def test_an_interruption_still_reports(serve):
    process = start(*load(serve().url, [0, 0, 600], "--objective=1m"))
    wait_until(lambda: Path("log.jsonl").exists() and Path("log.jsonl").read_text().count("\n") == 2)
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate()
    assert output.split()[:2] == ["Requests", "2"]
    assert (process.returncode, "interrupted" in errors) == (1, True)


@pytest.mark.parametrize("suffix", ["/", "/v2", "/v2/models/toy/infer"])
def test_the_url_may_hold_some_of_the_path(serve, suffix):
    server = serve()
    run(*load(server.url + suffix, [0], "--objective=1m"))
    assert [call["path"] for call in server.toy.calls] == ["/v2/models/toy/infer"]


def test_bad_samples_are_refused_before_any_call(serve):
    server = serve()
    Path("samples.jsonl").write_text('{"inputs": []}\n\njust a sentence\n')
    assert "samples.jsonl:3: is not JSON" in refusal(*load(server.url, [0], "--objective=1m"))
    assert server.toy.calls == []


def test_check_reads_a_pipe():
    flags = ("load", "--check", "--trace=/dev/stdin", "--scale=2", "--from=1m")
    trace = "seconds;requests\n0;5\n60;7\n120;9\n"
    assert run_json(*flags, input=trace) == {"requests": 32, "seconds": 120}
    assert "counts in bins of 60s" in run(*flags, input=trace).stdout


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("twitter_surge_6min", 360),
        ("twitter_2021_day21_1s", 84_600),
        ("nasa_1995_jul11-13_1s", 259_200),
        ("azure_functions_2019_http_60s", 86_400),
        ("azure_llm_2023_code", 3436),
        ("azure_llm_2023_conv", 3502),
    ],
)
def test_published_traces(name, seconds):
    path = shared(f"data/traces/{name}.csv")
    header, *rows = path.read_text().splitlines()
    requests = sum(int(row.split(",")[1]) for row in rows) if header == "seconds,requests" else len(rows)
    result = run_json("load", "--check", f"--trace={path}", "--scale=10")
    assert result == {"requests": 10 * requests, "seconds": seconds}
