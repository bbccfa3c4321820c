"""Reading the TOML files that hold options and evaluations."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saliflow.core.errors import SettingsError

if TYPE_CHECKING:
    from upath import UPath


def read_toml(path: "Path | UPath") -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
