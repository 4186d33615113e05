"""A function as the distance."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .compiled import Code, compiled_reader
from .objects import ObjectReader

__all__ = ["Function", "ObjectReader", "Split", "read_function", "read_split"]

Decision: TypeAlias = Callable[[Any], float]
Split: TypeAlias = Callable[[list[Any]], Decision | Sequence[Decision]]


@dataclass(frozen=True)
class Function:
    """What the native module needs to know of a function."""

    call: object
    compiled: Code | None
    assume: str | None
    tolerance: float | None
    split: Callable[..., Any] | None


def read_split(split: Callable[..., Any] | None) -> Callable[..., Any] | None:
    if split is not None and not callable(split):
        raise TypeError(f"split must be a function, not {split!r}")
    return split


def read_function(
    function: Any, data: Any, method: str, assume: str | None, tolerance: float | None, split: Callable[..., Any] | None
) -> tuple[Function, ObjectReader]:
    if assume is None and method == "auto":
        message = 'a function is called on every item unless assume="metric" or "quasimetric" allows an index'
        warnings.warn(f'{message}; method="scan" silences this', stacklevel=3)
    if not isinstance(assume, str | None):
        raise TypeError(f'assume must be "metric" or "quasimetric", not {assume!r}')
    reader = compiled_reader(function, data, assume == "quasimetric", read_split(split) is not None)
    return Function(function, reader.code if reader else None, assume, tolerance, split), reader or ObjectReader()
