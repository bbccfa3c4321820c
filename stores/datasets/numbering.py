"""Ties a folder's numbered images, masks or maps, to a video's frames."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from upath import UPath

from saliflow.core.errors import InputError
from saliflow.stores.datasets.model import Footage


def spans(numbers: Collection[int]) -> str:
    """Such as `1-5, 8, 10-12, ...`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0])]
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:4]]
    return ", ".join(shown + ["..."] * (len(runs) > 4))


def numbers_in(names: Sequence[str], where: str) -> list[int]:
    """The number that tells each name from the others: its last, or else its first."""
    digits = [re.findall(r"[0-9]+", PurePosixPath(name).stem) for name in names]
    if not all(digits):
        raise InputError(f"{where}: {names[digits.index([])]} has no frame number in its name.")
    for position in (-1, 0):
        numbers = [int(found[position]) for found in digits]
        if len(set(numbers)) == len(numbers):
            return numbers
    first, second = [name for name, n in zip(names, numbers, strict=True) if numbers.count(n) > 1][:2]
    raise InputError(f"{where}: frame numbers repeat, as in {first} and {second}. Keep one file a frame.")


def frame_numbers(footage: Footage, where: UPath) -> Sequence[int]:
    """What each frame is called: the number in its file's name, or its position from 0."""
    if footage.names is None:
        return range(footage.frames)
    return numbers_in(footage.names, f"the frames that go with {where}")


def tie(folder: UPath, names: Sequence[str], footage: Footage, what: str) -> tuple[dict[int, str], list[str]]:
    """The file for each frame that has one, and notes on files that have no frame."""
    if not names:
        raise InputError(f"{folder}: there are no {what} here.")
    files = dict(zip(numbers_in(names, str(folder)), names, strict=True))
    frames = frame_numbers(footage, folder)
    extra = files.keys() - set(frames)
    how = f"{folder}: the {len(files)} {what} are numbered {spans(files)}, and the {len(frames)} frames"
    if footage.names is None and files.keys() == set(range(1, len(files) + 1)):
        if len(files) != len(frames):
            raise InputError(
                f"{how} {spans(frames)}. Either some are missing or spare, or they count from 1. "
                f"Only a full set may count from 1; number a part of one by its frames, from 0."
            )
        return {number - 1: name for number, name in files.items()}, []
    # Names settle which image a file belongs to, unless the whole set is shifted. Positions do not.
    if extra and (footage.names is None or len(extra) == len(files) or len(files) == len(frames)):
        raise InputError(f"{how} {spans(frames)}, so there is no frame for {spans(extra)}.")
    notes = [f"{len(extra)} {what} have no frame ({spans(extra)})"] if extra else []
    return {index: files[number] for index, number in enumerate(frames) if number in files}, notes
