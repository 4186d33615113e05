"""Peptides, windows on proteins, and their scores."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._requests import whole
from .columns import as_strings
from .labels import labels
from .reader import Reader, pandas_index

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
T = TypeVar("T")


class Locations(NamedTuple):
    """The number of each fragment's sequence, and its offset there. Both count from 0."""

    sequence: NDArray[np.int64]
    offset: NDArray[np.int64]


class Fragments:
    """Windows on proteins, as `nearwise.fragments` makes them. Positions or a slice give their residues."""

    def __init__(self, windows: _native.Windows, ids: list[Any] | NDArray[Any] | None) -> None:
        self._windows, self._ids = windows, ids

    @cached_property
    def sequence_ids(self) -> NDArray[Any]:
        """The id of each sequence."""
        if isinstance(self._ids, np.ndarray):
            return self._ids.astype(object)
        return np.fromiter(self._windows.ids() if self._ids is None else self._ids, object)

    @property
    def skipped(self) -> int:
        """How many windows were left out for a letter such as X, U, B or `*`."""
        return self._windows.skipped()

    def locate(self, indices: ArrayLike) -> Locations:
        """Where the fragments at these positions lie, in arrays of the same shape."""
        positions = read_positions(indices)
        columns = self._windows.locate(positions.ravel())
        return Locations(*(column.reshape(positions.shape)[()] for column in columns))

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, positions: int | slice | list[int] | NDArray[np.integer[Any]]) -> str | list[Any]:
        if isinstance(positions, list | np.ndarray):
            table = read_positions(positions)
            nested: list[Any] = np.array(self._windows.strings(table.ravel()), object).reshape(table.shape).tolist()
            return nested
        chosen = range(len(self))[positions]
        strings = self._windows.strings(np.array(chosen, np.int64, ndmin=1))
        return strings if isinstance(chosen, range) else strings[0]

    def __repr__(self) -> str:
        return f"<nearwise.Fragments: {len(self):,} windows, {self.skipped:,} skipped>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Windows are stored only in an index, and a scan adds nothing to them."""
        from .._index import Index

        return _windows_of, (Index(self, "blosum62", method="scan"),)


def _windows_of(index: Any) -> Any:
    return index._source.windows


def fragments(sequences: Any, length: int | Iterable[int] = 10) -> Fragments:
    """Every window of the 20 standard residues, by sequence and offset, for "blosum62" and the other matrices.

    Args:
        sequences: Strings in either case, Biopython's sequences or records, or a mapping from ids to them. Or FASTA:
            its text, an open file, or the path of one, gzipped or not.
        length: One, or several, such as `range(8, 12)`. A query meets the windows of its own length.
    """
    lengths = [whole("length", one) for one in (length if isinstance(length, Iterable) else [length])]
    if hasattr(sequences, "read"):
        content = sequences.read()
        return Fragments(_native.Windows(content if isinstance(content, str) else _text(content), lengths), None)
    if isinstance(sequences, str) and sequences.lstrip().startswith(">"):
        return Fragments(_native.Windows(sequences, lengths), None)
    if _is_path(sequences):
        return Fragments(_from_file(sequences, lambda text: _native.Windows(text, lengths)), None)
    ids = list(sequences) if isinstance(sequences, Mapping) else pandas_index(sequences)
    rows = _plain(sequences.values() if isinstance(sequences, Mapping) else sequences)
    rows = [sequences] if isinstance(rows, str) else as_strings(rows, "sequences")
    if isinstance(rows, _native.Column):
        return Fragments(_native.Windows(rows, lengths), np.arange(len(rows)) if ids is None else labels(ids))
    ids = [getattr(row, "id", at) for at, row in enumerate(rows)] if ids is None else list(ids)
    return Fragments(_native.Windows([_plain(row) for row in rows], lengths), ids)


class Pssm:
    """A position-specific query, as `nearwise.pssm` makes it."""

    def __init__(self, scores: NDArray[np.float64], alphabet: str) -> None:
        self._query, self._arguments = _native.Pssm(scores.ravel().tolist(), alphabet), (scores.copy(), alphabet)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pssm, self._arguments


def pssm(scores: Any, alphabet: str | None = None) -> Pssm:
    """A position-specific query. Its distance to an item is the best score that it could give, less the item's.

    Args:
        scores: Whole numbers, with a row for each position and a column for each residue. A data frame or a mapping
            names its own columns.
        alphabet: The residue of each column of an array. By default "ACDEFGHIKLMNPQRSTVWY".
    """
    if isinstance(scores, Mapping):
        scores, alphabet = np.transpose(list(scores.values())), "".join(scores)
    return Pssm(*_scores(scores, alphabet))


class Matrix:
    """A substitution matrix of one's own, as `nearwise.matrix` makes it."""

    def __init__(self, source: str | list[float], alphabet: str | None = None) -> None:
        self._metric, self._arguments = _native.Metric.matrix(source, alphabet), (source, alphabet)

    def __reduce__(self) -> tuple[Any, ...]:
        return Matrix, self._arguments

    @property
    def is_quasimetric(self) -> bool:
        """Whether its distances are never negative and obey the triangle inequality. Searches are exact either way."""
        return self._metric.is_quasimetric


def matrix(scores: Any, alphabet: str | None = None) -> Matrix:
    """A substitution matrix, to give as the metric. Its rows are the query's residues.

    Args:
        scores: The path of a file in NCBI's format, or a square of whole numbers. A data frame, a matrix of
            Biopython, or a mapping by residue and residue names its own.
        alphabet: The residue of each row and column of an array. By default "ACDEFGHIKLMNPQRSTVWY".
    """
    if isinstance(scores, str | os.PathLike):
        return _from_file(scores, Matrix)
    if isinstance(scores, Mapping):
        scores, alphabet = _square(scores)
    elif (rows := pandas_index(scores)) is not None and all(isinstance(row, str) for row in rows):
        scores, alphabet = _square(scores.to_dict("index"))
    table, alphabet = _scores(scores, alphabet)
    return Matrix(table.ravel().tolist(), alphabet)


def _square(scores: Mapping[Any, Any]) -> tuple[list[list[Any]], str]:
    """From scores by pair, or by row and then column. A pair that is given one way counts both ways."""
    pairs: dict[Any, Any] = {}
    for key, value in scores.items():
        pairs |= {(key, other): value[other] for other in value} if isinstance(value, Mapping) else {key: value}
    pairs = {"".join(pair).upper(): score for pair, score in pairs.items()}
    pairs = {pair[::-1]: score for pair, score in pairs.items()} | pairs
    try:
        return [[pairs[a + b] for b in AMINO_ACIDS] for a in AMINO_ACIDS], AMINO_ACIDS
    except KeyError as error:
        raise ValueError(f"the pair {error} has no score") from None


def _scores(scores: Any, alphabet: str | None) -> tuple[NDArray[np.float64], str]:
    own = getattr(scores, "alphabet", getattr(scores, "columns", ()))
    named = "".join(own) if all(isinstance(letter, str) for letter in own) else ""
    table, alphabet = np.asarray(scores, np.float64), named or "".join(alphabet or AMINO_ACIDS)
    if table.ndim != 2 or table.shape[1] != len(alphabet):
        raise ValueError(f"expected a column of scores for each letter of {alphabet}, not shape {table.shape}")
    return table, alphabet


def read_positions(indices: ArrayLike) -> NDArray[np.int64]:
    positions = np.asarray(indices)
    if positions.dtype.kind not in "iu" and positions.size:
        raise TypeError(f"positions must be integers, not {positions.dtype}")
    return positions.astype(np.int64)


def _plain(given: Any) -> Any:
    """The letters of a sequence or a record of Biopython, which would otherwise pass for a list of letters."""
    return str(getattr(given, "seq", given)) if type(given).__name__ in ("Seq", "MutableSeq", "SeqRecord") else given


def _is_path(given: Any) -> bool:
    if isinstance(given, str):
        return os.path.isfile(given) or not re.fullmatch(r"[A-Za-z*\s]*", given)
    return isinstance(given, os.PathLike)


def _text(content: bytes) -> str:
    return (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode()


def _from_file(path: str | os.PathLike[str], parse: Callable[[str], T]) -> T:
    content = Path(path).read_bytes()
    try:
        return parse(_text(content))
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path}: {error}") from None


class PeptidesReader(Reader):
    def data(self, given: Any) -> object:
        if isinstance(given, Fragments):
            return given._windows
        rows = as_strings(_plain(given), "peptides")
        return (
            rows
            if not isinstance(rows, list) or not rows or isinstance(rows[0], str)
            else [_plain(row) for row in rows]
        )

    def queries(self, given: Any) -> tuple[object, bool]:
        if isinstance(given := _plain(given), str | Pssm):
            return [given if isinstance(given, str) else given._query], True
        if not isinstance(rows := self.data(given), list):
            return rows, False
        profiles = [row._query for row in rows if isinstance(row, Pssm)]
        if 0 < len(profiles) < len(rows):
            raise TypeError("a batch holds peptides or position-specific queries, not both")
        return profiles or rows, False
