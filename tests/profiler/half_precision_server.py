"""all-MiniLM-L6-v2 under PyTorch, on loopback. It runs in the reranker example's environment.

A model's name is its precision, such as `bfloat16`. With `-swapped` after it, a batch's last two rows change
places. The server prints its port once it listens.
"""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

import torch
from transformers import AutoModel, AutoTokenizer

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
torch.set_num_threads(1)
TOKENIZER = AutoTokenizer.from_pretrained(REPOSITORY)
MODELS = {name: AutoModel.from_pretrained(REPOSITORY, dtype=name) for name in ("float16", "bfloat16")}


def embed(precision, texts):
    inputs = TOKENIZER(texts, padding=True, return_tensors="pt")
    with torch.inference_mode():
        tokens = MODELS[precision](**inputs).last_hidden_state
    mask = inputs.attention_mask[..., None]
    return ((tokens * mask).sum(1) / mask.sum(1)).tolist()


class Handler(BaseHTTPRequestHandler):
    # The profiler repeats each batch to time it, and the model would give the same answer.
    answers = {}  # noqa: RUF012

    def do_GET(self):
        self.reply({})

    def do_POST(self):
        precision, _, fault = self.path.split("/")[3].partition("-")
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["inputs"][0]["data"]
        if (key := (precision, *texts)) not in self.answers:
            self.answers[key] = embed(precision, texts)
        rows = self.answers[key]
        if fault:
            rows = rows[:-2] + rows[-2:][::-1]
        shape = [len(rows), len(rows[0])]
        self.reply({"outputs": [{"name": "embedding", "datatype": "FP32", "shape": shape, "data": rows}]})

    def reply(self, value):
        body = json.dumps(value).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
