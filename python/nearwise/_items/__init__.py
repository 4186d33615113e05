"""Bringing data and queries, in any container, to the one form that the native module takes for each kind."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bits import BitsReader, Hex, from_hex
from .peptides import Fragments, Matrix, PeptidesReader, fragments, matrix, pssm
from .places import PlaceReader, Places, places
from .reader import Reader, pandas_index
from .sets import SetsReader
from .text import TextReader
from .vectors import VectorReader

__all__ = [
    "READERS",
    "Fragments",
    "Hex",
    "Matrix",
    "Places",
    "fragments",
    "from_hex",
    "matrix",
    "places",
    "pssm",
    "read_ids",
]

READERS: dict[str, type[Reader]] = {
    "text": TextReader,
    "vectors": VectorReader,
    "places": PlaceReader,
    "bits": BitsReader,
    "sets": SetsReader,
    "peptides": PeptidesReader,
}


def read_ids(ids: Any, data: Any) -> NDArray[Any] | None:
    """A private copy of the ids, which for a pandas object default to its own index."""
    if ids is None and (ids := data.index if isinstance(data, Places | Hex) else pandas_index(data)) is None:
        return None
    if isinstance(ids, str | bytes | Mapping | Set) or not isinstance(ids, Iterable):
        raise TypeError(f"ids must be a list or a column, not {type(ids).__name__}")
    # NumPy would turn a list of mixed ids into strings, and one of tuples into a table.
    array = np.array(ids) if hasattr(ids, "__array__") else np.fromiter(ids, object)
    if array.ndim != 1:
        raise ValueError(f"ids must be one column, not shape {array.shape}")
    return array
