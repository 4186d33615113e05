"""Index files and pickles. Beside the native index they hold what only Python knows of it: see docs/files.md."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._blocks import MISSING, Blocks
from ._changes import Changing, Recipe, Turns
from ._growing import are_numbers
from ._index import Index
from ._items import READERS, Fragments
from ._items.bits import BitsReader
from ._items.compiled import RowReader
from ._items.functions import read_function, read_split
from ._items.reader import Reader
from ._items.vectors import VectorReader
from ._notes import OWN_ATTACHMENTS, LoadedSource, Notes, attach, filled, read_notes
from ._progress import with_bar
from ._requests import optional_whole, refuse, whole
from ._results import Source

Path = str | os.PathLike[str]


def load(
    path: Path,
    metric: str | Callable[..., Any] | None = None,
    *,
    data: Any = None,
    split: Callable[..., Any] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Index:
    """Opens a saved index. It is mapped, so processes share it, and the first call that reads it checks it.

    No code in a file is ever run. One that is truncated, damaged, foreign or too new raises ValueError.

    Args:
        metric: For an index of a function, that function. Some saved distances must come out the same.
        data: If that was saved with `items=False`, an item for every position.
        split: If it had one. The tree is built again.
        threads: As for `Index`.
    """
    file = _native.File(path)
    notes = read_notes(file, os.fspath(path))
    if file.is_of_function and not callable(metric):
        raise ValueError(f"{os.fspath(path)} is an index of a function; give that function as metric=")
    if not file.is_of_function:
        refuse("a built-in metric", data=data)
    function, threads = metric if file.is_of_function and callable(metric) else None, optional_whole("threads", threads)
    recipe = Recipe(function, notes.get("assume"), split, threads, notes.get("skip_invalid", False))
    index = Index.__new__(Index)
    _restore(index, file, notes, recipe, data, progress)
    if function is None and metric not in (None, index.metric):
        raise ValueError(f"{os.fspath(path)} is an index under {index.metric}, so metric does not apply")
    return index


def verify(path: Path, *, progress: bool = False) -> None:
    """Reads a whole index file, and raises ValueError if a byte of it has changed."""
    if _native.Pages.is_paged(path):
        return _native.Pages.verify(path)
    with_bar(_native.File(path).verify, progress, "MB")


def build(batches: Iterable[Any], metric: Any, path: Path, *, segment_bytes: int = 2**24, **options: Any) -> Index:
    """Builds an index that may be larger than memory, a segment at a time, and loads it.

    Args:
        batches: Each as the `data` of an `Index`. Only one is in memory at a time, so make them as large as fits well.
        metric: A built-in one.
        path: The file, which appears whole or not at all.
        segment_bytes: Smaller batches are gathered until their index takes this much.
        **options: Those of `Index`, but for `ids` and `block`.
    """
    if callable(metric):
        raise ValueError("a function's items stay in memory, so build an Index and save it")
    refuse("build", ids=options.get("ids"), block=options.get("block"))
    index, least, draft = None, whole("segment_bytes", segment_bytes, 0), _native.Draft(path)
    try:
        for batch in batches:
            if index is None:
                index = Index(batch, metric, **options)
            else:
                try:
                    index.add(batch)
                except ValueError as error:
                    raise ValueError(f"in the batch from row {index._engine.issued}: {error}") from None
            del batch
            index._engine = index._engine.spill(draft, least)
        save(Index([], metric, **options) if index is None else index, draft, True, is_spilled=True)
    finally:
        draft.discard()
    return load(path, threads=options.get("threads"))


def save(index: Changing, draft: _native.Draft, items: bool, *, is_spilled: bool = False) -> None:
    try:
        if not items and index._recipe.function is None:
            raise ValueError("items=False applies only to an index of a function")
        engine, notes = _describe(index, draft, items, is_spilled)
        attach(notes, draft)
        engine.save(draft, None)
    finally:
        draft.discard()


def pickled(index: Changing) -> tuple[Any, ...]:
    engine, notes = _describe(index, draft := _native.Draft(None), True, False)
    return engine.save(draft, None), notes, index._recipe


def unpickle(index: Changing, content: bytes, notes: Notes, recipe: Recipe) -> None:
    _restore(index, _native.File.from_bytes(content), notes, recipe, None, False)


def describe_reader(reader: Reader) -> Notes:
    """What it has learned of the items' form."""
    notes: Notes = {}
    if isinstance(reader, VectorReader):
        notes |= {"scalars": reader.scalars, "columns": reader.columns}
    if isinstance(reader, BitsReader):
        kinds = [None if kind is None else kind.str for kind in (reader.integers, reader.words)]
        notes |= {"bits": (kinds, reader.columns, reader.refuses_integers), "columns": reader.names}
    return notes


def restore_reader(reader: Reader, notes: Notes, width: int | None) -> None:
    if isinstance(reader, VectorReader):
        reader.scalars, reader.columns = notes.get("scalars", width == 1), notes.get("columns")
        reader.width = None if reader.scalars else width
    if isinstance(reader, BitsReader):
        kinds, reader.columns, reader.refuses_integers = notes.get("bits", ([None, None], None, False))
        reader.integers, reader.words = (None if kind is None else np.dtype(kind) for kind in kinds)
        reader.names = notes.get("columns")


def _describe(index: Changing, draft: _native.Draft, items: bool, is_spilled: bool) -> tuple[_native.Engine, Notes]:
    with index._updating():
        engine, source, blocks, reader = index._engine, index._source, index._blocks, index._reader
    draft.inherit(list(OWN_ATTACHMENTS))
    is_kept = engine.live() | is_spilled
    is_kept[engine.skipped()] = True
    notes: Notes = {
        "assume": index._recipe.assume,
        "skip_invalid": index._recipe.skip_invalid,
        "max_result_bytes": index._max_result_bytes,
        "ids": None if source.ids is None else _blanked(source.ids, is_kept),
    }
    if blocks is not None:
        draft.attach("blocks", b"")
        notes["blocks"] = blocks.kept(is_kept)
    if source.windows is not None:
        draft.attach("windows", source.windows._windows)
        notes["sequence_ids"] = _sequence_ids(source.windows, is_kept)
    notes |= describe_reader(reader)
    if items and index._recipe.function is not None:
        notes["items"] = _items(engine, reader if isinstance(reader, RowReader) else None)
    return engine, notes


def _blanked(ids: NDArray[Any], is_kept: NDArray[np.bool_]) -> NDArray[Any]:
    if is_kept.all():
        return ids
    ids = ids.copy()
    if ids.dtype.kind == "O":
        ids[~is_kept] = "" if set(map(type, ids[is_kept])) <= {str} else None
    else:
        ids[~is_kept] = np.zeros((), ids.dtype)
    return ids


def _sequence_ids(windows: Fragments, is_kept: NDArray[np.bool_]) -> list[Any]:
    """A sequence that has lost all its windows loses its id, unless that is only its number."""
    ids = windows.sequence_ids
    if not is_kept.all() and not are_numbers(ids):
        sequences, has_id = windows.locate(np.arange(len(windows))).sequence, np.ones(len(ids), bool)
        has_id[sequences[~is_kept]] = False
        has_id[sequences[is_kept]] = True
        ids = _blanked(ids, has_id)
    return list(ids)


def _items(engine: _native.Engine, compiled: RowReader | None) -> Any:
    """An item for each position, with a placeholder where it is gone."""
    if compiled is None:
        return list(map(dict(engine.objects()).get, range(engine.issued)))
    table = np.zeros((engine.issued, compiled.columns), compiled.dtype)
    for position, row in engine.objects():
        table[position] = np.frombuffer(row, compiled.dtype, compiled.columns)
    return table


def _restore(index: Changing, file: _native.File, notes: Notes, recipe: Recipe, data: Any, progress: bool) -> None:
    function = None
    if recipe.function is not None:
        if (data := notes.get("items") if data is None else data) is None:
            raise ValueError("the index was saved without its items; give them as data=")
        native, index._reader = read_function(recipe.function, data, "scan", recipe.assume, None, recipe.split)
        function = native, index._reader.data(data)
    split = read_split(recipe.split)
    engine = with_bar(
        partial(_native.Engine.load, file, function, split, recipe.threads, recipe.skip_invalid), progress, "rows"
    )
    if (metric := engine.metric) is not None:
        index._reader = READERS[metric.kind]()
    restore_reader(index._reader, notes, engine.width)

    index._blocks = None
    if "blocks" in notes:
        index._blocks = Blocks([])
        index._blocks._numbers, index._blocks.items = notes["blocks"][0], filled(notes["blocks"][1], file, MISSING)
        engine = engine.with_blocks(index._blocks.items)
    windows = next((Fragments(windows, notes.get("sequence_ids")) for windows in file.attached("windows")), None)
    name = metric.name if metric else f"function {getattr(recipe.function, '__name__', type(recipe.function).__name__)}"
    index._engine, index._source = engine, Source(engine.issued, notes.get("ids"), name, windows)
    if "read_ids" in notes:
        index._source = LoadedSource.of(index._source, notes["read_ids"])
    index._recipe, index._max_result_bytes = recipe, notes.get("max_result_bytes")
    index._updating = Turns()
