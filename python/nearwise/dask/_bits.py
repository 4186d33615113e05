"""A single index infers the form of bit strings from all its rows, so partitions must agree on one."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

import nearwise as nw

from .._items.bits import BitsReader
from ._partitions import Rows

# So many rows nearly always show that bytes are packed, and spare reading the rest.
GLANCE = 64


class BitForm(NamedTuple):
    is_binary: bool = True
    """Whether no byte is over 1, so that each may be meant as a bit."""
    integer_bytes: int = 0
    """Where each row is one integer, its size."""

    @classmethod
    def of(cls, rows: Rows) -> BitForm:
        form = _read(rows[:GLANCE])[0]
        return _read(rows)[0] if form.is_binary or 0 < form.integer_bytes < 8 else form

    @classmethod
    def common(cls, forms: list[BitForm]) -> BitForm:
        return cls(all(form.is_binary for form in forms), max(form.integer_bytes for form in forms))

    def widened(self, rows: Rows) -> Rows:
        """A negative integer has as many bits as its type, which among partitions is the widest."""
        if not 0 < BitForm.of(rows).integer_bytes < self.integer_bytes:
            return rows
        codes = np.asanyarray(rows.items)
        return Rows(codes.astype(f"{codes.dtype.kind}{self.integer_bytes}"))

    def build(self, rows: Rows, metric: str, options: dict[str, Any]) -> nw.Index:
        if self.is_binary or not BitForm.of(rows).is_binary or (head := _read(rows)[1] + 1) >= len(rows):
            return nw.Index(rows.items, metric, **options)
        # Many such rows would be read as a bit in each byte. A few stay packed, and so do those added to them.
        index = nw.Index(rows[:head].items, metric, **options)
        index.add(rows[head:].items)
        index.compact()
        return index


def _read(rows: Rows) -> tuple[BitForm, int]:
    """The form, and the first sound row. Rows that cannot be read are left for the index to name."""
    reader = BitsReader()
    try:
        cells, is_unpacked, flaws = reader.data(rows.items)
    except (TypeError, ValueError):
        return BitForm(), 0
    sound = np.delete(np.arange(len(rows)), [row for row, _, _ in flaws])
    if not len(sound):
        return BitForm(), len(rows)
    is_binary = is_unpacked is False and cells.max(initial=0) <= 1
    return BitForm(bool(is_binary), 0 if reader.integers is None else reader.integers.itemsize), int(sound[0])
