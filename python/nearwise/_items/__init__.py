"""Bringing data and queries, in any container, to the one form that the native module takes for each kind."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from .bits import BitsReader, Hex, from_hex
from .labels import labels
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
    array = labels(ids)
    if array.ndim != 1:
        raise ValueError(f"ids must be one column, not shape {array.shape}")
    return array
