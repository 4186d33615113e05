"""Checking the types of a query's options. The native module checks their values."""

from __future__ import annotations

import operator
import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Threshold: TypeAlias = float | NDArray[np.float64] | None
# limit, threshold, whether that is a similarity, strict, mask, include_self, max_result_bytes
Request: TypeAlias = tuple[int | None, Threshold, bool, bool, NDArray[np.uint8] | None, bool, int | None]


def whole(name: str, value: Any, least: int = 1) -> int:
    if type(value) is not int:
        if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be an integer, not {value!r}")
        value = operator.index(value)
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return value if value < sys.maxsize else sys.maxsize


def optional_whole(name: str, value: Any, least: int = 1) -> int | None:
    return None if value is None else whole(name, value, least)


def threshold(radius: ArrayLike | None, min_similarity: ArrayLike | None) -> Threshold:
    if radius is not None and min_similarity is not None:
        raise ValueError("give radius or min_similarity, not both")
    name, given = ("radius", radius) if min_similarity is None else ("min_similarity", min_similarity)
    if given is None:
        return None
    if type(given) is int or type(given) is float:
        return float(given)
    values = np.asarray(given)
    if values.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a number, or one for each query, not {given!r}")
    if values.ndim > 1:
        raise ValueError(f"{name} must be a number, or one for each query, not shape {values.shape}")
    return values.astype(np.float64) if values.ndim else float(values)


def mask(where: ArrayLike | None) -> NDArray[np.uint8] | None:
    if where is None:
        return None
    entries = np.asarray(where)
    if entries.dtype != np.bool_ and entries.size:
        raise TypeError(f"where must be a boolean mask with no missing entries, not {entries.dtype}")
    if entries.ndim != 1:
        raise ValueError(f"where must have one entry for each position, not shape {entries.shape}")
    return np.ascontiguousarray(entries, np.bool_).view(np.uint8)
