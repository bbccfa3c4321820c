"""What the scene looks like with nothing in it, and how a frame differs from that."""

import cv2
import numpy as np

from saliflow.core.video import Bytes, Size
from saliflow.pipeline.methods.background.kernels import pixels as kernels
from saliflow.pipeline.methods.background.light import Light
from saliflow.pipeline.methods.background.regions import flat

SHADE_DISCOUNT = 0.65


class Scenery:
    """The plate, which is the empty scene in planar YCrCb, and the spread of four cues.

    The cues are sizes of the residual: of its luma, its chroma, its gradient and its local mean.
    The spread is how large each is when nothing happens.
    """

    def __init__(self, plate: Bytes, sensitivity: float) -> None:
        self.size = Size(*plate.shape[1:])
        self.plate = plate.astype(np.float32)
        self.spread = np.ones((4, *self.size), np.float32)
        self.light = Light(self.size)
        self.residual = np.zeros_like(self.plate)
        self._neighbours = np.zeros((2, *self.size), np.float32)
        self.unrest: Bytes = np.zeros(self.size, np.uint8)
        """The widest spread near each pixel lately, in quarter levels."""
        self._sensitivity, self._agitation = sensitivity, 1.0
        self.gauge()

    def gauge(self) -> None:
        """Refresh what changes slowly: how dim the scene is, and `unrest`."""
        self.light.bake(self.plate)
        mean, deviation = cv2.meanStdDev(self.plate[0, ::4, ::4])
        brightness = (mean.item() + 2 * deviation.item()) * cv2.mean(self.light.gain[::8])[0]
        self._dimness = min(max(brightness / 150, 0.33), 1.0)
        reach = max(9, max(self.size) // 24) | 1
        unrest = cv2.addWeighted(self.spread[0], 4, self.spread[1], 8, 0, dtype=cv2.CV_8U)
        fading = cv2.addWeighted(self.unrest, 0.98, self.unrest, 0, -0.5)
        self.unrest = cv2.max(cv2.dilate(unrest, np.ones((reach, reach), np.uint8)), fading)

    def compare(self, frame: Bytes, hidden: Bytes, unseen: Bytes, *, measure_light: bool) -> None:
        """Set `residual`. Objects are expected where `hidden`, and the frame does not reach where `unseen`.

        The light is measured if asked for, or if the last measurement no longer fits.
        """
        # With most of the view taken for objects, it is more likely the light that is wrong.
        ignored = hidden | unseen if cv2.countNonZero(hidden) < 0.6 * hidden.size else unseen
        if not measure_light:
            self._subtract(frame, unseen)
        if (
            measure_light
            or kernels.excess(self.residual[0], self.spread[0], ignored) > 1.25 * self._agitation
        ):
            self.light.fit(frame, self.plate, ignored)
            self._subtract(frame, unseen)
        kernels.measure_neighbours(self.residual[0].ravel(), self.size.width, flat(self._neighbours))
        # A gust, a blurred frame or a keyframe unsettles all pixels at once, and widens every tolerance.
        self._agitation = max(1.0, kernels.excess(self._neighbours[0], self.spread[2], ignored))

    def weigh(self) -> Bytes:
        """Two planes: the evidence of an object at each pixel of the last frame compared, and its contrast."""
        weighed = np.empty((2, *self.size), np.uint8)
        knobs = np.array([self._sensitivity, self._dimness, self._agitation, SHADE_DISCOUNT], np.float32)
        kernels.weigh(
            flat(self.residual),
            flat(self._neighbours),
            flat(self.spread),
            flat(self.plate),
            self.light.gain.ravel(),
            knobs,
            flat(weighed),
        )
        return weighed

    def learn(self, hidden: Bytes, guarded: Bytes, rate: float) -> None:
        """Move the plate, where not `hidden`, and the spread, where not `guarded`, towards the last frame."""
        kernels.learn(
            flat(self.residual),
            flat(self._neighbours),
            hidden.ravel(),
            guarded.ravel(),
            rate,
            flat(self.plate),
            flat(self.spread),
        )

    def absorb(self, mask: Bytes) -> None:
        """Take the last frame as the scenery within `mask`."""
        where = np.flatnonzero(mask > 0)
        flat(self.plate)[:, where] += flat(self.residual)[:, where] / self.light.gain.ravel()[where]
        flat(self.residual)[:, where] = flat(self._neighbours)[:, where] = 0

    def relight(self, frame: Bytes, hidden: Bytes) -> None:
        """Take `frame` as the plate. Behind `hidden` objects, change the colours as those around them changed."""
        plate, seen = flat(self.plate), flat(frame).astype(np.float32)
        behind = np.flatnonzero(hidden)
        around = np.flatnonzero(cv2.dilate(hidden, np.ones((13, 13), np.uint8)) & ~hidden)
        if len(around):
            known, wanted = (
                np.vstack([plate[:, where] - 128, np.full(len(where), 100)]).T for where in (around, behind)
            )
            mapping = np.linalg.solve(known.T @ known + len(around) * np.eye(4), known.T @ seen[:, around].T)
            seen[:, behind] = (wanted @ mapping).T.clip(0, 255)
        plate[:] = seen
        self.light = Light(self.size)
        self.gauge()

    def _subtract(self, frame: Bytes, unseen: Bytes) -> None:
        kernels.subtract(
            flat(frame),
            flat(self.plate),
            self.light.gain.ravel(),
            self.light.tint,
            unseen.ravel(),
            flat(self.residual),
        )
