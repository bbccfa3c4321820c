"""Maps are kept at their method's working size. These arrays show them at the source's, and enlarge what is read."""

import asyncio
from collections.abc import Mapping
from functools import reduce
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr
import zarr
from upath import UPath
from zarr.buffer import cpu
from zarr.storage import MemoryStore, StorePath, WrapperStore

from saliflow.core.errors import StoreError
from saliflow.core.pixels import enlarge_into
from saliflow.core.stage import Variable
from saliflow.core.video import Bytes, Size
from saliflow.stores.chunks import StrictStore, open_array

DIMS = ("frame", "y", "x")
DASK_CHUNK_BYTES = 32 * 2**20
MEMORY_BYTES = 64 * 2**20
"""Maps that take more than this at the source's size stay in their store."""
_VIEW_CHUNK_BYTES = 2**20


def enlarge(maps: Bytes, size: Size) -> Bytes:
    large = np.zeros((len(maps), *size), np.uint8)
    for pair in zip(large, maps, strict=True):
        enlarge_into(*pair)
    return large


def pixel_coordinates(size: Size) -> dict[str, Any]:
    return {"y": np.arange(size.height), "x": np.arange(size.width)}


def side_by_side(results: Mapping[str, xr.Dataset]) -> xr.DataArray:
    """Dask-backed results of one video, by name, as one array (variant, frame, y, x)."""
    import dask.array as da

    sizes = {Size(each.source_height, each.source_width) for each in results.values()}
    frames = reduce(np.intersect1d, (each.frame.values for each in results.values()))
    if len(sizes) > 1 or not len(frames):
        raise StoreError(f"{', '.join(results)} have no frames in common. Name those to compare")
    size, shared = sizes.pop(), [each.sel(frame=slice(frames[0], frames[-1])) for each in results.values()]
    small = [each.saliency.data.rechunk((max(1, DASK_CHUNK_BYTES // size.area), -1, -1)) for each in shared]
    meta = np.empty((0, 0, 0), np.uint8)
    large = da.stack(
        [each.map_blocks(enlarge, size, chunks=(each.chunks[0], *size), meta=meta) for each in small]
    )
    coordinates = {name: shared[0][name].variable for name in ("frame", "time", "damaged")}
    coordinates |= {"variant": list(results), **pixel_coordinates(size)}  # type: ignore[dict-item]
    return xr.DataArray(large, coordinates, ("variant", *DIMS), "saliency")


def labelled(
    pictures: xr.Variable,
    name: str,
    columns: Mapping[str, Any],
    variables: Mapping[str, Variable],
    attrs: Any,
) -> xr.DataArray:
    """`pictures` at the source's size, with `columns` of one number a frame as coordinates."""
    coordinates = {name: ("frame", values, dict(variables[name].attrs)) for name, values in columns.items()}
    pixels = pixel_coordinates(Size(*pictures.shape[1:3]))
    return xr.DataArray(pictures, coordinates | pixels, name=name, attrs=attrs)


def enlarged_maps(store: UPath, size: Size, folder: TemporaryDirectory[str], *, fit: bool) -> xr.Variable:
    """The maps of a store in a temporary `folder`, without Dask.

    Unless they are known to `fit` in memory, many stay there, and are read when indexed.
    """
    small = open_array(store, "saliency")
    if fit or small.shape[0] * size.area <= MEMORY_BYTES:
        with folder:
            return xr.Variable(DIMS, enlarge(small[:], size))
    view: Any = _EnlargingStore(store, small.metadata, size, folder)
    layout: dict[str, Any] = {"chunks": view.chunks, "compressors": None, "dimension_names": DIMS}
    zarr.create_array(view, name="maps", shape=(small.shape[0], *size), dtype=np.uint8, **layout)
    return xr.open_dataset(view, engine="zarr", consolidated=False, cache=False).maps.variable.drop_encoding()


class _EnlargingStore(WrapperStore[MemoryStore]):
    """Holds the metadata of an array at the source's size, and makes each of its chunks when it is asked for."""

    def __init__(self, store: UPath, metadata: Any, size: Size, folder: TemporaryDirectory[str]) -> None:
        super().__init__(MemoryStore())
        self._small: Any = zarr.AsyncArray(metadata, StorePath(StrictStore(store), "saliency"))
        self._path, self._folder = store, folder
        self._recent: dict[int, asyncio.Future[Bytes]] = {}
        fitting, stored = max(1, _VIEW_CHUNK_BYTES // size.area), self._small.chunks[0]
        self.chunks = (next(length for length in range(fitting, 0, -1) if stored % length == 0), *size)

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        if not key.startswith("maps/c/"):
            return await super().get(key, prototype, byte_range)
        length, stored = self.chunks[0], self._small.chunks[0]
        at, first = divmod(int(key.split("/")[2]) * length, stored)
        if at not in self._recent:
            read = asyncio.ensure_future(self._small.getitem(slice(at * stored, (at + 1) * stored)))
            self._recent = dict([*self._recent.items(), (at, read)][-2:])
        maps = enlarge((await self._recent[at])[first : first + length], Size(*self.chunks[1:]))
        maps.resize(self.chunks, refcheck=False)
        return prototype.buffer.from_array_like(maps.ravel())

    def with_read_only(self, read_only: bool = False) -> "_EnlargingStore":
        return self

    def __deepcopy__(self, memo: Any) -> "_EnlargingStore":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle may outlive the folder, so it holds the compressed maps."""
        if self._folder is None:
            return vars(self) | {"_recent": {}}
        files = (each for each in (self._path / "saliency").rglob("*") if each.is_file())
        chunks = {
            each.relative_to(self._path).as_posix(): cpu.Buffer.from_bytes(each.read_bytes())
            for each in files
        }
        small = zarr.AsyncArray(self._small.metadata, StorePath(MemoryStore(chunks), "saliency"))  # type: ignore[arg-type]
        return vars(self) | {"_small": small, "_folder": None, "_recent": {}}
