"""Patches: the connected parts of what is salient in a frame. An object may be several, or share one."""

from collections.abc import Iterable
from functools import reduce

import cv2
import numpy as np

from saliflow.core.video import Bytes, Ints
from saliflow.pipeline.events.objects import Box
from saliflow.pipeline.events.tracking.cutouts import PEER_SHARE, Cutout
from saliflow.pipeline.events.tracking.kernels import index_patches

_CRACK = 0.012  # of the map's longer side
_ABREAST = 0.6  # of the taller one's height, that two patches have in common
_KEPT_APART, _CELLS_ACROSS = 100, 10
_MOST_PATCHES = _KEPT_APART + _CELLS_ACROSS**2


class Patches:
    """Lists with an entry for each patch. In `indices`, its pixels hold its position in them plus 1."""

    def __init__(self, mask: Bytes, labels: Ints | None = None) -> None:
        """`labels` holds the numbers of the method's own tracks, if it keeps any. They are the patches then."""
        self.crack = _CRACK * max(mask.shape)
        """Parts of one object are often this far apart, where it looks like what is behind it."""
        self.indices = np.zeros(mask.shape, np.int32)
        _, top, _, height = cv2.boundingRect(mask)
        band, table = slice(top, top + height), np.zeros((0, 6), int)
        area = cv2.countNonZero(mask[band]) if height else 0
        if height:
            own = cv2.connectedComponents(mask[band])[1] if labels is None else labels[band]
            table = index_patches(own, mask[band], self.indices[band], area)
        if len(table) > _MOST_PATCHES:
            own, self.indices = self._lumped(table, top)[self.indices[band]], np.zeros_like(self.indices)
            table, labels = index_patches(own, mask[band], self.indices[band], area), None
        rows = table.tolist()
        self.numbers: list[int] = [0 if labels is None else row[0] for row in rows]
        self.boxes = [Box(left, top + upper, right, top + lower) for _, left, upper, right, lower, _ in rows]
        self.areas: list[int] = [row[-1] for row in rows]

    def __len__(self) -> int:
        return len(self.boxes)

    def cutout(self, chosen: Iterable[int]) -> Cutout:
        return reduce(Cutout.joined, map(self._cutout, chosen))

    def belong_together(self, one: int, other: int) -> bool:
        """Whether only a crack parts them. Two of like size that stand abreast are neighbours instead."""
        first, second = self.boxes[one], self.boxes[other]
        smaller, larger = sorted((self.areas[one], self.areas[other]))
        common = min(first.bottom, second.bottom) - max(first.top, second.top)
        abreast = smaller > PEER_SHARE * larger and common > _ABREAST * max(first.height, second.height)
        return first.gap(second) <= self.crack and not abreast

    def _cutout(self, at: int) -> Cutout:
        box = self.boxes[at]
        return Cutout(box, (self.indices[box.window] == at + 1).view(np.uint8), self.areas[at])

    def _lumped(self, table: Ints, top: int) -> Ints:
        """A label for each index, by which the smaller patches are one in each cell of a grid.

        That bounds the work and the store, and unlike leaving patches out, a crowd in one place hides none in another.
        """
        centres = (table[:, 1:3] + table[:, 3:5]) / 2 + (0, top)
        column, row = (centres * _CELLS_ACROSS / self.indices.shape[::-1]).astype(int).T
        labels = 1 + _KEPT_APART + row * _CELLS_ACROSS + column
        labels[np.argsort(-table[:, 5], kind="stable")[:_KEPT_APART]] = 1 + np.arange(_KEPT_APART)
        return np.append(0, labels).astype(np.int32)
