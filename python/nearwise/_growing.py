"""What Python keeps for each position, growing without a copy of it all. Earlier states stay as they were."""

from __future__ import annotations

from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._items.peptides import Fragments, Locations, read_positions

# A part is so many times larger than the next.
RATIO = 4


class Room:
    """The memory behind a column of one index."""

    def __init__(self) -> None:
        self._values: NDArray[Any] = np.empty(0)

    def extended(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        kind, total = _common_type(old.dtype, new), len(old) + len(new)
        if old.base is not self._values or len(self._values) < total or self._values.dtype != kind:
            values = np.empty(total + total // 2, kind)
            values[: len(old)] = _as_type(old, kind)
            self._values = values
        self._values[len(old) : total] = _as_type(new, kind)
        return self._values[:total]


def _common_type(old: np.dtype[Any], new: NDArray[Any]) -> np.dtype[Any]:
    """One that changes no value."""
    if not len(new) or new.dtype == old:
        return old
    if new.dtype.kind == old.kind and old.kind != "V":
        return np.result_type(old, new.dtype)
    if old.kind == "i" and all(type(one) is int and -(2**63) <= one < 2**63 for one in _as_type(new, np.dtype(object))):
        return np.dtype(np.int64)
    return np.dtype(object)


def _as_type(values: NDArray[Any], kind: np.dtype[Any]) -> NDArray[Any]:
    """NumPy would turn times in nanoseconds into bare integers."""
    return (
        np.fromiter(values, object)
        if kind.kind == "O" and values.dtype.kind in "Mm"
        else values.astype(kind, copy=False)
    )


class _Part(NamedTuple):
    windows: _native.Windows
    sequences: int

    @property
    def size(self) -> int:
        return len(self.windows) + self.sequences


class GrownFragments(Fragments):
    """The windows of an index that was added to, in O(log n) parts."""

    def __init__(self, earlier: Fragments, later: Fragments) -> None:
        parts: list[_Part]
        self._room: Room
        self._are_numbered: bool
        old, new = earlier.sequence_ids, later.sequence_ids
        if isinstance(earlier, GrownFragments):
            parts, self._room, are_numbered = list(earlier._parts), earlier._room, earlier._are_numbered
        else:
            parts, self._room, are_numbered = [_Part(earlier._windows, len(old))], Room(), are_numbers(old)
        self._are_numbered = are_numbered and are_numbers(new)
        self.sequence_ids = self._room.extended(old, new + len(old) if self._are_numbered else new)
        last = _Part(later._windows, len(new))
        while parts and parts[-1].size <= RATIO * last.size:
            windows, sequences = parts.pop()
            last = _Part(windows.followed_by(last.windows), sequences + last.sequences)
        self._parts: list[_Part] = [*parts, last]

    @cached_property
    def _windows(self) -> _native.Windows:  # type: ignore[override]
        return reduce(_native.Windows.followed_by, (part.windows for part in self._parts))

    def locate(self, indices: ArrayLike) -> Locations:
        positions = read_positions(indices)
        if (outside := positions[(positions < 0) | (positions >= len(self))]).size:
            raise IndexError(f"no position {outside[0]} among {len(self)} fragments")
        sequences, offsets, first, first_sequence = np.empty_like(positions), np.empty_like(positions), 0, 0
        for windows, count in self._parts:
            own = (first <= positions) & (positions < first + len(windows))
            found, offsets[own] = windows.locate(positions[own] - first)
            sequences[own] = found + first_sequence
            first, first_sequence = first + len(windows), first_sequence + count
        return Locations(sequences[()], offsets[()])

    def __len__(self) -> int:
        return sum(len(part.windows) for part in self._parts)


def are_numbers(ids: NDArray[Any]) -> bool:
    """Sequences that came without ids are numbered on."""
    return list(ids) == list(range(len(ids)))
