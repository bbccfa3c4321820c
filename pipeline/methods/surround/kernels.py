"""Loops that NumPy cannot express."""

from saliflow.core.video import Bytes
from saliflow.pipeline.compiling import kernel
from saliflow.pipeline.methods.flow.kernels import sweeps


@kernel
def drain_columns(ground: Bytes, water: Bytes) -> None:
    """Lower `water` (y, x) to where it can run off up or down, straight or aslant, over `ground`."""
    height, width = ground.shape
    for y, behind in sweeps(height):
        for x in range(width - 2):
            outlet = min(water[behind, x], water[behind, x + 1], water[behind, x + 2], water[y, x + 1])
            water[y, x + 1] = max(ground[y, x + 1], outlet)
