"""A Zarr store that is filled shard by shard, by any number of writers.

Chunks go first, then a completion record for each shard, and Zarr's metadata last of all. So an unfinished
store does not open, and can never pass for a video with nothing in it.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numcodecs import Zstd
from upath import UPath

from saliflow.core.errors import StoreError
from saliflow.core.method import Row, Variable
from saliflow.core.video import Size
from saliflow.stores.files import entries, is_local, put, put_all, read_if_present

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
RECORDS = ".shards"
CHUNK_BYTES = 4 * 2**20
_LONGEST_CHUNK = 4096
_CODEC = Zstd(level=1, checksum=True)

FRAME_COORDINATES = {
    "frame": Variable("int64", "the frame's number in the source, from 0"),
    "time": Variable("float64", "seconds since the source's first frame", attrs={"units": "s"}),
    "damaged": Variable("bool", "the frame was lost or decoded with errors"),
}


@dataclass(frozen=True)
class Record:
    """Proof that a shard's chunks are all written."""

    frames: int
    facts: dict[str, Any] = field(default_factory=dict)
    """Whatever the writer wants to know again when the store is finalised."""


@dataclass(frozen=True)
class ShardStore:
    """The layout of one store. The same rows give the same bytes, so repeated writes do no harm."""

    path: UPath
    variables: Mapping[str, Variable]
    """With `frame`, `time` or `damaged` among them, those become coordinates."""
    period: int | None
    """Frames in a shard; None if there is only one."""
    along: str = "frame"
    """The first dimension, for a table whose rows are not frames."""

    def write(self, shard: int, rows: Iterable[Row]) -> int:
        """Write a shard's chunks and count its rows. `record` must follow."""
        first = shard * (self.period or 0)
        chunks = {
            name: np.zeros((self._chunk_length(each), *each.dims.values()), each.dtype)
            for name, each in self.variables.items()
        }
        count = 0
        for count, row in enumerate(rows, 1):
            for name, chunk in chunks.items():
                chunk[(count - 1) % len(chunk)] = row[name]
                if count % len(chunk) == 0:
                    self._put_chunk(name, (first + count - 1) // len(chunk), chunk)
        for name, chunk in chunks.items():
            if filled := count % len(chunk):
                chunk[filled:] = 0
                self._put_chunk(name, (first + count - 1) // len(chunk), chunk)
        return count

    def record(self, shard: int, record: Record) -> None:
        put(self.path / RECORDS / f"{shard}.json", json.dumps(asdict(record)).encode())

    def records(self, shards: int | None) -> list[Record]:
        """The records of all shards, in order. With None, of as many as are there without a gap."""
        done = done_shards(self.path)
        wanted = range(len(done) if shards is None else shards)
        if missing := [shard for shard in wanted if shard not in done]:
            raise StoreError(
                f"{self.path}: {len(missing)} of {len(wanted)} shards were computed but are not there. "
                "Do all workers see the same folder?"
            )
        return [Record(**json.loads((self.path / RECORDS / f"{each}.json").read_bytes())) for each in wanted]

    def finalise(self, frames: int, source: Size, attrs: Mapping[str, Any]) -> dict[str, Any]:
        """Write the metadata that makes the store open, and return its attributes."""
        import zarr
        from zarr.codecs import ZstdCodec

        attrs = {"format_version": FORMAT_VERSION, **attrs}
        documents: dict[str, Any] = {}
        group = zarr.create_group(documents, attributes=attrs)

        def declare(name: str, dims: Mapping[str, int], length: int, dtype: str, **attributes: Any) -> None:
            shape = tuple(dims.values())
            group.create_array(
                name,
                shape=shape,
                chunks=(length, *shape[1:]),
                dtype=dtype,
                fill_value=np.nan if np.dtype(dtype).kind == "f" else 0,
                compressors=ZstdCodec(level=_CODEC.level, checksum=True),
                dimension_names=list(dims),
                attributes=attributes,
            )

        beside_frame = " ".join(
            name for name in FRAME_COORDINATES if name in self.variables and name != self.along
        )
        lengths: dict[str, int] = {}
        for name, each in self.variables.items():
            links = {"coordinates": beside_frame} if beside_frame and name not in FRAME_COORDINATES else {}
            dims = {self.along: frames, **each.dims}
            declare(
                name,
                dims,
                self._chunk_length(each),
                each.dtype,
                long_name=each.description,
                **each.attrs,
                **links,
            )
            lengths |= each.dims
        for axis, extent in zip("yx", source, strict=True):
            if count := lengths.get(axis):
                declare(axis, {axis: count}, count, "float64", long_name="pixel centre in source pixels")
                self._put_chunk(axis, 0, (np.arange(count) + 0.5) * extent / count - 0.5)
        put_documents(self.path, documents)
        return attrs

    def _chunk_length(self, variable: Variable) -> int:
        """Divides the period, since two writers on one chunk would lose frames."""
        fitting = max(1, min(_LONGEST_CHUNK, CHUNK_BYTES // row_bytes(variable)))
        return next(length for length in range(fitting, 0, -1) if (self.period or length) % length == 0)

    def _put_chunk(self, name: str, index: int, chunk: np.ndarray) -> None:
        # Written past Zarr, whose arrays cannot exist before their length is known and their metadata is out.
        put(self.path / f"{name}/c/{index}{'/0' * (chunk.ndim - 1)}", _CODEC.encode(chunk.view(np.uint8)))


def row_bytes(variable: Variable) -> int:
    return np.dtype(variable.dtype).itemsize * math.prod(variable.dims.values())


def done_shards(path: UPath) -> set[int]:
    return {int(stem) for name in entries(path / RECORDS) if (stem := name.removesuffix(".json")).isdigit()}


def put_documents(path: UPath, documents: dict[str, Any]) -> None:
    """Copy a Zarr store without subgroups from memory to `path`: consolidated, and its root's metadata last."""
    files = {name: each.to_bytes() for name, each in documents.items()}
    root = json.loads(files.pop("zarr.json"))
    # `zarr.consolidate_metadata` would do the same, with a warning that threads cannot silence safely.
    arrays = {
        name.rpartition("/")[0]: json.loads(each)
        for name, each in files.items()
        if name.endswith("/zarr.json")
    }
    root["consolidated_metadata"] = {"kind": "inline", "must_understand": False, "metadata": arrays}
    put_all(path, files)
    put(path / "zarr.json", json.dumps(root, indent=2).encode())


def read_attrs(path: UPath) -> dict[str, Any] | None:
    """A finished store's attributes; None while it is unfinished or absent."""
    if (document := read_if_present(path / "zarr.json")) is None:
        return None
    try:
        attrs = json.loads(document).get("attributes", {})
    except ValueError as error:
        raise StoreError(f"{path}: its metadata is damaged ({error})") from None
    if "format_version" not in attrs:
        raise StoreError(f"{path} is a Zarr store that saliflow did not write")
    if attrs["format_version"] > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format version {attrs['format_version']}, and this saliflow reads up to "
            f"{FORMAT_VERSION}. Upgrade saliflow."
        )
    return attrs


def finished_attrs(path: UPath) -> dict[str, Any]:
    if (attrs := read_attrs(path)) is None:
        raise StoreError(
            f"{path} is unfinished ({len(done_shards(path))} shards are done). Run the same command again to finish it."
        )
    return attrs


def open_store(path: UPath, *, dask: bool = True) -> "xr.Dataset":
    """A finished store, read lazily: in Dask chunks, or else on indexing."""
    import xarray as xr

    finished_attrs(path)
    return xr.open_dataset(
        _for_zarr(path), engine="zarr", consolidated=True, chunks={} if dask else None, cache=False
    )


def _for_zarr(path: UPath) -> Any:
    """Zarr takes any text with `::` in it for a URL."""
    from zarr.storage import LocalStore

    return LocalStore(path.path, read_only=True) if is_local(path) else str(path)


def read_rows(path: UPath, name: str, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
    """One variable of a finished store, frame by frame, holding one chunk at a time."""
    import zarr

    array = zarr.open_array(_for_zarr(path / name), mode="r")
    length = array.chunks[0]
    stop = array.shape[0] if stop is None else min(stop, array.shape[0])
    for first in range(start - start % length, stop, length):
        yield from np.asarray(array[max(first, start) : min(first + length, stop)])
