"""Files as real programs write them, and as Windows and archives store them."""

import codecs
import gzip
import subprocess
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.cli.support import ROOT, free_address, refusal, run, run_json, wait_until

pytestmark = pytest.mark.usefixtures("folder")

# Long enough that characters of four bytes fall across the blocks in which a file is read.
TABLE = "seconds,requests,note\r\n" + "".join(f"{i},3,{'🚀' * (i % 7)}\r\n" for i in range(30_000))
LITTLE = codecs.BOM_UTF16_LE + TABLE.encode("utf-16-le")
SAVED = {
    "marked": TABLE.encode("utf-8-sig"),
    "little-endian": LITTLE,
    "big-endian": codecs.BOM_UTF16_BE + TABLE.encode("utf-16-be"),
    "gzip": gzip.compress(LITTLE, 1),
    "gzip, joined": gzip.compress(TABLE[:999].encode(), 1) + gzip.compress(TABLE[999:].encode(), 1),
}
BROKEN = {
    "not UTF-8": TABLE.encode("utf-16-le"),
    "middle of a UTF-16 character": LITTLE[:-1],
    "goes on as something else": LITTLE + b"\x00\xdca\x00",
    "cut short": SAVED["gzip"][:-99],
}


def check(content):
    Path("trace").write_bytes(content)
    return ("load", "--check", "--trace=trace")


@pytest.mark.parametrize("form", SAVED)
def test_a_trace_is_the_same_however_it_is_stored(form):
    assert run_json(*check(SAVED[form])) == {"requests": 90_000, "seconds": 30_000}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_not_read_in_part(cause):
    assert cause in refusal(*check(BROKEN[cause]))


def test_samples_in_utf16_are_sent_as_utf8(serve):
    Path("samples.jsonl").write_text(Path("samples.jsonl").read_text(), encoding="utf-16")
    Path("log.csv").write_text("time\n0\n0.1\n")
    flags = ("--url", serve().url, "--model=toy", "--samples=samples.jsonl", "--objective=1m")
    result = run_json("load", "--trace=log.csv", *flags)
    assert (result["requests"], result["failed"]) == (2, 0)


def test_the_output_of_a_real_nginx(folder):
    """As in a container, errors and requests go to one stream."""
    address = free_address()
    paths = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(
        "daemon off; master_process off; user root root; pid pid; error_log out.log info; events {}"
        f"http {{ {paths} access_log out.log combined; server {{ listen {address}; root nothing; }} }}"
    )
    server = subprocess.Popen([ROOT / ".env/bin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "out.log"])
    try:
        wait_until(Path("pid").exists)
        client = HTTPConnection(address)
        for path in ["/rank?q=1"] * 7 + ["/embed"] * 4 + ["/healthz"] * 5:
            client.request("GET", path, headers={"User-Agent": 'a "quoted", [odd] agent'})
            client.getresponse().read()
        wait_until(lambda: Path("out.log").read_text().count('" 404 ') == 16)
    finally:
        server.kill()
        server.wait()
    assert "[error]" in Path("out.log").read_text()
    flags = ("load", "--check", "--trace=out.log")
    assert run_json(*flags)["requests"] == 11
    assert run_json(*flags, "--where", "path=/rank")["requests"] == 7
    assert run_json(*flags, "--where", "path!=/rank")["requests"] == 4
    assert "COLUMN=VALUE" in run(*flags, "--where=path", status=None).stderr
