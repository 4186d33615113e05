"""Peptides, windows on proteins, and their scores."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._native import Pssm
from .._requests import whole
from .reader import Reader, as_list, pandas_index

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
T = TypeVar("T")


class Locations(NamedTuple):
    """The number of each fragment's sequence, and its offset there. Both count from 0."""

    sequence: NDArray[np.int64]
    offset: NDArray[np.int64]


class Fragments:
    """Windows on proteins, as `nearwise.fragments` makes them. A position or a slice gives their residues."""

    def __init__(self, windows: _native.Windows, ids: list[Any] | None) -> None:
        self._windows, self._ids = windows, ids

    @cached_property
    def sequence_ids(self) -> NDArray[Any]:
        """The id of each sequence."""
        return np.fromiter(self._windows.ids() if self._ids is None else self._ids, object)

    @property
    def skipped(self) -> int:
        """How many windows were left out for a letter such as X, U, B or `*`."""
        return self._windows.skipped()

    def locate(self, indices: ArrayLike) -> Locations:
        """Where the fragments at these positions lie, in arrays of the same shape."""
        positions = np.asarray(indices)
        if positions.dtype.kind not in "iu" and positions.size:
            raise TypeError(f"positions must be integers, not {positions.dtype}")
        columns = self._windows.locate(positions.astype(np.int64).ravel())
        return Locations(*(column.reshape(positions.shape)[()] for column in columns))

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, positions: int | slice) -> str | list[str]:
        chosen = range(len(self))[positions]
        strings = self._windows.strings(np.array(chosen, np.int64, ndmin=1))
        return strings if isinstance(chosen, range) else strings[0]

    def __repr__(self) -> str:
        return f"<nearwise.Fragments: {len(self):,} windows, {self.skipped:,} skipped>"


def fragments(sequences: Any, length: int | Iterable[int] = 10) -> Fragments:
    """Every window of the 20 standard residues, by sequence and offset, for "blosum62" and the other matrices.

    Args:
        sequences: Strings in either case, a mapping from ids to them, or the path of a FASTA file, gzipped or not.
        length: One, or several, such as `range(8, 12)`. A query meets the windows of its own length.
    """
    lengths = [whole("length", one) for one in (length if isinstance(length, Iterable) else [length])]
    if isinstance(sequences, os.PathLike) or (isinstance(sequences, str) and not sequences.rstrip("*").isalpha()):
        return Fragments(_from_file(sequences, lambda text: _native.Windows(text, lengths)), None)
    ids = list(sequences) if isinstance(sequences, Mapping) else pandas_index(sequences)
    rows = sequences.values() if isinstance(sequences, Mapping) else sequences
    rows = [rows] if isinstance(rows, str) else as_list(rows, "sequences")
    return Fragments(_native.Windows(rows, lengths), list(range(len(rows)) if ids is None else ids))


def pssm(scores: Any, alphabet: str | None = None) -> Pssm:
    """A position-specific query. Its distance to an item is the best score that it could give, less the item's.

    Args:
        scores: Whole numbers, with a row for each position and a column for each residue. A data frame or a mapping
            names its own columns.
        alphabet: The residue of each column of an array. By default "ACDEFGHIKLMNPQRSTVWY".
    """
    if isinstance(scores, Mapping):
        scores, alphabet = np.transpose(list(scores.values())), "".join(scores)
    table, alphabet = _scores(scores, alphabet)
    return Pssm(table.ravel().tolist(), alphabet)


class Matrix:
    """A substitution matrix of one's own, as `nearwise.matrix` makes it."""

    def __init__(self, metric: _native.Metric) -> None:
        self._metric = metric

    @property
    def is_quasimetric(self) -> bool:
        """Whether its distances are never negative and obey the triangle inequality. Searches are exact either way."""
        return self._metric.is_quasimetric


def matrix(scores: Any, alphabet: str | None = None) -> Matrix:
    """A substitution matrix, to give as the metric. Its rows are the query's residues.

    Args:
        scores: The path of a file in NCBI's format, or a square of whole numbers. A data frame or a matrix of
            Biopython names its own residues.
        alphabet: The residue of each row and column of an array. By default "ACDEFGHIKLMNPQRSTVWY".
    """
    if isinstance(scores, str | os.PathLike):
        return Matrix(_from_file(scores, _native.Metric.matrix))
    if (rows := pandas_index(scores)) is not None and set(rows) == set(scores.columns):
        scores = scores.loc[scores.columns]
    table, alphabet = _scores(scores, alphabet)
    return Matrix(_native.Metric.matrix(table.ravel().tolist(), alphabet))


def _scores(scores: Any, alphabet: str | None) -> tuple[NDArray[np.float64], str]:
    own = getattr(scores, "alphabet", getattr(scores, "columns", ()))
    named = "".join(own) if all(isinstance(letter, str) for letter in own) else ""
    table, alphabet = np.asarray(scores, np.float64), named or alphabet or AMINO_ACIDS
    if table.ndim != 2 or table.shape[1] != len(alphabet):
        raise ValueError(f"expected a column of scores for each letter of {alphabet}, not shape {table.shape}")
    return table, alphabet


def _from_file(path: str | os.PathLike[str], parse: Callable[[str], T]) -> T:
    content = Path(path).read_bytes()
    try:
        return parse((gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode())
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path}: {error}") from None


class PeptidesReader(Reader):
    def data(self, given: Any) -> object:
        return given._windows if isinstance(given, Fragments) else as_list(given, "peptides")

    def queries(self, given: Any) -> tuple[object, bool]:
        if isinstance(given, str | Pssm):
            return [given], True
        rows = self.data(given)
        if isinstance(rows, list) and 0 < sum(isinstance(row, Pssm) for row in rows) < len(rows):
            raise TypeError("a batch holds peptides or position-specific queries, not both")
        return rows, False
