"""The keys of `block=` and `query_block=`, as numbers."""

from __future__ import annotations

import copy
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._growing import Room
from ._items.labels import distinct
from ._items.reader import is_missing

MISSING = -1


class Blocks:
    def __init__(self, given: Any) -> None:
        seen: dict[Hashable, int] = {}
        try:
            keys, places = distinct(given)
            numbers = np.array([seen.setdefault(key, len(seen)) for key in keys], np.int64)[places]
        except TypeError as error:
            raise TypeError(f"block: {error}") from None
        known = np.array([MISSING if _is_missing(key) else number for key, number in seen.items()], np.int64)
        self.items: NDArray[np.int64] = known[numbers]
        self._numbers = {key: number for key, number in seen.items() if known[number] != MISSING}
        self._room = Room()

    def followed_by(self, later: Blocks) -> Blocks:
        """Both share the keys, whose numbers ascend. A key that no item has yet matches nothing."""
        # The last entry serves MISSING, which is -1.
        numbers, both = np.full(len(later.items) + 1, MISSING), copy.copy(self)
        for key, number in later._numbers.items():
            numbers[number] = self._numbers.setdefault(key, next(reversed(self._numbers.values()), MISSING) + 1)
        both.items = self._room.extended(self.items, numbers[later.items])
        return both

    def kept(self, is_kept: NDArray[np.bool_]) -> tuple[dict[Hashable, int], NDArray[np.int64]]:
        """The keys and the blocks of these positions alone."""
        items = np.where(is_kept, self.items, MISSING)
        used = set(np.unique(items).tolist())
        return {key: number for key, number in self._numbers.copy().items() if number in used}, items

    def of_queries(self, given: Any, lone: bool) -> NDArray[np.int64]:
        try:
            keys, places = distinct([given] if lone and _is_key(given) else given)
            return np.array([self._numbers.get(key, MISSING) for key in keys], np.int64)[places]
        except TypeError as error:
            raise TypeError(f"query_block: {error}") from None


def _is_key(given: Any) -> bool:
    return isinstance(given, tuple | str | bytes) or not hasattr(given, "__len__")


def _is_missing(key: Any) -> bool:
    return any(map(_is_missing, key)) if isinstance(key, tuple) else is_missing(key) or bool(key != key)
