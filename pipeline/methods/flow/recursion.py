"""Sums over the past and the future of a stream, in constant memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from saliflow.core.video import Floats

Item = TypeVar("Item")
Carry = Callable[[Item, Floats], Floats]


def running_sums(
    terms: Iterable[tuple[Item, Floats]], forward: Carry[Item], backward: Carry[Item], *, ahead: int
) -> Iterator[tuple[Item, Floats]]:
    """Each item with the sum of its term and all that is carried to it from the others.

    `forward(item, sum)` carries a sum from the item before to `item`, and `backward(item, sum)` from `item`
    to the one before. Items are finished in blocks of `ahead`, each seeing at least `ahead` later ones.
    With `ahead` 0, an item is yielded before the next is asked for.
    """

    def with_past() -> Iterator[tuple[Item, Floats, Floats]]:
        past = None
        for item, term in terms:
            past = term if past is None else term + forward(item, past)
            yield item, term, past

    stream = with_past()
    block = max(1, ahead)
    window = list(islice(stream, block + ahead))
    while window:
        sums = [past for _, _, past in window[:block]]
        future = None
        for position in range(len(window) - 1, 0, -1):
            item, term, _ = window[position]
            future = backward(item, term if future is None else term + future)
            if position <= block:
                sums[position - 1] = sums[position - 1] + future
        yield from zip((item for item, _, _ in window), sums, strict=False)
        window = [*window[block:], *islice(stream, block)]
