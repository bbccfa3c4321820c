"""What the scene looks like with nothing in it, and how a frame differs from that."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.methods.background import pixel_kernels as kernels
from saliflow.pipeline.methods.background.light import Light
from saliflow.pipeline.methods.background.tune import P

CUES = 4


def flat(planes: Floats) -> Floats:
    return planes.reshape(len(planes), -1)


class Scenery:
    """A plate (the empty scene in planar YCrCb) and the spread (how much each cue varies by itself)."""

    def __init__(self, plate: Bytes) -> None:
        self.size = Size(*plate.shape[1:])
        self.plate = plate.astype(np.float32)
        self.spread = np.ones((CUES, *self.size), np.float32)
        self.light = Light(self.size)
        self.residual = np.zeros_like(self.plate)
        self.cues = np.zeros_like(self.spread)
        self._pooled = np.empty(self.size, np.float32)
        self.contrast = np.zeros(self.size, np.uint8)
        self.q = np.array([P[f'q{i}'] for i in range(13)], np.float32)

    def compare(self, frame: Bytes, hidden: Bytes) -> None:
        """Set `residual` and `cues`. The light is not measured where objects are expected to be `hidden`."""
        self.light.fit(frame, self.plate, hidden)
        kernels.subtract(flat(frame), flat(self.plate), self.light.gain.ravel(), self.light.tint, flat(self.residual))
        cv2.blur(self.residual[0], (3, 3), self._pooled)
        kernels.measure_cues(flat(self.residual), self._pooled.ravel(), self.size.width, flat(self.cues))

    def evidence(self) -> Bytes:
        evidence = np.empty(self.size, np.uint8)
        kernels.weigh_evidence(
            flat(self.cues), flat(self.spread), flat(self.residual), flat(self.plate), self.light.gain.ravel(), self.q, evidence.ravel(), self.contrast.ravel()
        )
        return evidence

    def learn(self, hidden: Bytes, guarded: Bytes, follow: float, widen: float) -> None:
        kernels.learn_scenery(
            flat(self.residual), flat(self.cues), hidden.ravel(), guarded.ravel(),
            np.array([follow, widen, P['wins']], np.float32), flat(self.plate), flat(self.spread),
        )

    def relight(self, frame: Bytes, hidden: Bytes) -> None:
        """Take `frame` as the plate. Behind `hidden` objects, map the old colours as those around them changed."""
        plate, seen = flat(self.plate), flat(frame).astype(np.float32)
        behind = np.flatnonzero(hidden)
        around = np.flatnonzero(cv2.dilate(hidden, np.ones((13, 13), np.uint8)) & ~hidden)
        if len(around):
            known, wanted = (np.vstack([plate[:, where] - 128, np.full(len(where), 100)]).T for where in (around, behind))
            mapping = np.linalg.solve(known.T @ known + len(around) * np.eye(4), known.T @ seen[:, around].T)
            seen[:, behind] = (wanted @ mapping).T.clip(0, 255)
        plate[:] = seen
        self.light = Light(self.size)
        self.compare(frame, hidden)

    def absorb(self, mask: Bytes) -> None:
        """Take the last frame compared as the scenery within `mask`."""
        where = np.flatnonzero(mask)
        change = flat(self.residual)[:, where]
        change[0] /= self.light.gain.ravel()[where]
        flat(self.plate)[:, where] += change
        flat(self.residual)[:, where] = 0
        flat(self.cues)[:, where] = 0
