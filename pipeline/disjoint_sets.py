"""Disjoint sets, as an array that holds each node's parent."""

from typing import Any

from saliflow.core.video import Ints
from saliflow.pipeline.compiling import exact_kernel


@exact_kernel
def root_of(parents: Ints, node: Any) -> Any:
    """It halves the path on its way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
