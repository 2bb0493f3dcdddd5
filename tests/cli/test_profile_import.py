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


def test_perf_analyzers_other_layouts():
    with_gpu = PERF_ANALYZER[:-1] + ",Avg GPU Utilization\n1,100,9,10000,12000,GPU-7:0.4;,\n"
    assert curves(write("gpu.csv", with_gpu), "--batch-size=1") == {1: [(1, "10ms", "12ms")]}
    sized = f"Batch Size,{PERF_ANALYZER}4,1,200,9,20000,21000\n6,1,240,9,25000,26000\n"
    assert curves(write("sized.csv", sized)) == {1: [(4, "20ms", "21ms"), (6, "25ms", "26ms")]}
    paced = write("paced.csv", PERF_ANALYZER.replace("Concurrency", "Request Rate") + "20,80,9,10000,12000\n")
    assert curves(paced, "--batch-size=4", "--concurrency=1") == {1: [(4, "10ms", "12ms")]}
    assert "batches of about 4" in refusal(*IMPORT, paced, "--batch-size=1", "--concurrency=1")


def test_of_repeated_runs_the_slowest_times_are_kept():
    first = PERF_ANALYZER + "1,100,9,10000,15000\n"
    second = PERF_ANALYZER + "1,90,9,11000,12000\n"
    expected = {1: [(1, "11ms", "15ms")]}
    assert curves(write("a.csv", first), write("b.csv", second), "--batch-size=1") == expected
    assert curves(write("joined.csv", first + second), "--batch-size=1") == expected
    assert "slowest times are kept" in run(*IMPORT, "joined.csv", "--batch-size=1").stderr


def test_joined_mlperf_summaries_are_repeats():
    summary = """MLPerf Results Summary
Scenario : SingleStream
Result is : VALID
50.00 percentile latency (ns) : {}000000
99.00 percentile latency (ns) : {}000000
samples_per_query : 1
"""
    assert curves(write("both.txt", summary.format(4, 6) + summary.format(5, 7))) == {1: [(1, "5ms", "7ms")]}


def model_analyzer(*rows, name="m.csv"):
    return write(name, "\n".join([MODEL_ANALYZER.splitlines()[0], *rows]))


def test_runs_of_different_models_are_no_repeats():
    files = [model_analyzer(f"{model},1,1,base,100.0,11.0", name=f"{model}.csv") for model in "ab"]
    assert 'measured twice, as "a, base" and as "b, base"' in refusal(*IMPORT, *files, "--p50=mean")


@pytest.mark.parametrize(
    ("figures", "p50", "p99"),
    [
        ("0.3,3100.0", "3.1s", "3.1s"),
        ("0.0,31000.0", "20s", "31s"),
        ("4200.0,0.2", "0.2ms", "0.2ms"),
        ("30000.0,0.0", "0.033ms", "0.05ms"),
    ],
)
def test_rounded_figures_stand_for_all_that_round_to_them(figures, p50, p99):
    assert curves(model_analyzer(f"m,1,1,c,{figures}"), "--p50=mean") == {1: [(1, p50, p99)]}


def test_a_mean_that_no_rounding_explains_is_refused():
    assert "give --p50 p99" in refusal(*IMPORT, model_analyzer("m,1,1,c,0.3,2000.0"), "--p50=mean")


def test_perf_analyzers_count_of_a_slow_model_may_be_one_call_out():
    assert curves(write("slow.csv", PERF_ANALYZER + "1,0.2,9,3000000,3100000\n"), "--batch-size=1") == {
        1: [(1, "3s", "3.1s")]
    }


def test_models_that_ran_together_each_have_their_own_figures():
    file = model_analyzer(
        '"ocr,asr","4,1","1,2","ocr_0,asr_0","440.0, [400.0,40.0]","36.0, [12.0,60.0]"',
        '"ocr,asr","4,2","1,2","ocr_0,asr_0","370.0, [320.0,50.0]","52.0, [14.0,90.0]"',
        'chain,1,1,"chain_0: ocr_0, asr_0",20.0,70.0',
    )
    assert "choose one of asr, chain, ocr with --model" in refusal(*IMPORT, file, "--p50=mean")
    assert curves(file, "--p50=mean", "--model=asr") == {2: [(1, "50ms", "60ms"), (2, "80ms", "90ms")]}
    assert curves(file, "--p50=mean", "--model=ocr") == {1: [(4, "12.5ms", "14ms")]}
    assert curves(file, "--p50=mean", "--model=chain") == {1: [(1, "50ms", "70ms")]}
    short = model_analyzer('"ocr,asr","4,1",1,"ocr_0,asr_0","1.0, [1.0,1.0]","1.0, [1.0,1.0]"')
    assert "each of the row's 2 models" in refusal(*IMPORT, short)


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
