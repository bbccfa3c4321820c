"""The general streaming update of Hemati, Williams and Rowley (2014), with forgetting."""

import numpy as np

from saliflow.core.video import Floats
from saliflow.pipeline.methods.sdmd.modes import Decomposition, slowest_first

NEGLIGIBLE = 1e-15
"""A direction with less than this share of the largest one's energy is lost in rounding."""
_NEW_DIRECTION = 1e-10


class _Basis:
    """Orthonormal rows that span the snapshots, and the snapshots' weighted second moments in them."""

    def __init__(self, pixels: int) -> None:
        self.rows = np.zeros((0, pixels))
        self.moments = np.zeros((0, 0))

    def absorb(self, snapshot: Floats, forgetting: float) -> Floats:
        """Extend the basis to hold `snapshot`, add it to the moments, and return its coordinates."""
        rest = snapshot
        for _ in range(2):  # once is not orthogonal enough when most of the snapshot lies in the span
            rest = rest - (self.rows @ rest) @ self.rows
        if (norm := np.linalg.norm(rest)) > _NEW_DIRECTION * np.linalg.norm(snapshot):
            self.rows = np.vstack([self.rows, rest / norm])
            self.moments = np.pad(self.moments, (0, 1))
        coordinates = self.rows @ snapshot
        self.moments = forgetting * self.moments + np.outer(coordinates, coordinates)
        return coordinates

    def compress(self, rank: int) -> Floats:
        """Keep the `rank` strongest directions, and return them in the old coordinates, as columns."""
        energies, directions = np.linalg.eigh(self.moments)
        kept = directions[:, -rank:]
        self.rows, self.moments = kept.T @ self.rows, np.diag(energies[-rank:])
        return kept


class StreamingDmd:
    """DMD of all snapshots so far, in memory that depends on `max_rank` alone (eqs. 9-12).

    Each older pair of snapshots weighs `forgetting` times the next. With 1 and enough rank it equals batch DMD.
    """

    def __init__(self, pixels: int, *, max_rank: int = 100, forgetting: float = 0.5) -> None:
        self._max_rank, self._forgetting = max_rank, forgetting
        self._before, self._after = _Basis(pixels), _Basis(pixels)
        self._cross = np.zeros((0, 0))
        self._newest: Floats | None = None

    def update(self, snapshot: np.ndarray) -> None:
        previous, self._newest = self._newest, snapshot.ravel().astype(np.float64)
        if previous is None:
            return
        before = self._before.absorb(previous, self._forgetting)
        after = self._after.absorb(self._newest, self._forgetting)
        grown = np.pad(
            self._cross, [(0, len(after) - self._cross.shape[0]), (0, len(before) - self._cross.shape[1])]
        )
        self._cross = self._forgetting * grown + np.outer(after, before)
        # Only now: before its snapshot is added, a new direction has no energy and would be the one dropped.
        if len(before) > self._max_rank:
            self._cross = self._cross @ self._before.compress(self._max_rank)
        if len(after) > self._max_rank:
            self._cross = self._after.compress(self._max_rank).T @ self._cross

    def background(self) -> Floats:
        """The modulus of the slowest mode's part in the newest snapshot, as (pixel,)."""
        assert self._newest is not None
        _, coordinates, amplitudes = self._spectrum()
        if not len(amplitudes):
            return self._newest
        part = coordinates[:, 0] * amplitudes[0]
        return np.hypot(part.real @ self._before.rows, part.imag @ self._before.rows)

    def decompose(self) -> Decomposition:
        eigenvalues, coordinates, amplitudes = self._spectrum()
        return Decomposition(eigenvalues, self._before.rows.T @ coordinates, amplitudes)

    def _spectrum(self) -> tuple[Floats, Floats, Floats]:
        """Eigenvalues, modes in the coordinates of the basis, and amplitudes."""
        energies, directions = np.linalg.eigh(self._before.moments)
        strong = energies > NEGLIGIBLE * energies.max(initial=0)
        energies, directions = energies[strong], directions[:, strong]
        overlap = self._before.rows @ self._after.rows.T
        eigenvalues, vectors = np.linalg.eig(directions.T @ overlap @ self._cross @ directions / energies)
        order = slowest_first(eigenvalues)
        vectors = vectors[:, order].astype(complex)
        if self._newest is None or not len(order):
            return eigenvalues, directions, energies
        amplitudes = np.linalg.lstsq(vectors, directions.T @ (self._before.rows @ self._newest))[0]
        return eigenvalues[order].astype(complex), directions @ vectors, amplitudes
