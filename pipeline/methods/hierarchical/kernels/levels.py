"""Merging of the finest regions into the levels above them.

A region is a row of `nodes`: its size, two means of motion, then its histogram.
"""

import numpy as np

from saliflow.core.video import Floats, Ints
from saliflow.pipeline.compiling import exact_kernel
from saliflow.pipeline.methods.hierarchical.kernels.pairs import chi_square


@exact_kernel
def merge_level(nodes: Floats, pairs: Ints, roots: Ints, labels: Ints, limit: float) -> None:
    """Merge the cheapest of the neighbouring `pairs`, in place, until none costs less than `limit`.

    `roots` names the node that stands for each one's group. Groups whose `labels` are equal start as
    one, and those whose labels differ never merge; -1 is no label. A root ends with its group's label.
    """
    for other in range(len(nodes)):
        for one in range(other if labels[other] >= 0 else 0):
            if labels[one] == labels[other] and roots[one] != roots[other]:
                _absorb(nodes, roots, roots[one], roots[other])

    costs = np.empty(len(pairs))
    for pair in range(len(pairs)):
        costs[pair] = _cost(nodes, labels, roots[pairs[pair, 0]], roots[pairs[pair, 1]])
    while True:
        best, least = -1, limit
        for pair in range(len(pairs)):
            if costs[pair] < least:
                best, least = pair, costs[pair]
        if best < 0:
            return
        root, other = roots[pairs[best, 0]], roots[pairs[best, 1]]
        labels[root] = max(labels[root], labels[other])
        _absorb(nodes, roots, root, other)
        for pair in range(len(pairs)):
            one, other = roots[pairs[pair, 0]], roots[pairs[pair, 1]]
            if root in (one, other):
                costs[pair] = _cost(nodes, labels, one, other)


@exact_kernel
def _cost(nodes: Floats, labels: Ints, one: int, other: int) -> float:
    if one == other or (labels[one] >= 0 and labels[other] >= 0):
        return np.inf
    size = nodes[one, 0] * nodes[other, 0] / (nodes[one, 0] + nodes[other, 0])
    apart = (nodes[one, 1] - nodes[other, 1]) ** 2 + (nodes[one, 2] - nodes[other, 2]) ** 2
    return chi_square(nodes[one, 3:], nodes[other, 3:]) * (1 + apart) * np.sqrt(np.sqrt(size))


@exact_kernel
def _absorb(nodes: Floats, roots: Ints, root: int, other: int) -> None:
    nodes[root, 0] += nodes[other, 0]
    share = nodes[other, 0] / nodes[root, 0]
    for column in range(1, nodes.shape[1]):
        nodes[root, column] += share * (nodes[other, column] - nodes[root, column])
    for node in range(len(roots)):
        if roots[node] == other:
            roots[node] = root
