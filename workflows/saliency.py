"""One video's maps as an array at the source's size, computed now."""

import tempfile
import warnings
from dataclasses import replace

import numpy as np
import xarray as xr

from saliflow.cluster.pool import Pool
from saliflow.cluster.tasks import succeeded
from saliflow.core.method import Method
from saliflow.core.stage import Variant
from saliflow.core.video import Size, VideoInfo
from saliflow.stores.chunks import open_array
from saliflow.stores.enlarged import enlarged_maps, labelled
from saliflow.stores.files import locate
from saliflow.stores.shards import FRAME_COORDINATES, finished_attrs
from saliflow.stores.sources.source import Source
from saliflow.workflows.run import Filling
from saliflow.workflows.workspace import open_workspace


def saliency(source: Source, variant: Variant[Method], pool: Pool) -> xr.DataArray:
    folder = tempfile.TemporaryDirectory(prefix="saliflow-")
    with open_workspace(locate(folder.name), [source], pool) as workspace:
        ((_, (result,), _),) = pool.as_completed(
            [Filling(replace(workspace, temporary=True), source, [variant])]
        )
    stored = succeeded(result)
    attrs = finished_attrs(stored.path)
    size = Size(attrs["source_height"], attrs["source_width"])
    variables = FRAME_COORDINATES | variant.method.variables(VideoInfo(size, attrs["fps"], stored.frames))
    # Besides the maps, only what is one number a frame fits on an array, as a coordinate.
    columns = {
        name: np.asarray(open_array(stored.path, name)) for name, each in variables.items() if not each.dims
    }
    for loss in stored.losses:
        warnings.warn(loss, stacklevel=3)
    about = {name: attrs[name] for name in ("source", "fps", "method", "variant", "losses", "notes")}
    maps = enlarged_maps(stored.path, size, folder, fit=_is_in_memory(source.array))
    return labelled(maps, "saliency", columns, variables, about)


def _is_in_memory(array: object) -> bool:
    """Not a memory map or a view of one, nor a lazy array."""
    return type(array) is np.ndarray and (array.base is None or _is_in_memory(array.base))
