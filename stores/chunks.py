"""Zarr arrays, a chunk of rows at a time. All our chunks are written, so one that is missing is an error."""

import asyncio
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import zarr
from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper
from numcodecs import Zstd
from upath import UPath
from zarr.abc.store import Store
from zarr.codecs import ZstdCodec
from zarr.storage import FsspecStore, LocalStore, StorePath, WrapperStore

from saliflow.core.errors import StoreError
from saliflow.core.stage import Row, is_blank
from saliflow.stores.files import is_local

METADATA, RECORDS = "zarr.json", ".shards"
SEAL = ".seal"
"""A hash of the sizes and times of a store's files, from when they were known to be sound."""
COMPRESSOR = ZstdCodec(level=1, checksum=True)
_METADATA_FILES = (METADATA, ".zarray", ".zattrs", ".zgroup", ".zmetadata")
_DECODING_ERRORS = (RuntimeError, ValueError, KeyError, TypeError)
_UNKNOWN_LENGTH = 2**40


def zarr_store(path: UPath) -> Store:
    """Not from a URL, in which Zarr would take `::` for a chain of protocols."""
    if is_local(path):
        return LocalStore(path.path)
    return FsspecStore(AsyncFileSystemWrapper(path.fs, asynchronous=True), path=path.path)


class StrictStore(WrapperStore[Store]):
    """Raises where Zarr would fill in zeros. To `verify` is to name a damaged chunk too, at the cost of decoding it."""

    def __init__(self, path: UPath, *, verify: bool = False) -> None:
        super().__init__(zarr_store(path))
        self.path, self.verify = path, verify

    def with_read_only(self, read_only: bool = False) -> "StrictStore":
        return self

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        content = await super().get(key, prototype, byte_range)
        if not key.endswith(_METADATA_FILES):
            if content is None:
                raise _fault(self.path, f"{key} is missing")
            if self.verify:
                with naming_damage(self.path, key):
                    await asyncio.to_thread(Zstd().decode, content.as_numpy_array())
        return content


@contextmanager
def naming_damage(store: UPath, part: str) -> Iterator[None]:
    try:
        yield
    except _DECODING_ERRORS as error:
        raise _fault(store, f"{part} is damaged ({error})") from None


def _fault(store: UPath, problem: str) -> StoreError:
    with suppress(OSError):  # so that the next run looks closer, even where the file's times have not changed
        (store / SEAL).unlink()
    return StoreError(f"{store}/{problem}. Run the command that made it again, to mend it")


class Layout(NamedTuple):
    """An array whose length is not known yet, as Zarr describes it."""

    metadata: Any
    document: dict[str, Any]
    """What its zarr.json holds."""

    @classmethod
    def of(cls, dtype: str, chunk: Mapping[str, int], attrs: Mapping[str, Any]) -> "Layout":
        return _layout(dtype, tuple(chunk.items()), json.dumps(attrs))

    def array(self, store: Store, name: str) -> Any:
        """To write rows to. No metadata is written, so nobody else can open it yet."""
        return zarr.Array(
            zarr.AsyncArray(self.metadata, StorePath(store, name), {"write_empty_chunks": True})
        )

    def with_length(self, rows: int) -> dict[str, Any]:
        return self.document | {"shape": [rows, *self.metadata.shape[1:]]}


@lru_cache(256)  # creating a store's arrays takes a tenth as long as analysing a short clip
def _layout(dtype: str, chunk: tuple[tuple[str, int], ...], attrs: str) -> Layout:
    files: dict[str, Any] = {}
    names, chunks = zip(*chunk, strict=True)
    array = zarr.create_array(
        files,
        shape=(_UNKNOWN_LENGTH, *chunks[1:]),
        chunks=chunks,
        dtype=dtype,
        compressors=COMPRESSOR,
        fill_value=np.nan if np.dtype(dtype).kind == "f" else 0,
        dimension_names=names,
        attributes=json.loads(attrs),
    )
    return Layout(array.metadata, json.loads(files[METADATA].to_bytes()))


def write_rows(arrays: Mapping[str, Any], rows: Iterable[Row], first: int = 0) -> int:
    """Write whole chunks from the row `first`, at which one begins in every array, and count the rows."""
    chunks = {name: _Chunk(array, first) for name, array in arrays.items()}
    step, count = math.gcd(*(each.length for each in chunks.values())), 0
    for count, row in enumerate(rows, 1):
        for name, chunk in chunks.items():
            chunk.add(row[name])
        if count % step == 0:
            for chunk in (each for each in chunks.values() if count % each.length == 0):
                chunk.flush()
    for chunk in (each for each in chunks.values() if count % each.length):
        chunk.flush()
    return count


class _Chunk:
    """The chunk that is being filled. Most of those of a long search are blank, so one is encoded only once."""

    def __init__(self, array: Any, first: int) -> None:
        self.length, self._array, self._start = array.chunks[0], array, first
        self._chunk, self._rows, self._is_blank = np.zeros(array.chunks, array.dtype), 0, True
        self._encoded_blank: Any = None

    def add(self, value: Any) -> None:
        if not is_blank(value):
            self._chunk[self._rows], self._is_blank = value, False
        self._rows += 1

    def flush(self) -> None:
        array, start = self._array, self._start
        place = array.store_path / array.metadata.encode_chunk_key(
            (start // self.length, *[0] * (array.ndim - 1))
        )
        if self._is_blank and self._encoded_blank:
            place.set_sync(self._encoded_blank)
        else:
            array[start : start + self.length] = self._chunk
            if not self._is_blank:
                self._chunk.fill(0)
            elif isinstance(array.store, LocalStore):
                self._encoded_blank = place.get_sync()
        self._start, self._rows, self._is_blank = start + self.length, 0, True


def open_array(store: UPath, name: str) -> Any:
    with naming_damage(store, f"{name}/{METADATA}"):
        return zarr.open_array(StorePath(StrictStore(store), name), mode="r", zarr_format=3)


def read_rows(store: UPath, name: str, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
    """One variable of a finished store, row by row, holding one chunk at a time."""
    return rows_of(open_array(store, name), start, stop)


def rows_of(array: Any, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
    length, stop = array.chunks[0], array.shape[0] if stop is None else min(stop, array.shape[0])
    for first in range(start - start % length, stop, length):
        yield from block_of(array, max(start, first), min(stop, first + length))


def block_of(array: Any, start: int, stop: int) -> np.ndarray:
    with naming_damage(array.store.path, f"{array.path}/c/{start // array.chunks[0]}"):
        return array[start:stop]
