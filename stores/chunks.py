"""Zarr 3 arrays that are chunked along their first dimension, a chunk at a time.

This goes past the Zarr library, whose arrays cannot be written before their length is known, and which takes
a missing chunk for one of zeros.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numcodecs import Zstd
from upath import UPath

from saliflow.core.errors import StoreError
from saliflow.stores.files import put, put_all, read_if_present

METADATA = "zarr.json"
_CODEC = Zstd(level=1, checksum=True)

Document = dict[str, Any]


def array_document(dims: Mapping[str, int], length: int, dtype: str, attrs: Mapping[str, Any]) -> Document:
    """The metadata of an array whose chunks have `length` rows."""
    shape, kind = list(dims.values()), np.dtype(dtype).kind
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "dimension_names": list(dims),
        "data_type": np.dtype(dtype).name,
        "fill_value": {"f": "NaN", "c": [0, 0], "b": False}.get(kind, 0),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [length, *shape[1:]]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "codecs": [
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": "zstd", "configuration": {"level": _CODEC.level, "checksum": _CODEC.checksum}},
        ],
        "attributes": dict(attrs),
    }


def put_metadata(store: UPath, attrs: Mapping[str, Any], arrays: Mapping[str, Document]) -> None:
    """The arrays' metadata, and then the root's with a copy of it all, which makes the store open."""
    put_all(store, {f"{name}/{METADATA}": json.dumps(each).encode() for name, each in arrays.items()})
    root = {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": attrs,
        "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": arrays},
    }
    put(store / METADATA, json.dumps(root).encode())


def put_chunk(array: UPath, index: int, chunk: np.ndarray) -> None:
    put(_chunk_path(array, index, chunk.ndim), _CODEC.encode(chunk.view(np.uint8)))


def read_rows(store: UPath, name: str, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
    """One variable of a finished store, row by row, holding one chunk at a time."""
    array = store / name
    document = json.loads(_read(array / METADATA))
    shape, rows = document["chunk_grid"]["configuration"]["chunk_shape"], document["shape"][0]
    stop = rows if stop is None else min(stop, rows)
    for first in range(start - start % shape[0], stop, shape[0]):
        path = _chunk_path(array, first // shape[0], len(shape))
        chunk = np.empty(shape, document["data_type"])
        try:
            _CODEC.decode(_read(path), out=chunk.view(np.uint8))
        except (RuntimeError, ValueError) as error:
            raise StoreError(f"{path} is damaged ({error}). Delete {store} and make it again") from None
        yield from chunk[max(start - first, 0) : stop - first]


def _chunk_path(array: UPath, index: int, dimensions: int) -> UPath:
    return array / f"c/{index}{'/0' * (dimensions - 1)}"


def _read(path: UPath) -> bytes:
    if (content := read_if_present(path)) is None:
        raise StoreError(f"{path} is missing. Was the store copied only in part?")
    return content
