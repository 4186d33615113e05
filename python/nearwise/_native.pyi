from collections.abc import Callable, Iterator
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ._items.functions import Function
from ._requests import Request
from ._study import Setup

__all__ = [
    "METHODS",
    "METRICS",
    "Costs",
    "Engine",
    "Metric",
    "NotAMetricError",
    "Pssm",
    "Windows",
    "__version__",
    "analyze",
    "compare",
    "cube",
    "hamming_cube",
    "kilometres",
    "model",
    "sphere",
]

_Integers: TypeAlias = NDArray[np.int64]
_Pairs: TypeAlias = tuple[_Integers, _Integers, NDArray[Any]]
_Notes: TypeAlias = tuple[list[int], _Integers | None]
_Progress: TypeAlias = Callable[[int, int], None] | None

__version__: str
METHODS: tuple[str, ...]
METRICS: tuple[str, ...]

def kilometres(length: str) -> float: ...
def analyze(
    setup: Setup, budget: int | None, name: str | None, show: Callable[[int], str], progress: _Progress
) -> tuple[str, str, str, str]: ...
def compare(
    setup: Setup,
    methods: list[str],
    sweeps: list[tuple[str, list[str]]],
    sizes: list[int],
    sample: int | None,
    progress: _Progress,
) -> list[tuple[Any, ...]]: ...
def model(name: str, inputs: list[tuple[str, NDArray[np.float64]]]) -> dict[str, Any]: ...
def cube(n: int, dimension: int, seed: int) -> NDArray[np.float64]: ...
def sphere(n: int, dimension: int, seed: int) -> NDArray[np.float64]: ...
def hamming_cube(n: int, dimension: int, seed: int) -> NDArray[np.bool_]: ...

class NotAMetricError(ValueError):
    positions: list[int]

@final
class Metric:
    def __new__(
        cls, name: str, *, fold: str | None = None, p: float | None = None, period: list[float] | None = None
    ) -> Self: ...
    @staticmethod
    def matrix(source: str | list[float], alphabet: str | None = None) -> Metric: ...
    @property
    def is_quasimetric(self) -> bool: ...
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...
    def similarities(self, distances: NDArray[np.float64]) -> NDArray[np.float64] | None: ...

@final
class Pssm:
    def __new__(cls, scores: list[float], alphabet: str) -> Self: ...

@final
class Windows:
    def __new__(cls, source: str | list[Any], lengths: list[int]) -> Self: ...
    def skipped(self) -> int: ...
    def ids(self) -> list[str]: ...
    def strings(self, positions: _Integers) -> list[str]: ...
    def locate(self, positions: _Integers) -> list[_Integers]: ...
    def __len__(self) -> int: ...

@final
class Costs:
    def arrays(self) -> list[_Integers]: ...
    def exact(self) -> NDArray[np.bool_]: ...

@final
class Engine:
    def __new__(
        cls,
        data: object,
        metric: Metric | Function,
        *,
        method: str,
        options: list[tuple[str, str]],
        threads: int | None,
        seed: int,
        skip_invalid: bool,
        blocks: _Integers | None,
        expected_queries: int | None,
        progress: _Progress,
    ) -> Self: ...
    def search(
        self, queries: object, request: Request | int, table: bool, progress: _Progress
    ) -> tuple[NDArray[Any], _Integers, _Integers | None, Costs, _Integers | None, _Notes | None]: ...
    def count(self, queries: object, request: Request, progress: _Progress) -> _Integers: ...
    def pairs(self, request: Request, progress: _Progress) -> _Pairs: ...
    def iter_pairs(self, request: Request, chunk_size: int) -> Iterator[_Pairs]: ...
    def groups(
        self, request: Request, rule: str, order: NDArray[np.uintp] | None, progress: _Progress
    ) -> _Integers: ...
    def prepare(self, request: Request, progress: _Progress) -> None: ...
    def nearest(self, query: object, mask: NDArray[np.uint8] | None) -> Iterator[tuple[float, int]]: ...
    def skipped(self) -> list[int]: ...
    def plan(self) -> tuple[str, str, list[tuple[str, float]]]: ...
    def stats(self) -> dict[str, Any]: ...
    def __len__(self) -> int: ...
