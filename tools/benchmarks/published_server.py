"""A KServe V1 server that computes nothing, and takes as long as a table of published batch times says.

Usage: published_server.py TABLE GPU, with PORT, MODEL and PRECISION in the environment.
"""

import csv
import json
import math
import os
import random
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NORMAL_P99 = 2.326
LEAST_TAIL = 1.15  # Many published p99s are no higher than the mean, which would flatter a short pass.


def read_times(table: Path, gpu: str) -> dict[int, tuple[float, float]]:
    """Each batch size's mean and p99, in seconds."""
    wanted = (gpu, os.environ["MODEL"], os.environ["PRECISION"])
    return {
        int(row["batch"]): (float(row["avg_ms"]) / 1e3, float(row["p99_ms"]) / 1e3)
        for row in csv.DictReader(table.read_text().splitlines())
        if (row["gpu"], row["model"], row["precision"]) == wanted
    }


def main() -> None:
    times = read_times(Path(sys.argv[1]), sys.argv[2])

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.reply(200, {"ready": True})

        def do_POST(self) -> None:
            rows = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["instances"]
            if len(rows) not in times:
                self.reply(400, {"error": "no time is published for this size"})
                return
            mean, p99 = times[len(rows)]
            time.sleep(mean * random.lognormvariate(0, math.log(max(p99 / mean, LEAST_TAIL)) / NORMAL_P99))
            self.reply(200, {"predictions": rows})

        def reply(self, status: int, body: object) -> None:
            data = json.dumps(body).encode()
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()


if __name__ == "__main__":
    main()
