"""Files and numbers that nobody means are refused in words, within caps on memory and processor time."""

import json
import resource
from pathlib import Path

import pytest

from tests.cli.support import ROOT, run

MIB = 1 << 20
SERVICE = ROOT / "examples/simulate/service.yaml"
TRACE = ROOT / "examples/simulate/surges.csv"
SIMULATE = ("simulate", "-f", SERVICE, "--trace", TRACE, "--duration=1m")
CONVERT = ("convert", "--objective=1s", "--pool=a")
IMPORT = ("profile", "import", "--service=a", "--variant=a", "--pool=a", "--resources=cpu=1", "--startup=1s")
PROFILE = ("profile", "--command=false", "--model=a")
REPORT = ("report", "-f", SERVICE, "--output=page.html")


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (400 * MIB, 400 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def assert_refused(cause, *arguments):
    done = run(*arguments, status=None, preexec_fn=cap)
    assert done.returncode > 0, done.stdout + done.stderr
    assert cause in done.stderr
    assert len(done.stderr) < 2100
    assert "\x1b" not in done.stderr


def write(content, name="bad"):
    """`content` makes the text, so that none is held while the other tests run."""
    Path(name).write_text(content())
    return name


def cases(table):
    return pytest.mark.parametrize(("content", "cause"), table.values(), ids=table)


def laughs():
    return "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 99))


def profile(shapes, batches, **batch):
    batches = [{"size": size + 1, "p50": "12.345ms", "p99": "23.456ms"} | batch for size in range(batches)]
    spec = {
        "service": "a",
        "variant": "a",
        "pool": "a",
        "shapes": [{"resources": {"cpu": 1}, "batches": batches}] * shapes,
    }
    return json.dumps(
        {
            "apiVersion": "spillway.dev/v1alpha1",
            "kind": "ModelProfile",
            "metadata": {"name": "a"},
            "spec": spec,
        }
    )


YAML = {
    "oversized": (lambda: "#" * 9 * MIB, "larger than 8 MiB"),
    "deep": (lambda: "- " * MIB, "nested more than 64"),
    "deep json": (lambda: '{"a":' * 1000 + "1" + "}" * 1000, "nested"),
    "open brackets": (lambda: "[" * 7 * MIB, "brackets"),
    "strings in brackets": (lambda: "[" + "'' " * 2 * MIB, "brackets"),
    "pairs in brackets": (lambda: "[" + "a: b," * MIB, "brackets"),
    "documents in brackets": (lambda: "[\n" + "---\n" * MIB, "brackets"),
    "aliases": (laughs, "too many values"),
    "many values": (lambda: "- a\n" * MIB, "too many values"),
    "many documents": (lambda: "---\n" * MIB, "too many values"),
    "not a number": (lambda: "a: .nan", "not a finite number"),
    "a long key, twice": (lambda: f'? "\\e{"k" * 50_000}"\n: 1\n' * 2, "given twice"),
}


@cases(YAML)
def test_yaml(folder, content, cause):
    assert_refused(cause, *CONVERT, "-f", write(content))


@pytest.mark.parametrize(
    "command",
    [
        (*SIMULATE, "-f"),
        (*PROFILE, "--samples=samples.jsonl", "-f"),
        (*REPORT, "--log=a", "--fleet=a", "-f"),
        (*CONVERT, "deploy/a", "--kubeconfig"),
        ("pools", "suggest", "--kubeconfig"),
    ],
    ids=lambda command: command[0],
)
def test_every_reader_of_yaml_has_those_limits(folder, command):
    assert_refused("too many values", *command, write(laughs))
    assert_refused("larger than 8 MiB", *command, "/dev/zero")


@cases(
    {
        "shapes": (lambda: profile(257, 1), "at most 256"),
        "batches": (lambda: profile(1, 65), "at most 64"),
        "huge": (lambda: profile(2000, 64), "brackets"),
        "zero": (lambda: profile(1, 1, p50="0s"), "p50: must be from"),
        "negative": (lambda: profile(1, 1, size=-1), "size: must be from"),
        "1e308": (lambda: profile(1, 1, size=1e308), "size: must be a whole number"),
    }
)
def test_profiles(folder, content, cause):
    assert_refused(cause, *SIMULATE, "-f", write(content))


def test_the_largest_profile_is_read_within_the_caps(folder):
    run(*SIMULATE, "-f", write(lambda: profile(256, 64)), preexec_fn=cap)


def answer(values):
    series = {"metric": {"__name__": "a_total"}, "values": ["VALUES"]}
    return json.dumps({"data": {"resultType": "matrix", "result": [series]}}).replace('"VALUES"', values)


@cases(
    {
        "one line": (lambda: "1" * 40 * MIB, "longer than 32 MiB"),
        "long rows": (lambda: "seconds,requests\n" + ("1," + "x" * 2 * MIB + "\n") * 20, "longer than 1 MiB"),
        "columns": (lambda: ("a," * 100_000 + "\n") * 100, "more than 2000 columns"),
        "open quote": (lambda: 'seconds,requests\n0,"' + ('""' * 5000 + "\n") * 900, "quote is not closed"),
        "quotes after spaces": (
            lambda: "seconds,requests\n0," + " " * 500_000 + "x" + '"' * 500_000,
            "not a number",
        ),
        "a long number": (lambda: "seconds,requests\n0,1" + "\u00a0000" * 200_000, "not a number"),
        "negative": (lambda: "seconds,requests\n0,-1\n1,1", "negative"),
        "infinite": (lambda: "seconds,requests\n0,inf\n1,1", "not a number"),
        "1e308": (lambda: "seconds,requests\n0,1e308\n1,1e308", "over 100 billion"),
        "a counter past 1e308": (
            lambda: "seconds,a_total{}\n0,1e308M\n1,1e308M\n2,1e308M",
            "over 100 billion",
        ),
        "a time of 1e308": (lambda: "seconds,requests\n0,1\n1e308,1", "out of range"),
        "deep json lines": (lambda: '{"t":1}\n' + '{"t":' * MIB, "nested more than 64"),
        "many keys": (
            lambda: "".join(f'{{"t":1,"{i}":1,"a{i}":1,"b{i}":1}}\n' for i in range(999)),
            "2000 different",
        ),
        "many series": (
            lambda: "time,pod,rps\n" + "".join(f"0,pod-{i},1\n" for i in range(200_000)),
            "more than 100000 series",
        ),
        "many fields": (lambda: "#Fields: " + "a " * MIB + "\n1", "2000 fields"),
        "open brackets in a log": (lambda: "a" + " [" * 15 * MIB, "longer than 1 MiB"),
        "deep json": (lambda: answer("[" * MIB + "]" * MIB), "nested more than 64"),
        "wide json": (lambda: answer("{}," * 10 * MIB), "sum()"),
        "long json": (lambda: answer('[1,"1"]' + " " * 1000 + ",\n") * 40_000, "larger than 32 MiB"),
    }
)
def test_traces(folder, content, cause):
    assert_refused(cause, "load", "--check", "--trace", write(content))


@cases(
    {
        "deep": (lambda: "[" * MIB + "]" * MIB, "nested more than 64"),
        "deep, over many lines": (lambda: '{"a":\n' * 1000 + "1" + "}" * 1000, "nested more than 64"),
        "many": (lambda: "1\n" * 2 * MIB, "a million lines"),
        "long": (lambda: "1" * 65 * MIB, "longer than 64 MiB"),
    }
)
def test_samples(folder, content, cause):
    assert_refused(cause, *PROFILE, "--samples", write(content))


def test_a_file_that_would_be_kept_in_memory_is_refused_unread(folder):
    with Path("sparse").open("w") as file:
        file.truncate(1 << 32)
    assert_refused("larger than 256 MiB", *PROFILE, "--samples=sparse")
    assert_refused("larger than 256 MiB", *PROFILE, "--samples=samples.jsonl", "--labels=sparse")
    assert_refused("larger than 8 MiB", *IMPORT, "sparse")


@pytest.mark.parametrize(
    "command",
    [
        (*SIMULATE, "--availability", "spot"),
        (*REPORT, "--log=a", "--fleet"),
        (*PROFILE, "--samples=samples.jsonl", "--labels"),
    ],
    ids=lambda command: command[0],
)
def test_other_json(folder, command):
    assert_refused("nested more than 64", *command, write(lambda: "[" * MIB))
    assert_refused("values", *command, write(lambda: "[" + "{}," * 2 * MIB))


def test_a_power_log_without_end(folder):
    assert_refused("not a power log", *PROFILE, "--samples=samples.jsonl", "--meter=spl:/dev/zero")


def runs(*rows):
    return "Concurrency,Inferences/Second,p50 latency,p99 latency\n" + "\n".join(rows)


@cases(
    {
        "many": (lambda: runs(*["1,1,1,1"] * 900_000), "more than 10000 runs"),
        "zero": (lambda: runs("1,100,0,20000"), "not above zero"),
        "negative": (lambda: runs("-1,100,10000,20000"), "not above zero"),
        "not a number": (lambda: runs("1,100,NaN,20000"), "not a number"),
        "1e308": (lambda: runs("1,100,10000,1e308"), "too large"),
    }
)
def test_imports(folder, content, cause):
    assert_refused(cause, *IMPORT, "--batch-size=1", write(content))


@pytest.mark.parametrize("number", ["-1", "nan", "inf", "1e308", "9" * 30])
def test_every_flag_that_takes_a_number(folder, number):
    load = ("load", "--check", "--trace", TRACE)
    measure = (*PROFILE, "--samples=samples.jsonl")
    flags = {
        SIMULATE: "target floor slowdown tail boot throttle request-size scale",
        load: "max-connections scale",
        measure: "batch-sizes concurrency margin calls warm-up max-drift tolerance",
        (*IMPORT, "a"): "batch-size concurrency request-rate",
        (*CONVERT, "-f", ROOT / "tests/cli/convert/deployment.yaml"): "port percentile",
    }
    for command, names in flags.items():
        for name in names.split():
            assert_refused(name, *command, f"--{name}={number}")
    for command, name in [
        (SIMULATE, "window"),
        (load, "from"),
        (measure, "timeout"),
        (CONVERT[:1], "objective"),
    ]:
        assert_refused(name, *command, f"--{name}={number}h")
