"""What only Python knows of an index, as the attachments of its file: see docs/files.md."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _plain
from ._growing import Room
from ._items.times import with_plain_times
from ._results import Source

Notes = dict[str, Any]
# The notes that the command line reads too, if they are strings.
LABELS = ("ids", "sequence_ids", "columns")
OWN_ATTACHMENTS = (*LABELS, "blocks", "python", "python:ids", "windows")


class LoadedSource(Source):
    """It reads its ids when they are first needed, which takes far longer than the rest of a load."""

    @classmethod
    def of(cls, source: Source, read_ids: Callable[[], NDArray[Any] | None]) -> Source:
        loaded = cls.__new__(cls)
        vars(loaded).update(vars(source), _read_ids=read_ids)
        del vars(loaded)["ids"]
        return loaded

    def __getattr__(self, name: str) -> Any:
        if name != "ids":
            raise AttributeError(name)
        return vars(self).setdefault("ids", vars(self)["_read_ids"]())

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, tuple(None if field.name == "windows" else getattr(self, field.name) for field in fields(self))


def attach(notes: Notes, draft: _native.Draft) -> None:
    for name in LABELS:
        if (labels := _as_labels(notes.get(name))) is not None:
            draft.attach(name, labels)
            del notes[name]
    try:
        if (ids := notes.pop("ids", None)) is not None:
            if ids.dtype.kind == "O":
                ids = np.fromiter(with_plain_times(ids.tolist()), object)
            draft.attach("python:ids", _plain.dumps(ids))
        draft.attach("python", _plain.dumps(notes))
    except TypeError as error:
        hint = ", or for a function's items save with items=False" if "items" in notes else ""
        raise TypeError(f"{error}; use pickle{hint}") from None


def read_notes(file: _native.File, name: str) -> Notes:
    """In place of the ids they have `read_ids`, a function."""
    texts, labels = file.attached("python"), {key: file.attached(key) for key in ("sequence_ids", "columns")}
    with _refusing(name):
        notes: Notes = dict(_plain.loads(texts[0])) if texts else {}
        notes |= {key: list(chain.from_iterable(parts)) for key, parts in labels.items() if parts}
        if not _are_sound(notes, file):
            raise ValueError
    return notes | {"read_ids": partial(_read_ids, file, name, notes.pop("ids", None))}


def filled(values: Any, file: _native.File, filling: Any) -> NDArray[Any]:
    """The command line may have added items since."""
    column = values if isinstance(values, np.ndarray) else np.fromiter(values, object)
    lacking = file.issued - len(column)
    return Room().extended(column, np.full(lacking, filling)) if lacking else column


def _read_ids(file: _native.File, name: str, ids: Any) -> NDArray[Any] | None:
    labels, texts = file.attached("ids"), file.attached("python:ids")
    with _refusing(name):
        ids = chain.from_iterable(labels) if labels else _plain.loads(texts[0]) if texts else ids
        if isinstance(ids, np.ndarray) and ids.ndim != 1:
            raise ValueError
        return None if ids is None else filled(ids, file, None)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    """The notes of a forged file may be anything."""
    try:
        yield
    except _plain.NewerError as error:
        raise ValueError(f"{name} {error}") from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, SyntaxError, TypeError, ValueError):
        raise ValueError(f"{name} is damaged: its bytes are not those that were saved") from None


def _are_sound(notes: Notes, file: _native.File) -> bool:
    keys, blocks = notes.get("blocks", ({}, np.empty(0, np.int64)))
    kinds, columns, refuses_integers = notes.get("bits", ([None, None], None, False))
    return (
        all(isinstance(notes.get(name), list | tuple | np.ndarray | None) for name in LABELS)
        and all(type(number) is int and 0 <= number < 2**32 for number in keys.values())
        and (blocks.dtype, blocks.ndim) == (np.int64, 1)
        and len(blocks) <= file.issued
        and [kind is None or np.dtype(kind).kind in "iu" for kind in kinds] == [True, True]
        and all(isinstance(number, int | None) for number in (columns, notes.get("max_result_bytes")))
        and all(type(flag) is bool for flag in (refuses_integers, notes.get("skip_invalid", False)))
    )


def _as_labels(values: Any) -> list[str] | None:
    """The values, if the command line can read them too: they are strings, with no lone surrogate."""
    if isinstance(values, np.ndarray) and values.dtype.kind not in "OTU":
        return None
    labels = values.tolist() if isinstance(values, np.ndarray) else values
    if not labels or set(map(type, labels)) != {str}:
        return None
    try:
        "".join(labels).encode()
    except UnicodeError:
        return None
    return list(labels)
