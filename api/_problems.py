"""How the public functions tell of inputs that failed."""

import warnings
from collections.abc import Sequence

from saliflow.core.errors import InputError


def warn_or_raise(problems: Sequence[str], *, all_failed: bool) -> None:
    if all_failed:
        raise InputError("\n".join(problems))
    for problem in problems:
        warnings.warn(problem, stacklevel=3)
