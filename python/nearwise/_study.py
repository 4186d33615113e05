"""The data, the queries and the question, as `analyze` and `compare` take them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from ._index import Index
from ._native import Engine
from ._requests import optional_number, threshold, whole

DEFAULT_K = 10


class Reading(TypedDict, total=False):
    """The options of `Index` that say what the items and their distance are."""

    threads: int | None
    invalid: Literal["raise", "skip"]
    fold: str | Iterable[str]
    p: float | None
    period: ArrayLike | None
    assume: Literal["metric", "quasimetric"] | None
    tolerance: float | None


@dataclass(frozen=True)
class Setup:
    """What the native module needs to know of a study."""

    engine: Engine
    queries: object
    k: int
    threshold: float | None
    measure: int
    """As in a `Request`."""
    seed: int
    skip_invalid: bool


def set_up(
    data: Any,
    metric: str | Callable[..., Any] | None,
    queries: Any,
    question: tuple[int | None, float | str | None, float | None, float | None],
    seed: int,
    reading: Reading,
) -> Setup:
    k, radius, min_similarity, min_score = question
    if sum(part is not None for part in question) > 1:
        raise ValueError("give only one of k, radius, min_similarity and min_score")
    for name in reading.keys() - Reading.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    if isinstance(data, Index):
        if metric is not None or reading:
            raise TypeError("an index has its metric and options already")
        index = data
    elif metric is None:
        raise TypeError("give a metric, or an index as the data")
    else:
        index = Index(data, metric, method="scan", **reading)
    given, measure = threshold(index._reader.radius(radius), min_similarity, min_score)
    return Setup(
        engine=index._engine,
        queries=None if queries is None else index._reader.queries(queries)[0],
        k=DEFAULT_K if k is None else whole("k", k),
        threshold=optional_number(("radius", "min_similarity", "min_score")[measure], given),
        measure=measure,
        seed=whole("seed", seed, 0),
        skip_invalid=reading.get("invalid") == "skip",
    )
