"""Help, completion and logs, which all subcommands share."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.support import SPILLWAY, run
from tools.sandbox.processes import program


def complete(*words):
    *lines, directive = run("__complete", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines] + (["FILES"] if directive == ":0" else [])


def commands(*path):
    yield path
    listed = run(*path, "--help").stdout.partition("SUBCOMMANDS:")[2].partition("Example")[0]
    for name in re.findall(r"^  ([a-z]+) ", listed, re.MULTILINE):
        yield from commands(*path, name)


def test_every_command_has_examples_that_use_its_own_flags():
    paths = list(commands())
    assert {("convert",), ("profile", "import"), ("pools", "suggest")} <= set(paths)
    for path in paths:
        examples = run(*path, "--help").stdout.partition("Example")[2].replace("\\\n", "")
        assert examples, path
        for example in re.findall(r"^  .*?\bspillway ((?:'.*?'|[^|>\n)#])+)", examples, re.MULTILINE):
            words = shlex.split(example)
            own = max((each for each in paths if tuple(words[: len(each)]) == each), key=len)
            assert {word for word in words if word.startswith("--")} <= set(complete(*own, "-")), example


def test_the_version_is_the_charts():
    chart = (SPILLWAY.parents[1] / "charts/spillway/Chart.yaml").read_text()
    assert re.search(rf"appVersion: \"?{re.escape(run('--version').stdout.strip())}\b", chart)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["co"], ["completion", "convert", "cost"]),
        (["profile", "im"], ["import"]),
        (["profile", "import", ""], ["FILES"]),
        (["pools", "suggest", "--k"], ["--kubeconfig"]),
        (["simulate", "--policy", "h"], ["hindsight", "hpa"]),
        (["simulate", "--trace-for", "load", ""], ["FILES"]),
        (["simulate", "--compare", "-o", ""], ["json", "table"]),
        (["convert", "--mode=M"], ["Manage"]),
        (["convert", "-f", ""], ["FILES"]),
        (["convert", "--pool", ""], []),
        (["completion", ""], ["bash", "fish", "zsh"]),
        (["nonsense", "--nonsense", "--a=b"], []),
    ],
)
def test_completion_follows_the_flags_definitions(words, expected):
    assert complete(*words) == expected


@pytest.fixture
def path(tmp_path):
    """An environment whose PATH has the program under each of its names."""
    for name in ("spillway", "kubectl-spillway", "kubectl_complete-spillway"):
        (tmp_path / name).symlink_to(SPILLWAY)
    return os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}


def test_kubectl_completes_the_plugin(path):
    command = [program("kubectl"), "__complete", "spillway", "simulate", "--policy", "k"]
    assert subprocess.run(command, env=path, capture_output=True, text=True).stdout.split() == ["kpa", ":4"]


# Each prints what the shell would offer for `spillway simulate --policy=h`. zsh's functions work only at a
# prompt, so two of them are replaced.
SCRIPTS = {
    "bash": """source <(spillway completion bash); COMP_LINE='spillway simulate --policy=h' COMP_POINT=28
               _spillway; echo "${COMPREPLY[@]}" """,
    "zsh": """compdef() {}; compset() {}; _describe() { print ${(P)2} }; source <(spillway completion zsh)
              words=(spillway simulate --policy=h) CURRENT=3 PREFIX=--policy=h; _spillway""",
    "fish": "spillway completion fish | source; complete -C 'spillway simulate --policy=h'",
}


@pytest.mark.parametrize("shell", SCRIPTS)
def test_each_shells_script_asks_the_program(path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    done = subprocess.run([shell, "-c", SCRIPTS[shell]], env=path, capture_output=True, text=True)
    assert done.stdout.replace("--policy=", "").split() == ["hindsight", "hpa"], done.stderr


def test_a_log_line_is_json_whatever_text_it_holds(tmp_path):
    name = 'a"\n{"level":"info"}\x1b'
    (tmp_path / "config").write_text(json.dumps({"current-context": name, "users": [{"name": "a"}]}))
    flags = ("--address=127.0.0.1", "--lease=a/b", "--identity=a", "--gateway-image=a", "--gateway-role=a")
    done = run("operator", *flags, env=os.environ | {"KUBECONFIG": str(tmp_path / "config")}, status=1)

    (line,) = done.stderr.splitlines()
    assert json.loads(line)["level"] == "critical"
    assert name in json.loads(line)["message"]


def test_output_that_is_lost_is_a_failure():
    with Path("/dev/full").open("w") as full:
        assert (
            subprocess.run([SPILLWAY, "completion", "bash"], stdout=full, stderr=subprocess.PIPE).returncode
            == 1
        )
