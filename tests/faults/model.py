"""A model server that sleeps, and answers each tag with itself: `model.py ADDRESS MOODS [MOOD]`.

Its mood is what the file of its pod's name in the folder MOODS holds, or else MOOD.
"""

import json
import os
import random
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SECONDS = 0.3  # For a batch of any size.
LONG_SECONDS = 12  # For one with the tag "long".
KEY = "Bearer right"  # What it asks for while it is guarded.
OWN_HEADER = "X-Served"  # A request that was merged does not get it.


def tensor(tags):
    return {"name": "tag", "datatype": "BYTES", "shape": [len(tags)], "data": tags}


def answer(body):
    return {"outputs": [tensor(json.loads(body)["inputs"][0]["data"])]}


def mood():
    file = Path(sys.argv[2], os.environ["HOSTNAME"])
    return file.read_text() if file.exists() else "".join(sys.argv[3:])


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.reply(200, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        match mood():
            case "crashing":
                os._exit(1)
            case "indiscreet":
                return self.reply(500, {"error": f"{self.path} {self.headers} {body}"})
            case "guarded" if self.headers["Authorization"] != KEY:
                return self.reply(401, {"error": "wrong key"})
            case "flaky" if random.random() < 0.5:
                return self.reply(500, {"error": "flaky"})
            case "slow":
                time.sleep(15 * SECONDS)
        if body.count(b",") > 1000:
            return self.reply(400, {"error": "too many rows"})
        time.sleep(LONG_SECONDS if b'"long"' in body else SECONDS)
        self.reply(200, answer(body))

    def reply(self, status, message):
        body = json.dumps(message).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header(OWN_HEADER, "yes")
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    if mood() == "stillborn":
        sys.exit(1)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # So any call that it still has is cut.
    ThreadingHTTPServer((sys.argv[1], 8080), Model).serve_forever()
