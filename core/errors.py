"""Errors whose message is meant for the user."""

import difflib
from collections.abc import Iterable


class SaliflowError(Exception):
    """A problem that the user can act on. The command line prints it without a traceback."""


class SettingsError(SaliflowError, ValueError):
    """A method, parameter or option is unknown or out of range."""


class InputError(SaliflowError):
    """A video, label or other input cannot be read."""


class StoreError(SaliflowError):
    """A store cannot be written, is unfinished, or is not one of ours."""


class StoreUnavailableError(StoreError):
    """Storage is full or has stopped answering, so no other input would fare better."""


class ClusterError(SaliflowError):
    """The scheduler or its workers cannot do the job."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a mistyped name, with the nearest valid one."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.4)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listing = f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= 40 else ""
    return f"unknown {kind} '{name}'.{hint}{listing}"
