"""Reading the TOML files that hold options and evaluations."""

import tomllib
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saliflow.core.errors import SettingsError

if TYPE_CHECKING:
    from upath import UPath

_LOOKALIKES = "\u00a0\u200b\u202f\u2018\u201c"


def read_toml(path: "Path | UPath") -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except tomllib.TOMLDecodeError as error:
        pasted = sorted({unicodedata.name(each).lower() for each in _LOOKALIKES if each in text})
        hint = f". TOML takes plain spaces and quotes, and the file has a {' and a '.join(pasted)}"
        raise SettingsError(f"{path}: {error}{hint if pasted else ''}") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
