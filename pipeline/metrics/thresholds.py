"""Metrics of a map cut at a threshold. Each works on one threshold or on arrays of them."""

from typing import NamedTuple

import numpy as np

from saliflow.core.video import Floats, Ints
from saliflow.pipeline.metrics.histograms import BACKGROUND, EPS, OBJECT, moments, ratio

BETA_SQUARED = 0.3


class Confusion(NamedTuple):
    """Pixel counts: true and false positives, false and true negatives."""

    tp: Ints
    fp: Ints
    fn: Ints
    tn: Ints


def at_every_threshold(pair: Ints) -> Confusion:
    """The counts for `map >= t`, with t from 0 to 255 along the last axis."""
    above = np.cumsum(pair[..., ::-1], axis=-1, dtype=np.int64)[..., ::-1]
    tp, fp = above[..., OBJECT, :], above[..., BACKGROUND, :]
    return Confusion(tp, fp, tp[..., :1] - tp, fp[..., :1] - fp)


def at_threshold(pair: Ints, value: int) -> Confusion:
    (fp, tp), (tn, fn) = pair[:, value:].sum(axis=1), pair[:, :value].sum(axis=1)
    return Confusion(tp, fp, fn, tn)


def at_adaptive_threshold(pair: Ints, levels: Floats) -> Confusion:
    """The counts at twice the map's mean, or at 1 if that is less (Achanta et al. 2009)."""
    mean, _ = moments(pair.sum(axis=0), levels)
    return at_threshold(pair, int(np.searchsorted(levels, min(2 * mean, 1))))


def precision(counts: Confusion) -> Floats:
    return ratio(counts.tp, counts.tp + counts.fp)


def recall(counts: Confusion) -> Floats:
    return ratio(counts.tp, counts.tp + counts.fn)


def false_positive_rate(counts: Confusion) -> Floats:
    return ratio(counts.fp, counts.fp + counts.tn)


def f_measure(counts: Confusion, beta_squared: float = BETA_SQUARED) -> Floats:
    hits = (1 + beta_squared) * counts.tp
    return ratio(hits, hits + beta_squared * counts.fn + counts.fp)


def jaccard(counts: Confusion) -> Floats:
    """DAVIS's J: intersection over union, and 1 where both are empty."""
    return ratio(counts.tp, counts.tp + counts.fp + counts.fn, otherwise=1.0)


def e_measure(counts: Confusion) -> Floats:
    """Enhanced alignment (Fan et al. 2018). Its value at a pixel depends only on which count it is in."""
    tp, fp, fn, tn = counts
    total = tp + fp + fn + tn
    found, true = ratio(tp + fp, total), ratio(tp + fn, total)
    enhanced = np.zeros(found.shape)
    for pixels, in_map, in_truth in ((tp, 1, 1), (fp, 1, 0), (fn, 0, 1), (tn, 0, 0)):
        a, b = in_map - found, in_truth - true
        enhanced += pixels * (2 * a * b / (a * a + b * b + EPS) + 1) ** 2 / 4
    enhanced = np.where(true == 0, tn, np.where(true == 1, tp, enhanced))
    return enhanced / np.maximum(total - 1, 1)  # one less than the pixels, as its authors' code has it


def change_detection_measures(counts: Confusion) -> dict[str, Floats]:
    """CDnet's seven. Those that need an object, or a background, are NaN without one."""
    tp, fp, fn, tn = counts
    moving, still = tp + fn, fp + tn
    return {
        "recall": ratio(tp, moving, np.nan),
        "specificity": ratio(tn, still, np.nan),
        "fpr": ratio(fp, still, np.nan),
        "fnr": ratio(fn, moving, np.nan),
        "pwc": ratio(100 * (fp + fn), moving + still, np.nan),
        "precision": np.where(moving + fp > 0, precision(counts), np.nan),
        "f_measure": np.where(moving + fp > 0, f_measure(counts, 1), np.nan),
    }
