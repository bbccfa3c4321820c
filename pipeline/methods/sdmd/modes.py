"""What both forms of the decomposition have in common."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from saliflow.core.video import Floats

_FADED = 1e-12


class Decomposition(NamedTuple):
    """The newest snapshot as `modes @ amplitudes`, slowest mode first, so that the background leads."""

    eigenvalues: Floats
    """(mode,), complex: what one step multiplies each mode by."""
    modes: Floats
    """(pixel, mode), complex, of unit length."""
    amplitudes: Floats
    """(mode,), complex."""


class Dmd(Protocol):
    def update(self, snapshot: np.ndarray) -> None: ...
    def background(self) -> Floats: ...
    def decompose(self) -> Decomposition: ...


def slowest_first(eigenvalues: Floats) -> np.ndarray:
    """The order by modulus of frequency, |log λ| (eq. 7)."""
    with np.errstate(divide="ignore"):
        return np.argsort(np.abs(np.log(eigenvalues.astype(complex))), kind="stable")


def window_length(forgetting: float) -> float:
    """The pairs of snapshots after which a weight has faded below what the streaming update can resolve."""
    return max(2, math.ceil(math.log(_FADED) / math.log(forgetting))) if forgetting < 1 else math.inf
