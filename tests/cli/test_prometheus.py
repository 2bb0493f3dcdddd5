"""Traces from a real Prometheus: its saved answers, and `--prometheus`."""

import json
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from tests.cli.support import ROOT, free_address, refusal, run, run_json, wait_until

DAY = 86_400
END = int(time.time()) // 60 * 60
BEGIN = END - 9 * DAY
UNTIL = datetime.fromtimestamp(END, UTC).strftime("--until=%FT%TZ")
RATE = "sum(rate(hits_total[5m]))"
EXAMPLE = ROOT / "examples/simulate/service.yaml"

pytestmark = pytest.mark.usefixtures("folder")


@contextmanager
def serving(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def answer(url, query, start=END - 1800):
    form = urlencode({"query": query, "start": start, "end": END, "step": 60})
    with urlopen(f"{url}/api/v1/query_range?{form}") as response:
        return response.read().decode()


def metrics():
    """Two pods' counters, which rise by 2 and 3 a second, and a rate that has lost an hour."""
    for moment in range(BEGIN, END + 1, 60):
        for rate in (2, 3):
            yield f'hits_total{{pod="{rate}",path="/a&b=c #d+é"}} {rate * (moment - BEGIN)} {moment}000\n'
        if moment > END - DAY and not END - 7200 < moment < END - 3600:
            yield f"job:hits:rate5m 5 {moment}000\n"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """The URL of a server that has nine days of `metrics`, and loads only 15,000 samples for a query."""
    home = tmp_path_factory.mktemp("prometheus")
    (home / "metrics").write_text("".join(metrics()), encoding="utf-8")
    address = free_address()
    flags = [f"--web.listen-address={address}", "--query.max-samples=15000"]
    flags += ["--storage.tsdb.min-block-duration=30d", "--storage.tsdb.max-block-duration=30d"]
    with serving(partial(SimpleHTTPRequestHandler, directory=home)) as pods, (home / "log").open("w") as log:
        job = {"job_name": "pods", "scrape_interval": "1s", "static_configs": [{"targets": [pods]}]}
        (home / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        server = subprocess.Popen([ROOT / ".env/bin/prometheus", *flags], stderr=log, cwd=home)
        try:
            wait_until(lambda: "Server is ready" in (home / "log").read_text())
            wait_until(lambda: "pod" in answer(f"http://{address}", "hits_total"))
            yield f"http://{address}"
        finally:
            server.kill()
            server.wait()


def check(url, query, *flags):
    return ("load", "--check", "--prometheus", url, "--query", query, UNTIL, *flags)


def test_saved_answers(prometheus):
    def saved(query, *flags):
        Path("answer.json").write_text(answer(prometheus, query))
        return ("load", "--check", "--trace=answer.json", "--duration=30m", *flags)

    for query, *flags in (
        [RATE],
        ["rate(hits_total[5m])"],
        ["hits_total"],
        ["sum(hits_total)", "--trace-kind=counter"],
        ["sum(increase(hits_total[2m])) / 2", "--trace-kind=counts"],
    ):
        assert run_json(*saved(query, *flags)) == {"requests": 9000, "seconds": 1800}, query
    assert "--trace-kind counter" in refusal(*saved("sum(hits_total)"))


@pytest.mark.parametrize(
    ("query", "rate"),
    [
        (RATE, 5),
        ('rate(hits_total{pod="2",path="/a&b=c #d+é"}[5m])', 2),
        ("sum(increase(hits_total[10m]))", 5),
        ("hits_total", 5),
        ("sum(hits_total)", 5),
    ],
)
def test_a_range_that_prometheus_refuses_whole_is_read_in_pages(prometheus, query, rate):
    with pytest.raises(HTTPError, match="400"):
        answer(prometheus, query, start=END - 8 * DAY)
    assert run_json(*check(prometheus, query, "--range=8d")) == {
        "requests": rate * 8 * DAY,
        "seconds": 8 * DAY,
    }


def test_the_default_is_the_last_day_and_a_copied_url_will_do(prometheus):
    for url in (prometheus, f"{prometheus}/graph", f"{prometheus}/api/v1/query_range"):
        assert run_json(*check(url, RATE)) == {"requests": 5 * DAY, "seconds": DAY}


def test_simulate_says_how_it_read_the_answer(prometheus):
    flags = ("simulate", "-f", EXAMPLE, "--prometheus", prometheus, "--query", RATE, UNTIL, "--range=10m")
    line = "Read the trace as requests per second in bins of 60s.\n"
    assert run(*flags).stdout.startswith(line + "3,000 requests")
    assert run(*flags, "-o", "json").stderr == line


def test_history_imports_all_that_prometheus_has(prometheus, plane_with_crds, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(plane_with_crds.kubeconfig))
    plane_with_crds.kubectl("apply", "-f", EXAMPLE)
    run("history", "import", "rerank", "--prometheus", prometheus, "--query=hits_total", UNTIL)
    _, *rows = run("history", "export", "rerank").stdout.splitlines()
    assert len(rows) == 9 * 1440
    assert {row.split(",")[1] for row in rows} == {"300"}


def test_lost_scrapes_are_not_taken_for_silence(prometheus):
    flags = check(prometheus, "job:hits:rate5m", "--range=3h")
    assert "--gaps skip" in refusal(*flags)
    cut = run_json(*flags, "--gaps=skip")
    assert 2 * 3600 <= cut["seconds"] <= 2 * 3600 + 360
    assert cut["requests"] == 5 * cut["seconds"]


def test_mistakes_are_named(prometheus):
    assert "parse error" in refusal(*check(prometheus, "sum(rate(hits_total[5m])"))
    assert "matched no samples" in refusal(*check(prometheus, "rate(nothing_total[5m])"))
    assert "--trace-kind" in refusal(*check(prometheus, f"{RATE} * 60"))
    assert "query fewer series" in refusal(*check(prometheus, "sum(rate(hits_total[9d:1s]))"))
    assert "check --prometheus" in refusal(*check(f"{prometheus}/elsewhere", RATE))
    assert "--step" in refusal(*check(prometheus, RATE, "--range=52w", "--step=1s"))
    assert "127.0.0.1" in refusal(*check(f"http://{free_address()}", RATE))
    for flags in (
        [],
        ["--query", RATE],
        ["--prometheus", prometheus],
        [*check(prometheus, RATE)[2:], "--trace=a"],
    ):
        assert run("load", "--check", *flags, status=None).returncode >= 100


def test_credentials_are_sent_and_never_shown(prometheus):
    class Guard(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == "Bearer right-secret"
            body = str(self.headers).encode()
            if allowed:
                with urlopen(prometheus + self.path.removeprefix("/tenant")) as response:
                    body = response.read()
            self.send_response(200 if allowed else 401)
            self.end_headers()
            self.wfile.write(body)

    with serving(Guard) as address:
        flags = check(f"http://{address}/tenant", RATE, "--prometheus-header")
        assert run_json(*flags, "Authorization: Bearer right-secret")["requests"] == 5 * DAY
        errors = [
            refusal(*flags, "Authorization: Bearer wrong-secret"),
            refusal(*check(f"http://{address}?key=secret", RATE)),
            refusal(*check(f"http://me:secret@{address}", RATE)),
            refusal(*check(f"me:secret@{address}", RATE)),
        ]
    assert "--prometheus-header" in errors[0]
    assert "secret" not in "".join(errors)
