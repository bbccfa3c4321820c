"""Keys that change whenever an input, a parameter, the code or a library does."""

import hashlib
import importlib.util
import json
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

# Libraries whose release can change a pixel or a score, by the name that code imports.
NUMERIC_LIBRARIES = {
    "av": "av",
    "cv2": "opencv-python-headless",
    "numba": "numba",
    "numpy": "numpy",
    "scipy": "scipy",
    "skimage": "scikit-image",
    "tifffile": "tifffile",
}
_IMPORT = re.compile(r"^\s*(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))", re.MULTILINE)


def digest(*parts: Any) -> str:
    """A short hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


@cache
def library_version(module: str) -> str:
    # OpenCV ships under four distribution names, so ask the module itself.
    return (
        importlib.import_module("cv2").__version__ if module == "cv2" else version(NUMERIC_LIBRARIES[module])
    )


def versions() -> dict[str, str]:
    """Versions of saliflow and its numeric libraries."""
    return {"saliflow": _own_version()} | {name: library_version(name) for name in NUMERIC_LIBRARIES}


@cache
def _own_version() -> str:
    return version("saliflow")


@cache
def code_key(module: str) -> str:
    """A hash of one of our modules, of all of ours that it imports, and of their libraries' versions."""
    sources, libraries = imports_of(module)
    return digest(sources, {name: library_version(name) for name in libraries})


def imports_of(module: str) -> tuple[dict[str, str], set[str]]:
    """The text of our modules that `module` reaches, late imports included, and the numeric libraries."""
    sources: dict[str, str] = {}
    libraries = set()
    pending = [module]
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if top in NUMERIC_LIBRARIES:
            libraries.add(top)
        elif top == "saliflow" and name not in sources and (file := _source_file(name)):
            sources[name] = file.read_text(encoding="utf-8")
            for plain, package, members in _IMPORT.findall(sources[name]):
                pending += [plain or package, *(f"{package}.{each}" for each in re.findall(r"\w+", members))]
    return sources, libraries


def _source_file(module: str) -> Path | None:
    """Where a module's text is, found without importing it. None for a name that is no module."""
    _, *parts = module.split(".")
    spec = importlib.util.find_spec(f"saliflow.{parts[0]}") if parts else None
    if spec is None or spec.origin is None:
        return None
    stem = Path(spec.origin).parent.joinpath(*parts[1:])
    return next(filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")]), None)
