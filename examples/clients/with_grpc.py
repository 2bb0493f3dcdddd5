"""Embeds texts with Triton's gRPC client.

python -m examples.clients.with_grpc HOST:PORT TEXT...
"""

import sys

import numpy as np
from tritonclient.grpc import InferenceServerClient, InferInput

from examples.minilm.model import Embeddings


def embed(client: InferenceServerClient, texts: list[str]) -> Embeddings:
    text = InferInput("text", [len(texts)], "BYTES")
    text.set_data_from_numpy(np.array(texts, dtype=object))
    return np.asarray(client.infer("minilm", [text]).as_numpy("embedding"))


if __name__ == "__main__":
    with InferenceServerClient(sys.argv[1]) as connected:
        print(embed(connected, sys.argv[2:]))
