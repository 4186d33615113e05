"""The ids of a paged index, which stay in its file until an answer needs them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _plain
from ._requests import Request

# The label behind each column of `to_pandas`.
_COLUMNS = {"id": "ids", "sequence_id": "sequence_id", "offset": "offset"}


class Labelled:
    """The pages at one moment. Their answers take the labels of their hits along, so those outlast the file."""

    def __init__(self, now: _native.Moment) -> None:
        self._now, self.issued, self.count, self.nearest = now, now.issued, now.count, now.nearest
        self.plan, self.skipped, self.stats = now.plan, now.skipped, now.stats

    def search(self, queries: object, request: Request | int, table: bool, progress: Any) -> tuple[Any, ...]:
        *answer, notes = found = self._now.search(queries, request, table, progress)
        columns, hits = {}, np.unique(found[1]) if self._now.label_names else np.empty(0, np.int64)
        for column, name in _COLUMNS.items():
            if (labels := fetch(self._now, name, hits)) is not None:
                columns[column] = labels.astype(np.int64) if name == "offset" else labels
        return *answer, (*(notes or ([], None)), {"positions": self._now.issued, "labels": (hits, columns)})

    def __len__(self) -> int:
        return len(self._now)


def stored(name: str, values: list[Any]) -> list[tuple[str, list[str | None]]]:
    """Strings as they are, for the command line too, and any other plain data as JSON."""
    if set(map(type, values)) <= {str} and not any(map(_has_surrogate, values)):
        return [(name, values)]
    return [(f"python:{name}", [_plain.dumps(value).decode() for value in values])]


def fetch(now: _native.Moment, name: str, positions: NDArray[Any]) -> NDArray[Any] | None:
    """None if no item has ever had such a label."""
    if {name, f"python:{name}"}.isdisjoint(now.label_names):
        return None
    texts, coded = (now.labels(own, positions.astype(np.uintp)) for own in (name, f"python:{name}"))
    values = (text if code is None else _plain.loads(code.encode()) for text, code in zip(texts, coded, strict=True))
    return np.fromiter(values, object, len(positions))


def _has_surrogate(text: str) -> bool:
    return not text.isascii() and text.encode(errors="ignore").decode() != text
