"""Where the picture of one frame lies in another, from a grid of small patches.

A pose is a 3x3 affine matrix that takes x and y in a reference to x and y in a frame.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from saliflow.core.video import Bytes, Floats, Size
from saliflow.pipeline.camera.kernels import PATCH, consensus, count_unchanged, fit_affine, match_patches, pick_patches

AT_REST = np.eye(3)
AT_REST.flags.writeable = False

_GRID = (7, 9)
_SMALLEST = 3 * PATCH
_GOOD_FIT = 0.8
_IN_PLACE = 0.25
_QUORUM = 8


def travel(pose: Floats, size: Size) -> float:
    """How far `pose` moves the corners of a frame on average, in pixels."""
    if pose is AT_REST:
        return 0.0
    (a, b, c), (d, e, f) = pose[:2].tolist()
    corners = [(x, y) for x in (0, size.width) for y in (0, size.height)]
    return sum(abs(complex(a * x + b * y + c - x, d * x + e * y + f - y)) for x, y in corners) / 4


def invert(pose: Floats) -> Floats:
    return pose if pose is AT_REST else cv2.invert(pose)[1]


class Picture:
    """A grey image, with what registration needs of it worked out on demand."""

    def __init__(self, luma: Bytes) -> None:
        self.luma = np.require(luma, requirements="CW")  # one compiled version serves all callers
        self.size = Size(*luma.shape)

    @cached_property
    def pyramid(self) -> list[Bytes]:
        levels = [self.luma]
        while min(levels[-1].shape) >= 2 * _SMALLEST:
            levels.append(cv2.pyrDown(levels[-1]))
        return levels

    @cached_property
    def corners(self) -> Floats:
        """The top left x and y of each patch. A tiny image has none."""
        if min(self.size) < _SMALLEST:
            return np.empty((0, 2))
        corners = np.empty((*_GRID, 2))
        pick_patches(self.luma, corners)
        return corners.reshape(-1, 2)

    @cached_property
    def centres(self) -> Floats:
        return self.corners + (PATCH - 1) / 2


class Match(NamedTuple):
    pose: Floats | None
    """None where too few patches agree on any."""
    support: float
    """The share of the textured patches that are found where the pose puts them."""


def register(key: Picture, picture: Picture, guess: Floats) -> Match:
    """The pose of `picture` against `key`, which is `AT_REST` itself unless movement explains more."""
    resting, textured = count_unchanged(key.luma, picture.luma, key.corners)
    if 2 * resting > textured:
        return Match(AT_REST, resting / textured)
    resting, textured = _count_in_place(key, picture, AT_REST)
    if resting < 0.5 * textured:
        pose = _estimate(key, picture, guess, coarsest=len(key.pyramid) - 1)
        moving = 0 if pose is None else _count_in_place(key, picture, pose)[0]
        # A large object can have more patches than the scenery, so rest wins with a minority.
        if moving >= max(_QUORUM, 1.5 * resting):
            return Match(pose, moving / textured)
    return Match(AT_REST if resting >= 3 else None, resting / max(textured, 1))


def refine(key: Picture, picture: Picture, guess: Floats) -> Floats:
    """A better pose than `guess`, which is right to about a pixel; or `guess`, if none is found."""
    pose = _estimate(key, picture, guess, coarsest=0)
    return guess if pose is None else pose


def _shifts(key: Picture, pose: Floats) -> Floats:
    if pose is AT_REST:
        return np.zeros(key.corners.shape)
    return key.centres @ (pose - AT_REST)[:2, :2].T + pose[:2, 2]


def _count_in_place(key: Picture, picture: Picture, pose: Floats) -> tuple[int, int]:
    """How many patches are where `pose` puts them, and how many have the texture to tell."""
    expected = _shifts(key, pose)
    shifts, fits = expected.copy(), np.empty(len(expected))
    match_patches(key.luma, picture.luma, key.corners, 1.0, shifts, fits, 1)
    in_place = (fits > _GOOD_FIT) & (np.hypot(*(shifts - expected).T) < _IN_PLACE)
    return int(np.count_nonzero(in_place)), int(np.count_nonzero(fits > -2))


def _estimate(key: Picture, picture: Picture, guess: Floats, *, coarsest: int) -> Floats | None:
    shifts, fits = _shifts(key, guess), np.empty(len(key.corners))
    for level in range(coarsest, 0, -1):
        match_patches(key.pyramid[level], picture.pyramid[level], key.corners, 0.5**level, shifts, fits, 3)
    match_patches(key.luma, picture.luma, key.corners, 1.0, shifts, fits, 4)
    good = fits > _GOOD_FIT
    centres, shifts = key.centres[good], shifts[good]
    agree = np.zeros(len(centres), np.bool_)
    consensus(centres, shifts, 0.5 + max(key.size) / 320, agree)
    centres, shifts = centres[agree], shifts[agree]
    # Scenery reaches all over the frame, which one object does not.
    if len(centres) < _QUORUM or np.prod(centres.max(axis=0) - centres.min(axis=0)) < 0.3 * key.size.area:
        return None
    pose = np.eye(3)
    fit_affine(centres, shifts, pose)
    return pose
