"""Adding to an index, removing from it, and saving it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._blocks import Blocks
from ._growing import GrownFragments, Room
from ._items import Fragments, read_ids
from ._items.bits import BYTES, BitsReader
from ._items.objects import ObjectReader
from ._items.reader import Reader
from ._items.vectors import VectorReader
from ._progress import with_bar
from ._requests import flag
from ._requests import positions as read_positions
from ._results import Source


@dataclass(frozen=True)
class Recipe:
    """What an index was given that the native module does not give back."""

    function: Callable[..., Any] | None
    assume: str | None
    split: Callable[..., Any] | None
    threads: int | None
    skip_invalid: bool


class Turns:
    """Gives the lock by which updates take turns.

    A forked child has its own, as the thread that holds its parent's would never let go there.
    """

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self) -> threading.Lock:
        return self._locks.setdefault(os.getpid(), threading.Lock())


class Changing:
    """An update makes a new engine and then swaps it in, so a query sees the state before it or after it.

    Ids and blocks only grow. They are swapped in first, and a query reads them last.
    """

    _engine: _native.Engine
    _reader: Reader
    _source: Source
    _blocks: Blocks | None
    _recipe: Recipe
    _max_result_bytes: int | None
    _updating: Turns

    def add(self, items: Any, *, ids: Any = None, block: Any = None, progress: bool = False) -> NDArray[np.int64]:
        """Adds one item or a batch, and gives their positions. If it fails, nothing has changed.

        Args:
            items: In any form that queries may take.
            ids, block: One for each, if the index has them.
        """
        with self._updating():
            first, source = self._engine.issued, self._source
            reader, batch, lone = self._read_added(items)
            engine = with_bar(partial(self._engine.add, batch), progress, "rows")
            labels = self._ids_with(items, ids, lone, engine.issued)
            blocks = self._blocks_with(block, lone, engine.issued)
            engine = engine if blocks is None else engine.with_blocks(blocks.items[first:])
            windows = None if source.windows is None else GrownFragments(source.windows, items)
            self._source, self._blocks = Source(engine.issued, labels, source.metric, windows), blocks
            self._reader, self._engine = reader, engine
        engine.sweep(engine.issued - first)
        return np.arange(first, engine.issued, dtype=np.int64)

    def remove(self, positions: ArrayLike, *, progress: bool = False) -> None:
        """Removes the item at one position, or at several. Positions are never used again.

        One that holds no item is an error, and then nothing has changed.
        """
        chosen = read_removed(positions)
        with self._updating():
            self._engine = with_bar(partial(self._engine.remove, chosen), progress, "rows")
        self._engine.sweep(len(chosen))

    def compact(self, *, progress: bool = False) -> None:
        """Rebuilds the index as one segment, without its removed items. Updates do so in their own time."""
        with self._updating():
            self._engine = with_bar(self._engine.compact, progress, "rows")
        self._engine.sweep(self._engine.issued)

    def save(self, path: str | os.PathLike[str], *, items: bool = True) -> None:
        """Saves the items, ids, options and all that is built so far, for `nearwise.load`.

        The file appears whole or not at all, and may be the one that the index was loaded from. Nothing of removed
        items is saved, so their segments are built again; but an index of a function keeps them until `compact`.

        Args:
            items: False leaves out the items of a function, which `load` then takes as `data`.
        """
        from ._files import save

        save(self, _native.Draft(path), flag("items", items))

    @property
    def live(self) -> NDArray[np.bool_]:
        """For each position so far, whether it holds an item: it does unless that was skipped or removed."""
        return self._engine.live()

    def __getstate__(self) -> tuple[Any, ...]:
        from ._files import pickled

        return pickled(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        from ._files import unpickle

        unpickle(self, *state)

    @cached_property
    def _id_room(self) -> Room:
        return Room()

    def _read_added(self, items: Any) -> tuple[Reader, object, bool]:
        if isinstance(items, Fragments) != (self._source.windows is not None):
            raise TypeError("an index of nearwise.fragments takes more of those, and no other index does")
        return read_added(self._reader, items, self._engine.width, self._engine.issued)

    def _ids_with(self, items: Any, given: Any, lone: bool, total: int) -> NDArray[Any] | None:
        old, first = self._source.ids, self._source.positions
        if old is None and (given is None or first > 0):
            if given is not None:
                raise ValueError("ids applies only to an index that was built with ids")
            return None
        new = read_added_ids(items, given, lone)
        if new is None and total > first:
            raise ValueError("the items have ids, so new ones need theirs: give ids")
        if new is None:
            return old
        if len(new) != total - first:
            raise ValueError(f"{len(new)} ids were given for {total - first} rows")
        return new if old is None else self._id_room.extended(old, new)

    def _blocks_with(self, given: Any, lone: bool, total: int) -> Blocks | None:
        old, first = self._blocks, self._source.positions
        if given is None:
            if old is not None and total > first:
                raise ValueError("the items have blocks, so new ones need theirs: give block")
            return old
        if old is None and first > 0:
            raise ValueError("block applies only to an index that was built with block=")
        is_one = lone and (isinstance(given, tuple | str | bytes) or not hasattr(given, "__len__"))
        new = Blocks([given] if is_one else given)
        if len(new.items) != total - first:
            raise ValueError(f"{len(new.items)} block keys were given for {total - first} rows")
        return new if old is None else old.followed_by(new)


def read_added(reader: Reader, items: Any, width: int | None, issued: int) -> tuple[Reader, object, bool]:
    """The reader from now on, the batch, and whether it was one item."""
    if isinstance(reader, ObjectReader):
        return reader, reader.data(items), False
    # The first rows of an empty index set its form.
    is_formless = isinstance(reader, VectorReader) and width is None
    is_formless |= isinstance(reader, BitsReader) and issued == 0
    if is_formless and not isinstance(items, (*BYTES, int, float, np.number)):
        reader = type(reader)()
        return reader, reader.data(items), False
    return reader, *reader.queries(items)


def read_added_ids(items: Any, given: Any, lone: bool) -> NDArray[Any] | None:
    is_one = lone and given is not None and (isinstance(given, str | bytes) or not hasattr(given, "__len__"))
    return read_ids([given] if is_one else given, None if lone else items)


def read_removed(positions: ArrayLike) -> NDArray[np.uintp]:
    given: Any = sorted(positions) if isinstance(positions, set | frozenset) else positions
    return read_positions("remove", np.atleast_1d(given))
