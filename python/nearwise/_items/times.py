"""One form for the times of NumPy and pandas, so that equal ones hash alike, and a file can hold them."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

import numpy as np

from .reader import is_pandas

NUMPY_TIMES = np.datetime64, np.timedelta64


def with_plain_times(values: list[Any]) -> list[Any]:
    """Each time, in a tuple too, is Python's own, unless that would lose its nanoseconds."""
    may_change = any(issubclass(kind, (*NUMPY_TIMES, datetime, timedelta, tuple)) for kind in set(map(type, values)))
    return list(map(_plain_time, values)) if may_change else values


def _plain_time(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_plain_time, value))
    if is_pandas(value, "Timestamp") and value.tzinfo is not None:
        return value if value.nanosecond else value.to_pydatetime()
    if is_pandas(value, "Timestamp") or is_pandas(value, "Timedelta"):
        value = value.to_numpy()
    if not isinstance(value, NUMPY_TIMES):
        return value
    # NumPy gives a bare count for whatever Python's types cannot hold.
    coarse = value.astype(value.dtype.str.replace("[ns]", "[us]"))
    return coarse.item() if coarse == value and not isinstance(coarse.item(), int) else value
