"""Checking that workers run the same code as the client, since other code would give other maps."""

import importlib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import Client
from distributed.comm import CommClosedError

from saliflow.core.errors import ClusterError
from saliflow.core.keys import digest, versions
from saliflow.core.redact import redact


@cache
def software() -> dict[str, str]:
    """Versions in this process, with a hash of saliflow's own code."""
    packages = (
        importlib.import_module(f"saliflow.{name}") for name in ("core", "pipeline", "stores", "workflows")
    )
    files = (file for package in packages for file in sorted(Path(package.__path__[0]).rglob("*.py")))
    code = digest([file.read_text(encoding="utf-8") for file in files])
    return versions() | {"zarr": version("zarr"), "saliflow's code": code}


def check_software(clients: dict[str, str]) -> None:
    if differing := [name for name, wanted in clients.items() if software()[name] != wanted]:
        raise ClusterError(
            "; ".join(f"{name} is {software()[name]}, not {clients[name]}" for name in differing)
        )


def check_import(client: Client) -> None:
    def load() -> None:
        # A local function is pickled whole, so it can answer from a worker that lacks saliflow.
        importlib.import_module("saliflow.cluster.remote")

    refuse("workers need saliflow installed", client.run(load, on_error="return"))


def refuse(problem: str, answers: Mapping[str, Any]) -> None:
    """Raise if any worker answered with an exception, naming those that did."""
    faults = defaultdict(list)
    for address, answer in answers.items():
        if isinstance(answer, Exception) and not isinstance(answer, CommClosedError):
            faults[redact(str(answer)) or type(answer).__name__].append(address)
    if faults:
        lines = (f"{', '.join(addresses)}: {fault}" for fault, addresses in faults.items())
        raise ClusterError("\n".join([f"{problem}.", *lines]))
