"""The image `minilm:dev`: the example's server, holding each real answer for a sandbox core's time."""

import time

from examples.minilm.model import Embeddings, Model
from examples.minilm.server import Settings, serve
from tools.sandbox.demo.pace import read_pace


def main() -> None:
    settings = Settings.from_process()
    model = Model(settings.folder, settings.variant)
    pace = read_pace(settings.folder, settings.variant)

    def embed(texts: list[str]) -> Embeddings:
        due = time.monotonic() + pace.seconds(len(texts), cores=settings.threads / settings.concurrency)
        rows = model.embed(texts)
        time.sleep(max(0, due - time.monotonic()))
        return rows

    serve(embed, settings)


if __name__ == "__main__":
    main()
