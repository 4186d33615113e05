"""The synthetic spaces on which the theory is stated.

A seed gives the same points on every machine, and fewer points are the first of more.

>>> import nearwise as nw
>>> nw.datasets.cube(1000, 8, seed=1).shape
(1000, 8)
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._requests import whole

__all__ = ["cube", "hamming_cube", "sphere"]

_T = TypeVar("_T", bound=np.generic)


def cube(n: int, dimension: int, seed: int = 0) -> NDArray[np.float64]:
    """Points uniform in the unit cube."""
    return _draw(_native.cube, n, whole("dimension", dimension), seed)


def sphere(n: int, dimension: int, seed: int = 0) -> NDArray[np.float64]:
    """Points uniform on the unit sphere, with `dimension` coordinates each."""
    return _draw(_native.sphere, n, whole("dimension", dimension), seed)


def hamming_cube(n: int, bits: int, seed: int = 0) -> NDArray[np.bool_]:
    """Points uniform in the Hamming cube, as boolean rows."""
    return _draw(_native.hamming_cube, n, whole("bits", bits), seed)


def _draw(space: Callable[[int, int, int], NDArray[_T]], n: int, width: int, seed: int) -> NDArray[_T]:
    return space(whole("n", n, 0), width, whole("seed", seed, 0)).reshape(-1, width)
