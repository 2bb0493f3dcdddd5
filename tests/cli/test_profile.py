import json
import os
import re
import shlex
import signal
import socket
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.cli import toy_server
from tests.cli.support import (
    TEXTS,
    read_lines,
    refusal,
    run,
    run_json,
    start,
    tensor,
    wait_until,
    write_lines,
)

SERVICE = """
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: small}
spec: {nodes: {selector: {size: small}, allocatable: {cpu: "2", memory: 4Gi}, pricePerHour: 0.72}}
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: functions}
spec: {serverless: {provider: Http, pricePerGiBSecond: 0.00002, networkDelay: 5ms}}
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: toy}
spec:
  slo: {latency: 1m}
  limits: {maxCostPerHour: 1}
  variants:
  - name: only
    revision: "7"
    pools: [small]
    template:
      spec:
        containers:
        - {name: server, image: toy, ports: [{containerPort: 80}], resources: {requests: {cpu: "1"}}}
    endpoints:
    - {name: fn, pool: functions, url: "http://127.0.0.1:1", resources: {memory: 1Gi}}
"""
# A busy machine must not make a size unstable; the sweep's own tests cover that.
QUICK = ("--samples=samples.jsonl", "--calls=100", "--max-drift=1000")
PROFILE = ("profile", "-f", "service.yaml", "--output=profile.yaml", *QUICK)
COMMAND = f"--command={shlex.quote(sys.executable)} -S {shlex.quote(toy_server.__file__)}"


@pytest.fixture(autouse=True)
def service(folder):
    Path("service.yaml").write_text(SERVICE)


def profile(server, *flags):
    return run_json(*PROFILE, f"--url={server.url}", "--startup=20s", *flags)


def specs():
    return [document["spec"] for document in yaml.safe_load_all(Path("profile.yaml").read_text())]


def outcomes():
    ((shape,),) = (spec["shapes"] for spec in specs())
    return {batch["size"]: batch.get("failure", "ok") for batch in shape["batches"]}


def living_servers():
    def lives(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
        except OSError:
            return False

    return [started["pid"] for started in read_lines("starts.jsonl") if lives(started["pid"])]


def test_the_manifest_gives_the_defaults(serve):
    server = serve(call_ms=2, row_ms=0.5)
    report = profile(server, "--batch-sizes=4,2", "--concurrency=2")

    (spec,) = specs()
    assert (spec["service"], spec["variant"], spec["pool"], spec["revision"]) == ("toy", "only", "small", "7")
    assert spec["templateHash"]
    (shape,) = spec["shapes"]
    assert (shape["resources"], shape["concurrency"], shape["startup"]) == ({"cpu": "1"}, 2, "20s")
    assert outcomes() == {1: "ok", 2: "ok", 4: "ok"}
    assert server.toy.most_in_flight == 2
    for row, batch in zip(report["rows"], shape["batches"], strict=True):
        assert row["calls"] == 100
        assert (
            (2 + row["batchSize"] / 2) / 1e3 <= row["p50Seconds"] <= row["p99LowSeconds"] <= row["p99Seconds"]
        )
        assert float(batch["p50"].removesuffix("ms")) == pytest.approx(row["p50Seconds"] * 1e3, abs=1e-3)
        # Half of a node at 72 cents an hour is a hundredth of a cent a second.
        assert row["costPerMillion"] == pytest.approx(100 / row["requestsPerSecond"])
        assert row["inputBytesPerSecond"] / row["requestsPerSecond"] == pytest.approx(10, abs=0.5)
        assert not {"watts", "cpuUtilisation", "p99HighSeconds"} & row.keys()


def test_requests_of_several_rows_are_profiled_and_simulated_whole(serve):
    server = serve(call_ms=2, row_ms=2)
    write_lines("samples.jsonl", (tensor(*[text] * 6) for text in TEXTS))
    alone, _ = profile(server, "--batch-sizes=1,8,16")["rows"]
    assert alone["requestsPerSecond"] == pytest.approx(1 / alone["meanSeconds"])
    assert alone["costPerMillion"] == pytest.approx(100 / alone["requestsPerSecond"])
    assert outcomes() == {6: "ok", 12: "ok"}
    assert {len(call["request"]["inputs"][0]["data"]) for call in server.toy.calls} == {6, 12}

    Path("service.yaml").write_text(
        SERVICE[: SERVICE.index("    endpoints:")].replace("Hour: 1}", "Hour: 1000}")
    )
    Path("trace.csv").write_text("seconds,requests\n0,60000\n120,60000\n")
    simulate = ("simulate", "-f", "service.yaml", "-f", "profile.yaml", "--trace=trace.csv")
    six, twelve = (run_json(*simulate, f"--rows={rows}") for rows in (6, 12))
    assert twelve["cost"]["nodes"] > 1.3 * six["cost"]["nodes"]


def test_warm_up_is_not_timed(serve):
    server = serve()
    report = profile(server, "--batch-sizes=1", "--ranging-warm-up=3", "--ranging-calls=7", "--warm-up=11")
    longest = 1
    assert (len(server.toy.calls), report["best"]["calls"]) == (3 + 7 + longest + 11 + 100, 100)


def test_a_running_server_needs_no_manifest(serve):
    output = run("profile", f"--url={serve().url}", "--model=toy", *QUICK).stdout
    assert [line.split()[0] for line in output.splitlines()[1:8]] == ["1", "2", "4", "8", "16", "32", "64"]
    assert "$" not in output


def test_shapes_are_added_or_replaced_and_old_revisions_kept(serve):
    server = serve()
    profile(server, "--batch-sizes=1")
    profile(server, "--batch-sizes=1", "--resources=cpu=2")
    run(*PROFILE, f"--url={server.url}", "--batch-sizes=2")
    Path("service.yaml").write_text(SERVICE.replace('"7"', '"8"'))
    profile(server, "--batch-sizes=1")

    old, new = specs()
    assert [(s["resources"]["cpu"], len(s["batches"]), s["startup"]) for s in old["shapes"]] == [
        ("2", 1, "20s"),
        ("1", 2, "20s"),
    ]
    assert (old["revision"], new["revision"], len(new["shapes"])) == ("7", "8", 1)


def test_an_endpoint_is_timed_without_the_network_delay(serve):
    server = serve(call_ms=6)
    Path("service.yaml").write_text(SERVICE.replace("http://127.0.0.1:1", server.url))
    flags = (*PROFILE, "--endpoint=fn", "--startup=3s", "--batch-sizes=1")
    assert run_json(*flags)["best"]["p50Seconds"] >= 0.001
    assert (specs()[0]["pool"], specs()[0]["shapes"][0]["endpoint"]) == ("functions", "fn")

    Path("service.yaml").write_text(Path("service.yaml").read_text().replace("5ms", "50s"))
    assert "less than the pool's networkDelay" in refusal(*flags)


def test_an_idle_endpoint_shows_its_cold_start(serve):
    flags = (*PROFILE, "--endpoint=fn", f"--url={serve(call_ms=6, cold_ms=2000).url}", "--batch-sizes=1")
    run(*flags)
    assert float(specs()[0]["shapes"][0]["startup"].removesuffix("s")) >= 1
    Path("profile.yaml").unlink()
    assert "endpoint fn was warm" in refusal(*flags)


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ({"reverse_from": 2}, [], {1: "ok", 2: "AnswersDiffer"}),
        ({"reverse_from": 4}, [], {1: "ok", 2: "ok", 4: "AnswersDiffer"}),
        ({"tells_lengths": 1}, [], {1: "ok", 2: "AnswersDiffer"}),
        ({"wobble": 0.005}, [], {1: "ok", 2: "ok", 4: "ok", 8: "ok", 16: "ok"}),
        ({"wobble": 2}, [], {1: "ok", 2: "Unverified"}),
        ({"wobble": 20}, [], {1: "ok", 2: "AnswersDiffer"}),
        ({"wobble": 0.0005}, ["--tolerance=0.002"], {1: "ok", 2: "ok", 4: "ok", 8: "AnswersDiffer"}),
        ({"refuse_above": 2}, [], {1: "ok", 2: "ok", 4: "OutOfMemory"}),
    ],
)
def test_a_size_that_fails_ends_the_curve(serve, settings, flags, expected):
    profile(serve(**settings), "--batch-sizes=1,2,4,8,16", *flags)
    assert outcomes() == expected


def test_a_server_that_is_slow_to_recover_from_a_lack_of_memory_is_waited_for(serve):
    report = profile(serve(refuse_above=4, sick_calls=3, call_ms=2), "--batch-sizes=1,2,4,8")
    assert outcomes() == {1: "ok", 2: "ok", 4: "ok", 8: "OutOfMemory"}
    assert [row["batchSize"] for row in report["rows"] if "p99Seconds" in row] == [1, 2, 4]


def test_a_server_that_never_recovers_is_not_measured(serve):
    url = serve(refuse_above=1, sick_calls=10**9).url
    problem = refusal(*PROFILE, f"--url={url}", "--startup=1s", "--ready-timeout=1s")
    assert "restart it" in problem
    assert not Path("profile.yaml").exists()


def test_samples_that_cannot_show_swapped_rows_prove_nothing(serve):
    write_lines("samples.jsonl", map(tensor, ["cat", "cow"]))
    profile(serve(reverse_from=2))
    assert outcomes() == {1: "ok", 2: "Unverified"}


@pytest.mark.parametrize(
    ("protocol", "path", "sample", "sizes"),
    [
        ("KServeV1", "", lambda text: {"instances": [text]}, [1, 2, 4]),
        ("OpenAI", "/v1", lambda text: {"model": "toy", "input": text}, [1, 2, 4]),
        ("Http", "/predict", lambda text: {"text": text}, [1]),
    ],
)
def test_other_protocols(serve, protocol, path, sample, sizes):
    write_lines("samples.jsonl", map(sample, TEXTS))
    url = serve(refuse_above=4).url + path
    report = run_json("profile", f"--url={url}", "--model=toy", f"--protocol={protocol}", *QUICK)
    assert [row["batchSize"] for row in report["rows"] if "p99Seconds" in row] == sizes


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "as in --startup 20s"),
        (["--startup=1s", "--variant=other"], "--variant other is not among the manifests' choices: only"),
        (["--startup=1s", "--resources=cpu=3"], "does not fit a node of small"),
        (["--startup=1s", "--parameter=A=1,2"], "start it with --command"),
        (["--startup=1s", "--report=absent/report.md"], "cannot write absent/report.md"),
        (["--startup=1s", "--labels=service.yaml"], "but there are 4 samples"),
        (["--startup=1s", "--meter=rapl:absent"], "absent has no RAPL counters"),
    ],
)
def test_mistakes_are_found_before_any_call(serve, flags, message):
    server = serve()
    assert message in refusal(*PROFILE, f"--url={server.url}", *flags)
    assert server.toy.calls == []


def test_the_manifest_is_never_overwritten(serve):
    flags = ("-f", "service.yaml", "--output=service.yaml", "--startup=1s", f"--url={serve().url}", *QUICK)
    assert "a file of its own" in refusal("profile", *flags)
    assert Path("service.yaml").read_text() == SERVICE


def test_a_server_that_serves_nothing_leaves_no_files(serve, folder):
    assert "no such path" in refusal(*PROFILE, "--startup=1s", f"--url={serve().url}", "--model=other")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "refused" in refusal(
            *PROFILE, "--startup=1s", f"--url=http://127.0.0.1:{closed.getsockname()[1]}"
        )
    assert "no luck" in refusal(*PROFILE, "--command=echo no luck >&2; exit 3")
    assert "$PORT" in refusal(*PROFILE, "--command=sleep 60", "--ready-timeout=200ms")
    assert sorted(path.name for path in folder.iterdir()) == ["samples.jsonl", "service.yaml"]


def test_a_sweep_writes_the_winning_parameters():
    hostile = "$(touch ran)<b>|'"
    flags = (
        "--parameter=ROW_MS=200,0",
        f"--parameter=TOY_NOTE={hostile},plain",
        "--batch-sizes=1",
        "--ranging-calls=3",
        "--ranging-warm-up=0",
    )
    report = run_json(*PROFILE, COMMAND, *flags, "--report=report.html", "--report=report.md")

    (shape,) = specs()[0]["shapes"]
    assert shape["parameters"] == report["best"]["parameters"]
    assert (shape["parameters"]["ROW_MS"], shape["startup"] != "0s") == ("0", True)
    slow = [row for row in report["rows"] if row["parameters"]["ROW_MS"] == "200"]
    assert [(row["result"], row["calls"], "p99Seconds" in row) for row in slow] == [("pruned", 3, False)] * 2
    assert (slow[0]["vsBaseline"], report["best"]["vsBest"]) == (1, 1)
    assert report["best"]["peakMemoryBytes"] > 1 << 20

    first = read_lines("starts.jsonl")[0]
    assert (first["cores"], first["SPILLWAY_THREADS"], first["OMP_NUM_THREADS"], first["TOY_NOTE"]) == (
        1,
        "1",
        "1",
        hostile,
    )
    assert not Path("ran").exists()
    page = Path("report.html").read_text()
    scatter, bars = map(ElementTree.fromstring, re.findall("<svg.*?</svg>", page, re.DOTALL)[:2])
    assert len(scatter.findall("{*}circle")) == len(report["rows"])
    assert hostile in "".join(bars.itertext())
    assert "<b>" not in page
    assert r"\<b\>\|" in Path("report.md").read_text()
    assert living_servers() == []


def test_the_longest_sample_is_tried_and_a_killed_server_restarted():
    # Four typical samples have 32 letters, and four of the longest have 56.
    report = run_json(*PROFILE, COMMAND, "--parameter=DIE_ABOVE=50", "--batch-sizes=1,2,4,8,16")
    assert outcomes() == {1: "ok", 2: "ok", 4: "OutOfMemory"}
    assert [row["batchSize"] for row in report["rows"]] == [1, 2, 4, 8]
    assert len(read_lines("starts.jsonl")) == 2
    assert living_servers() == []


def test_memory_beyond_the_request_is_a_failure():
    run(*PROFILE, COMMAND, "--parameter=MIB_PER_ROW=2", "--resources=memory=100Mi", "--batch-sizes=1,64")
    assert outcomes() == {1: "ok", 64: "OutOfMemory"}


def test_an_interrupted_sweep_resumes():
    flags = (*PROFILE, "--parameter=TOY_NOTE=a,b,c", "--batch-sizes=1", "--exhaustive")
    # The third server is held back until the file exists.
    held = COMMAND.replace("=", "=until [ $TOY_NOTE != c -o -e go ]; do touch held; sleep 0.05; done; ", 1)
    process = start(*flags, held)
    wait_until(Path("held").exists)
    process.send_signal(signal.SIGINT)
    assert "resumes from profile.yaml.journal" in process.communicate()[1]
    assert living_servers() == []
    saved = json.loads(Path("profile.yaml.journal").read_text())

    assert "not the journal of this sweep" in refusal(*flags, held, "--tolerance=0.5")
    Path("go").touch()
    report = run_json(*flags, held)
    assert [len(point["trials"]) for point in saved["points"]] == [1, 1, 0]
    assert read_lines("starts.jsonl")[2]["TOY_NOTE"] == "c"
    assert [row["calls"] for row in report["rows"]] == [100] * 3
    assert not Path("profile.yaml.journal").exists()


def test_a_killed_profiler_takes_its_server_along():
    process = start(*PROFILE, f"{COMMAND}; true", "--parameter=CALL_MS=1000")
    wait_until(lambda: Path("starts.jsonl").exists() and living_servers())
    process.kill()
    process.communicate()
    wait_until(lambda: not living_servers())


def test_a_worse_answer_wins_only_when_allowed():
    # Getting "cat" wrong is the faster way.
    command = COMMAND.replace("=", "=[ $WRONG_ON = c ] || export CALL_MS=15; ", 1)
    flags = (*PROFILE, command, "--parameter=WRONG_ON=z,c", "--batch-sizes=1")
    rows = run_json(*flags)["rows"]
    assert [(row["quality"], row["result"]) for row in rows] == [(100, "best"), (75, "low quality")]
    assert run_json(*flags, "--min-quality=75")["rows"][1]["result"] != "low quality"


def test_labels_other_variants_and_a_command_all_score(serve):
    server = serve(wrong_on="c")
    write_lines("labels.txt", [1, 1, 1, 0])
    assert profile(server, "--batch-sizes=1", "--labels=labels.txt")["best"]["quality"] == 50

    profile(serve(), "--batch-sizes=1", "--save-answers=answers.jsonl")
    assert profile(server, "--batch-sizes=1", "--labels=answers.jsonl")["best"]["quality"] == 75

    command = '--score-command=echo working; echo score: $(grep -c "97.0" "$SPILLWAY_ANSWERS").5'
    assert profile(server, "--batch-sizes=1", command)["best"]["quality"] == 1.5


def test_nvidia_smi_gives_energy_beside_cost(serve, folder):
    fake = folder / "nvidia-smi"
    fake.write_text('#!/bin/sh\necho x >> reads; echo "70.00, $((50 + $(wc -l < reads) % 2)), 2048"\n')
    fake.chmod(0o755)
    flags = (
        *PROFILE,
        f"--url={serve(call_ms=2).url}",
        "--startup=1s",
        "--batch-sizes=1",
        "--meter=nvidia-smi",
    )
    best = run_json(*flags, env={**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"})["best"]
    assert (best["watts"], best["peakGpuMemoryBytes"]) == (70, 2 << 30)
    assert 0.5 <= best["gpuUtilisation"] <= 0.51
    assert best["joulesPerRequest"] == pytest.approx(70 / best["requestsPerSecond"])
