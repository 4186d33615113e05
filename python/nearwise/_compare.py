"""Racing the methods on one's own data."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, Unpack

from . import _native
from ._progress import with_bar
from ._requests import optional_whole, whole
from ._study import Reading, set_up


class Standing(NamedTuple):
    """How one method did on one sample. `evaluations` and `query_seconds` are for one query."""

    method: str
    options: str
    """Those swept, or for "auto" the method that it chose."""
    items: int
    build_seconds: float
    build_evaluations: int
    bytes: int
    evaluations: float
    query_seconds: float
    speedup: float
    exact: bool
    """Whether every position and distance was the scan's."""
    exponent: float | None
    """With several sizes, the exponent of n that fits the evaluations."""
    model_exponent: float | None
    pages: float | None
    """With `page_size`: the pages that a query read, the same for each evaluation, and their fill."""
    pages_per_evaluation: float | None
    fill: float | None


class Comparison(list[Standing]):
    """The standings, by method and then by size. It prints as a table."""

    def to_pandas(self) -> Any:
        """A row for each standing."""
        import pandas

        return pandas.DataFrame(self)

    def __repr__(self) -> str:
        columns = [column for column in zip(Standing._fields, *self, strict=True) if set(column[1:]) - {None, ""}]
        cells = [[_shown(value) for value in column] for column in columns]
        pads = [str.ljust if column[0] in ("method", "options") else str.rjust for column in columns]
        padded = [
            [pad(cell, max(map(len, column))) for cell in column] for pad, column in zip(pads, cells, strict=True)
        ]
        return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def _shown(value: object) -> str:
    if isinstance(value, float):
        return format(value, ".0f" if value >= 100 else ".3g")
    return "" if value is None else str(value)


def _listed(values: object) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def compare(
    data: Any,
    metric: str | Callable[..., Any] | None = None,
    k: int | None = None,
    *,
    radius: float | str | None = None,
    min_similarity: float | None = None,
    min_score: float | None = None,
    queries: Any = None,
    methods: str | Iterable[str] = (),
    sweep: Mapping[str, object] | None = None,
    sizes: int | Iterable[int] = (),
    sample: int | None = None,
    seed: int = 0,
    progress: bool = False,
    **reading: Unpack[Reading],
) -> Comparison:
    """Races methods on the data, and checks each against the scan.

    Args:
        data, metric, k, radius, min_similarity, min_score, **reading: As for `analyze`.
        queries: Yours. By default some of the items, which are then held out of the index.
        methods: By default all that suit the data, or with a sweep those that take its options.
        sweep: Values to try, such as `{"arity": [2, 4, 8]}`. Several options give every combination.
            `page_size` puts the M-tree and the dynamic SAT on disk.
        sizes: Runs on random samples of these sizes, and fits the exponent of n beside the model's.
        sample: The queries to ask. By default 200, and of the items at most a tenth.
    """
    names = _listed(methods)
    sweeps = [(option, [str(value) for value in _listed(values)]) for option, values in (sweep or {}).items()]
    counts = [whole("a size", size) for size in _listed(sizes)]
    setup = set_up(data, metric, queries, (k, radius, min_similarity, min_score), seed, reading)
    if callable(metric) and reading.get("assume") is None and not names:
        warnings.warn('only the scan can race until you say assume="metric" or "quasimetric"', stacklevel=2)
    run = partial(_native.compare, setup, names, sweeps, counts, optional_whole("sample", sample))
    return Comparison(Standing._make((*common, *pages)) for common, pages in with_bar(run, progress, "items"))
