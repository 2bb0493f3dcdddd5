"""How long a sandbox core takes over a batch.

One small machine cannot run a fleet at full speed, so a sandbox core stands for a fraction of a real one.
The ratios between variants and batch sizes are measured here; the gain from a second core is assumed.
"""

import json
import statistics
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from examples.minilm.model import WEIGHTS, Model, sample_texts

FILE = "pace.json"
FASTEST_ROW_SECONDS = 0.1  # One row of the fastest variant, on one core.
SERIAL_SHARE = 0.2  # Of the work, for Amdahl's law.


@dataclass(frozen=True)
class Pace:
    per_batch: float
    per_row: float

    def seconds(self, rows: int, cores: float) -> float:
        speed_up = min(cores, 1 / (SERIAL_SHARE + (1 - SERIAL_SHARE) / cores))
        return (self.per_batch + rows * self.per_row) / speed_up


def read_pace(folder: Path, variant: str) -> Pace:
    return Pace(**json.loads((folder / FILE).read_text())[variant])


def calibrate(folder: Path) -> None:
    """Writes every variant's pace beside the model, unless that is done already."""
    if (folder / FILE).exists():
        return
    real = {variant: _measure(Model(folder, variant)) for variant in WEIGHTS}
    slowdown = FASTEST_ROW_SECONDS / min(pace.seconds(rows=1, cores=1) for pace in real.values())
    paces = {name: Pace(slowdown * pace.per_batch, slowdown * pace.per_row) for name, pace in real.items()}
    # Several sandboxes may start at once. The first to finish sets the pace for all.
    with NamedTemporaryFile("w", dir=folder) as file, suppress(FileExistsError):
        json.dump({name: asdict(pace) for name, pace in paces.items()}, file)
        file.flush()
        (folder / FILE).hardlink_to(file.name)


def _measure(model: Model) -> Pace:
    """Fits a line to CPU times, which other work on the machine disturbs less than it does the clock."""
    texts = sample_texts()
    sizes = (1, 2, 4)

    def median_seconds(size: int) -> float:
        times = []
        for first in range(len(texts) - size):
            start = time.thread_time()
            model.embed(texts[first : first + size])
            times.append(time.thread_time() - start)
        return statistics.median(times)

    line = statistics.linear_regression(sizes, [median_seconds(size) for size in sizes])
    return Pace(per_batch=line.intercept, per_row=line.slope)
