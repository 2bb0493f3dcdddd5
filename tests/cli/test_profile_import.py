from datetime import datetime, timedelta
from pathlib import Path

import pytest
import yaml

from tests.cli.support import refusal, run, run_json
from tests.shared import shared

pytestmark = pytest.mark.usefixtures("folder")

IMPORT = ("profile", "import", "--service=s", "--variant=v", "--pool=p", "--resources=cpu=2", "--startup=9s")
PERF_ANALYZER = "Concurrency,Inferences/Second,Client Send,p50 latency,p99 latency\n"
MODEL_ANALYZER = """Model,Batch,Concurrency,Model Config Path,Throughput (infer/sec),p99 Latency (ms)
m,4,1,fast,400.0,12.5
m,1,1,fast,200.0,6.0
m,1,1,slow,100.0,11.0
"""


def curves(*arguments):
    shapes = yaml.safe_load(run(*IMPORT, *arguments).stdout)["spec"]["shapes"]
    return {s["concurrency"]: [(b["size"], b["p50"], b["p99"]) for b in s["batches"]] for s in shapes}


def write(name, text):
    Path(name).write_text(text)
    return name


def test_perf_analyzer_takes_a_file_for_each_size():
    one = write("one.csv", PERF_ANALYZER + "2,125,9,16000,17000\n1,100,9,10000,12000\n")
    eight = write(
        "eight.csv", (PERF_ANALYZER + "1,266.7,9,30000,31500\n").replace(",", ";").replace(".", ",")
    )
    assert curves(eight, one, "--batch-size=8,1") == {
        1: [(1, "10ms", "12ms"), (8, "30ms", "31.5ms")],
        2: [(1, "16ms", "17ms")],
    }
    assert "one.csv:2: does not give the batch size (--batch-size N)" in refusal(*IMPORT, one)
    assert "batches of about 8, not --batch-size 1" in refusal(*IMPORT, eight, "--batch-size=1")
    assert "measured twice" in refusal(*IMPORT, one, one, "--batch-size=1")


def test_model_analyzer_has_no_median_and_none_is_invented():
    file = write("m.csv", MODEL_ANALYZER)
    assert "choose one of fast, slow with --config" in refusal(*IMPORT, file)
    assert "does not give a median (--p50" in refusal(*IMPORT, file, "--config=fast")
    assert curves(file, "--config=fast", "--p50=mean") == {1: [(1, "5ms", "6ms"), (4, "10ms", "12.5ms")]}
    assert curves(file, "--config=slow", "--p50=p99") == {1: [(1, "11ms", "11ms")]}
    assert "is above the p99" in refusal(*IMPORT, file, "--config=slow", "--p50=1s")


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        (
            "perf_analyzer/inception_graphdef.csv",
            ["--batch-size=1", "--concurrency=2"],
            {2: [(1, "21.874ms", "34.766ms")]},
        ),
        (
            "perf_analyzer/resnet50_netdef.csv",
            ["--batch-size=1", "--concurrency=1"],
            {1: [(1, "6.133ms", "6.415ms")]},
        ),
        (
            "model_analyzer/request-rate-metrics-model-inference.csv",
            ["--config=add_sub_config_5", "--request-rate=16", "--concurrency=1", "--p50=p99"],
            {1: [(1, "1.4ms", "1.4ms"), (2, "1.5ms", "1.5ms")]},
        ),
        ("mlperf_summary/l4_resnet50_server.txt", ["--concurrency=48"], {48: [(1, "3.509ms", "10.527ms")]}),
        (
            "mlperf_power/a2_bert_singlestream/ranging/mlperf_log_summary.txt",
            [],
            {1: [(1, "5.693ms", "11.029ms")]},
        ),
    ],
)
def test_published_files(name, flags, expected):
    found = curves(shared(f"data/imports/{name}"), *flags)
    assert found == expected


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("mlperf_summary/l4_resnet50_server.txt", [], "this run shows up to 48"),
        ("mlperf_summary/l4_resnet50_server.txt", ["--concurrency=64"], "at most 48 calls in flight"),
        ("mlperf_summary/l4_resnet50_offline.txt", [], "a batch's p99 (--p99 DURATION)"),
        ("model_analyzer/single-model-metrics-model-gpu.csv", [], "has no latencies"),
    ],
)
def test_what_published_files_lack(name, flags, message):
    assert message in refusal(*IMPORT, shared(f"data/imports/{name}"), *flags)


def write_power_run(folder, watts):
    """A run of 100 s, after 20 s at idle. Read day first, its dates are a month apart."""
    start = datetime(2026, 1, 2, 23, 59)

    def stamp(seconds):
        return f"{start + timedelta(seconds=seconds):%m-%d-%Y %H:%M:%S.%f}"[:-3]

    Path(folder).mkdir(parents=True)
    readings = [(t, 5 if t <= 20 or t >= 120 else watts(t - 20)) for t in range(130)] + [(50.5, -1)]
    write(
        f"{folder}/spl.txt",
        "".join(f"Time,{stamp(t)},Watts,{w},Volts,230,Ch1,Watts,1\n" for t, w in readings),
    )
    marks = {"power_begin": 20, "power_end": 120}
    write(
        f"{folder}/mlperf_log_detail.txt",
        "".join(f':::MLLOG {{"key": "{k}", "value": "{stamp(t)}"}}\n' for k, t in marks.items()),
    )


@pytest.mark.parametrize(("testing", "delta", "status"), [(47.6, -4.8, 0), (47.5, -5, 1), (100, 100, 0)])
def test_ranging_follows_mlperfs_one_sided_rule(testing, delta, status):
    write_power_run("power/ranging", lambda second: second)
    write_power_run("power/run_1", lambda _: testing)
    result = run_json("profile", "ranging", "power", status=status)
    assert (result["rangingWatts"], result["deltaPercent"], result["agrees"]) == (50, delta, status == 0)
    assert result["prefixes"][0] == {"seconds": 10, "watts": 5.5, "errorPercent": pytest.approx(-89)}


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("a2_bert_singlestream", -6.9),
        ("h100x8_bert_server", -1.6),  # Its meter gave -1 W twice. Averaging those in would make it -2.9.
        ("l4_resnet50_offline", -9.3),
        ("qaic100x4_bert_server", -2.0),
    ],
)
def test_two_minutes_of_published_ranging_runs(name, error):
    lines = run("profile", "ranging", shared(f"data/imports/mlperf_power/{name}")).stdout.splitlines()
    assert [line.split()[-1] for line in lines if line.split()[:2] == ["2m", "00s"]] == [f"{error}%"]
