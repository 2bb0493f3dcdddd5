"""Checks that an answer is the one that its variant gives for its sentence."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from examples.minilm.model import WEIGHTS, Model, sample_texts

# In any one of an embedding's numbers. The two variants differ by about twenty times as much.
TOLERANCE = 0.001


class AnswerKey:
    """Every variant's answers to the samples, computed here, one sentence at a time."""

    def __init__(self, model: Path) -> None:
        self._expected = {name: Model(model, name).embed_singly(sample_texts()) for name in WEIGHTS}

    def error(self, variant: str, sample: int, answer: Any) -> float:
        """The largest difference from the right answer; infinite if this is no embedding of that variant."""
        match answer:
            case {"outputs": [{"name": "embedding", "data": [*data]}]} if variant in self._expected:
                expected = self._expected[variant][sample]
                if len(data) == len(expected):
                    return float(np.nan_to_num(np.abs(expected - data), nan=math.inf).max())
        return math.inf
