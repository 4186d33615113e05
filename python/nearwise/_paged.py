"""Indexes that lie on disk, in pages: see docs/disk.md."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _plain
from ._changes import Recipe, Turns, read_added, read_added_ids, read_removed
from ._files import describe_reader, restore_reader
from ._index import Index
from ._items import READERS, Fragments, Matrix
from ._items.compiled import RowReader
from ._items.functions import ObjectReader, read_function
from ._items.reader import Reader
from ._labels import Labelled, fetch, stored
from ._notes import Notes
from ._progress import with_bar
from ._querying import Querying, built_in
from ._requests import choice, flag, optional_number, optional_whole, positions, refuse, whole
from ._results import Source


@dataclass(frozen=True)
class Opening:
    """What the native module needs to know to open a file."""

    method: str
    arity: int | None
    page_size: int | None
    cache_bytes: int | None
    read_only: bool
    threads: int | None
    seed: int
    skip_invalid: bool
    dumps: Callable[[Any], bytes]
    loads: Callable[[bytes], Any]


def open(
    path: str | os.PathLike[str],
    metric: str | Matrix | os.PathLike[str] | Callable[..., Any] | None = None,
    *,
    method: Literal["auto", "m-tree", "dynamic-sa-tree"] = "auto",
    page_size: int | None = None,
    arity: int | None = None,
    cache_bytes: int | None = None,
    read_only: bool = False,
    threads: int | None = None,
    seed: int = 0,
    invalid: Literal["raise", "skip"] = "raise",
    fold: str | Iterable[str] = (),
    p: float | None = None,
    period: ArrayLike | None = None,
    max_result_bytes: int | None = None,
    assume: Literal["metric", "quasimetric"] | None = None,
    tolerance: float | None = None,
) -> PagedIndex:
    """Opens an index on disk, and with a metric makes an empty one if there is no file.

    A second writer gets BlockingIOError. A file that is truncated, damaged, foreign or too new raises ValueError.

    Args:
        metric: As for `Index`. An existing file needs it only if it is a function, and refuses any but its own.
        method: Of a new file, by default "m-tree". This and the next two must suit an existing one.
        page_size: A power of two from 512 to 2**20. By default 4096.
        arity: The most neighbours in a "dynamic-sa-tree". By default 16.
        cache_bytes: The memory for recent pages, by default 64 MiB. An update takes as much again.
        read_only: Lets any number of processes read, also beside the one writer, whose updates they see.
        assume: A new index of a function needs it.
        threads, seed, invalid, fold, p, period, max_result_bytes, tolerance: As for `Index`.
    """
    opening = Opening(
        method=method,
        arity=optional_whole("arity", arity),
        page_size=optional_whole("page_size", page_size),
        cache_bytes=optional_whole("cache_bytes", cache_bytes, 0),
        read_only=flag("read_only", read_only),
        threads=optional_whole("threads", threads),
        seed=whole("seed", seed, 0),
        skip_invalid=choice("invalid", invalid, "raise", "skip") == "skip",
        dumps=_plain.dumps,
        loads=_plain.loads,
    )
    allowed, native = optional_whole("max_result_bytes", max_result_bytes, 0), None
    if callable(metric):
        refuse("a function", fold=fold or None, p=p, period=period)
        function, reader = read_function(metric, [], "scan", assume, optional_number("tolerance", tolerance), None)
        if isinstance(reader, RowReader):
            raise TypeError("a paged index calls its function through Python, so it takes no C function")
        recipe = Recipe(metric, assume, None, opening.threads, opening.skip_invalid)
        return PagedIndex(_native.Pages(path, function, opening), recipe, allowed)
    if metric is None:
        refuse("an index whose metric is not named", fold=fold or None, p=p, period=period)
    else:
        native = built_in(metric, fold, p, period)
    refuse("a built-in metric", assume=assume, tolerance=tolerance)
    recipe = Recipe(None, None, None, opening.threads, opening.skip_invalid)
    return PagedIndex(_native.Pages(path, native, opening), recipe, allowed)


class PagedIndex(Querying):
    """An index on disk, from `nearwise.open`. It answers as an `Index` does, and `with` closes it.

    Each `add` and `remove` is a transaction, and is on the disk when it returns. A query sees the index as it was
    before an update or after it.
    """

    def __init__(self, pages: _native.Pages, recipe: Recipe, max_result_bytes: int | None) -> None:
        self._pages, self._recipe, self._max_result_bytes = pages, recipe, max_result_bytes
        self._blocks = None
        self._updating = Turns()
        self._known_reader: Reader | None = None
        name = getattr(recipe.function, "__name__", type(recipe.function).__name__)
        self._metric = pages.now().metric
        self._bare_source = Source(0, None, f"function {name}" if self._metric is None else self._metric.name)

    def add(self, items: Any, *, ids: Any = None, progress: bool = False) -> NDArray[np.int64]:
        """Adds one item or a batch, and gives their positions. If it fails, nothing has changed.

        A batch costs much less than its items one by one, as each call waits for the disk.

        Args:
            items: In any form that queries may take. Those of a function must be plain data.
            ids: One for each, if the index has them.
        """
        with self._updating():
            now = self._pages.now()
            names, first, notes = {name.removeprefix("python:") for name in now.label_names}, now.issued, _notes(now)
            if first and isinstance(items, Fragments) != ("offset" in names):
                raise TypeError("an index of nearwise.fragments takes more of those, and no other index does")
            reader, batch, lone = read_added(self._reader, items, now.width, first)
            new = read_added_ids(items, ids, lone) if ids is not None or "ids" in names or not first else None
            if new is not None and first and "ids" not in names:
                raise ValueError("ids applies only to an index whose first items had ids")
            if new is None and "ids" in names and (lone or not hasattr(items, "__len__") or len(items)):
                raise ValueError("the items have ids, so new ones need theirs: give ids")
            labels = [] if new is None else stored("ids", list(new) if new.dtype.kind in "Mm" else new.tolist())
            if isinstance(items, Fragments):
                labels += _places(items, notes)
            notes |= describe_reader(reader)
            columns = [("columns", json.dumps(notes["columns"]).encode())] if notes.get("columns") else []
            add = partial(self._pages.add, batch, labels, [("python", _plain.dumps(notes)), *columns])
            del now
            return np.arange(*with_bar(add, progress, "rows"), dtype=np.int64)

    def remove(self, positions: ArrayLike, *, progress: bool = False) -> None:
        """Removes the item at one position, or at several, with their ids. Positions are never used again.

        One that holds no item is an error, and then nothing has changed.
        """
        with self._updating():
            with_bar(partial(self._pages.remove, read_removed(positions)), progress, "rows")

    def compact(self) -> None:
        """Gives the file's free space back to the system, and leaves no byte of a removed item or its id in it.

        It needs room for a second copy, and raises BlockingIOError while a query or an iterator uses the file.
        """
        with self._updating():
            self._pages.compact()

    def close(self) -> None:
        """Lets another writer in. Nothing is lost without it."""
        with self._updating():
            self._pages.close()

    def to_index(self, method: str = "auto", *, progress: bool = False) -> Index:
        """All items in memory, at the same positions and with their ids: for `pairs`, `groups` and `analyze`."""
        now, index = self._pages.now(), Index.__new__(Index)
        index._engine = with_bar(partial(now.to_engine, method), progress, "rows")
        index._source = Source(now.issued, fetch(now, "ids", np.arange(now.issued)), self.metric)
        index._reader, index._blocks, index._updating = self._reader, None, Turns()
        index._recipe, index._max_result_bytes = self._recipe, self._max_result_bytes
        return index

    def ids_of(self, indices: ArrayLike) -> NDArray[Any] | None:
        """The ids at these positions, in the same shape, and None where the item was removed."""
        found = fetch(self._pages.now(), "ids", positions("indices", np.ravel(indices)))
        return None if found is None else found.reshape(np.shape(indices))

    @property
    def ids(self) -> NDArray[Any] | None:
        """The id of each position. They are all read from the file; `ids_of` reads only some."""
        return self.ids_of(np.arange(self._pages.now().issued))

    @property
    def live(self) -> NDArray[np.bool_]:
        """For each position so far, whether it holds an item."""
        return self._pages.now().live()

    @property
    def _engine(self) -> Labelled:
        return Labelled(self._pages.now())

    @property
    def _source(self) -> Source:
        return self._bare_source

    @property
    def _reader(self) -> Reader:
        """The first items settle it, and another process may be adding those."""
        if (reader := self._known_reader) is None:
            now, reader = self._pages.now(), ObjectReader() if self._metric is None else READERS[self._metric.kind]()
            restore_reader(reader, _notes(now), now.width)
            self._known_reader = reader if len(now) else None
        return reader

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a paged index cannot be pickled; open its file again, with read_only=True")

    def __repr__(self) -> str:
        try:
            return super().__repr__()
        except (ValueError, OSError):
            return f"<nearwise.PagedIndex, closed, {self.metric}>"


def _notes(now: _native.Moment) -> Notes:
    own, columns = now.note("python"), now.note("columns")
    return ({} if columns is None else {"columns": json.loads(columns)}) | ({} if own is None else _plain.loads(own))


def _places(windows: Fragments, notes: Notes) -> list[tuple[str, list[str | None]]]:
    """Sequences without ids are numbered on, which the notes keep count of."""
    ids, before = windows.sequence_ids.tolist(), notes.get("sequences", 0)
    notes["sequences"] = before + len(ids)
    ids = list(range(before, before + len(ids))) if ids == list(range(len(ids))) else ids
    sequences, offsets = windows.locate(np.arange(len(windows)))
    return stored("sequence_id", [ids[at] for at in sequences]) + stored("offset", list(map(str, offsets)))
