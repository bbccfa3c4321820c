"""Le and Sugimoto's equations as printed, a region and a pixel at a time."""

import math

import numpy as np
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra


def unit_range(values):
    values = np.array(values, float)
    return (values - values.min()) / np.ptp(values) if np.ptp(values) > 1e-9 else np.zeros(len(values))


def pixels(regions):
    """For each region, the (x, y) of its pixels."""
    return [np.argwhere(regions == region)[:, ::-1] for region in range(regions.max() + 1)]


def touching(regions):
    pairs = set()
    for one, other in ((regions[:, 1:], regions[:, :-1]), (regions[1:], regions[:-1])):
        pairs |= {(min(pair), max(pair)) for pair in zip(one.flat, other.flat, strict=True)}
    return {(one, other) for one, other in pairs if one != other}


def chi_square(one, other):
    return sum((p - q) ** 2 / (p + q) for p, q in zip(one, other, strict=True) if p + q > 0) / 2


def contrast(regions, histograms, sigma):
    members = pixels(regions)
    centres = [points.mean(axis=0) for points in members]
    values = [
        sum(
            len(members[j])
            * math.exp(-(math.dist(centres[i], centres[j]) ** 2) / sigma**2)
            * chi_square(feature[i].tolist(), feature[j].tolist())
            / len(histograms)
            for feature in histograms
            for j in range(len(members))
            if j != i
        )
        for i in range(len(members))
    ]
    return unit_range(values)


def location(regions, sigma):
    middle = (np.array(regions.shape[::-1]) - 1) / 2
    return np.array(
        [np.mean([math.exp(-(math.dist(p, middle) ** 2) / sigma**2) for p in own]) for own in pixels(regions)]
    )


def objectness(regions, lab, sigma):
    count = regions.max() + 1
    colours = [lab[regions == region].astype(float).mean(axis=0) for region in range(count)]
    areas = [np.sum(regions == region) for region in range(count)]
    edge = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    lengths = [np.sum(edge == region) for region in range(count)]
    weights = np.full((count, count), np.inf)
    for one, other in touching(regions) | {(one, other) for one in set(edge) for other in set(edge)}:
        weights[one, other] = math.dist(colours[one], colours[other])
    # With infinity as the mark of no edge, those of weight 0 are kept.
    geodesic = dijkstra(csgraph_from_dense(weights, null_value=np.inf), directed=False)
    values = []
    for row in np.exp(-(geodesic**2) / (2 * sigma**2)):
        connectivity = sum(row * lengths) / math.sqrt(sum(row * areas))
        values.append(math.exp(-(connectivity**2) / 2))
    return np.array(values)


def movement(labels, previous_labels, rate):
    values = []
    for label in np.unique(labels):
        now, before = np.argwhere(labels == label), np.argwhere(previous_labels == label)
        values.append(math.exp(rate * math.dist(now.mean(axis=0), before.mean(axis=0))) if len(before) else 1)
    return np.array(values)


def window(speeds, longest, decay):
    mean, std = np.mean(speeds), max(np.std(speeds), 1e-3)
    return longest * math.exp(-mean * decay / (std / mean)) if mean else longest


def smooth(past, window, sigma):
    """`past` is the region's saliency in each frame of its life, the present one last."""
    now = len(past) - 1
    frames = [frame for frame in range(len(past)) if now - frame <= window]
    if frames == [now]:
        return past[now]
    weights = [math.exp(-((now - frame) ** 2) / (2 * window**2 * sigma**2)) for frame in frames]
    return sum(weight * past[frame] for weight, frame in zip(weights, frames, strict=True)) / sum(weights)


def saliency(frames, method):
    """The map of each (lab, flow, labels, histograms), where the last two hold an entry for each level."""
    lives, previous = {}, None
    for lab, flow, labels, histograms in frames:
        diagonal = math.hypot(*lab.shape[:2])
        speed = np.linalg.norm(flow.astype(float), axis=-1)
        total = np.zeros(lab.shape[:2])
        for level, own in enumerate(labels):
            names, regions = np.unique(own, return_inverse=True)
            values = contrast(regions, histograms[level], method.contrast_sigma * diagonal)
            if method.regional:
                traits = (
                    location(regions, method.location_sigma * diagonal),
                    objectness(regions, lab, method.colour_sigma),
                    movement(
                        own, -1 if previous is None else previous[level], method.movement_rate / diagonal
                    ),
                )
                values = unit_range(values * unit_range(sum(traits) / 3))
            smoothed = []
            for name, value in zip(names, values, strict=True):
                lives.setdefault(name, []).append(value)
                if method.window == "adaptive":
                    length = window(speed[own == name], method.longest_window, method.window_decay)
                else:
                    length = 0 if method.window == "none" else round(method.window * 25)
                smoothed.append(smooth(lives[name], length, method.window_sigma))
            total += unit_range(smoothed)[regions]
        previous = labels
        yield total / len(labels)
