"""Plain data as JSON that keeps its types. Reading it calls only the constructors listed here, never a file's own."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

_AS_THEY_ARE = {type(None), bool, int, float, str}
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_AS_TEXT: dict[type, Callable[[str], Any]] = {
    complex: complex,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
    Decimal: Decimal,
    # Its own reader would work out an exponent, however great.
    Fraction: lambda text: Fraction(*map(int, text.split("/"))),
    UUID: UUID,
}
_MAKERS: dict[str, Callable[[Any], Any]] = _COLLECTIONS | {kind.__name__: make for kind, make in _AS_TEXT.items()}


class NewerError(ValueError):
    """A kind of value that this release does not know."""


def dumps(value: Any) -> bytes:
    """Raises TypeError for anything but plain data."""
    return json.dumps(_tagged(value), separators=(",", ":")).encode()


def loads(text: bytes) -> Any:
    return json.loads(text, object_hook=_untagged)


def _tagged(value: Any) -> Any:
    kind = type(value)
    if kind in _AS_THEY_ARE:
        return value
    if kind is list:
        return value if set(map(type, value)) <= _AS_THEY_ARE else list(map(_tagged, value))
    if kind in _COLLECTIONS.values():
        return {kind.__name__: _tagged(list(value))}
    if kind is dict:
        return {"dict": [_tagged(list(value)), _tagged(list(value.values()))]}
    if kind is bytes:
        return {"bytes": b64encode(value).decode()}
    if kind is timedelta:
        return {"timedelta": [value.days, value.seconds, value.microseconds]}
    if kind in _AS_TEXT:
        return {kind.__name__: str(value)}
    if isinstance(value, np.generic):
        return {"scalar": _tagged(np.asarray(value))}
    if kind is np.ndarray and value.dtype.kind in "OT":
        return {"objects": [value.shape, _tagged(value.ravel().tolist())]}
    if kind is np.ndarray and not value.dtype.hasobject:
        return {"array": [value.shape, _tagged(dtype_to_descr(value.dtype)), _tagged(value.tobytes())]}
    raise TypeError(f"a file holds only plain data, and no {kind.__name__}")


def _untagged(tagged: dict[str, Any]) -> Any:
    ((tag, value),) = tagged.items()
    match tag:
        case "dict":
            return dict(zip(*value, strict=True))
        case "bytes":
            return b64decode(value)
        case "timedelta":
            return timedelta(*value)
        case "scalar":
            return value[()]
        case "objects":
            return np.fromiter(value[1], object).reshape(value[0])
        case "array":
            return np.frombuffer(value[2], descr_to_dtype(value[1])).reshape(value[0]).copy()
    if tag in _MAKERS:
        return _MAKERS[tag](value)
    raise NewerError(f"holds a {tag!r:.40}, which needs a newer release of nearwise")
