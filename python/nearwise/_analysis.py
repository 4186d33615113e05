"""How hard the data is, and which index helps."""

from __future__ import annotations

import json
import os
import reprlib
import tempfile
from collections.abc import Callable, Iterator, KeysView
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._progress import with_bar
from ._requests import optional_whole
from ._study import Reading, set_up


class Histogram(NamedTuple):
    """As `numpy.histogram` gives it."""

    counts: NDArray[np.int64]
    edges: NDArray[np.float64]


class Concentration(NamedTuple):
    """For each `eps`, the share `alpha` of the items that lie at least so far to one side of a pivot's median."""

    eps: NDArray[np.float64]
    alpha: NDArray[np.float64]


class Report:
    """What `analyze` found. It prints as a summary, and shows its plots in a notebook.

    Every key of `to_dict` is an attribute; docs/analysis.md explains each.
    """

    verdict: str
    difficulty: Literal["easy", "moderate", "hard"]
    method: str
    items: int
    radius: float
    histogram: Histogram
    mean_distance: float
    standard_deviation: float
    median_nn: float | None
    intrinsic_dimension: float | None
    local_dimension: float | None
    concentration: Concentration
    branching_share: float
    duplicates: int
    workload: Literal["inner", "outer"]
    radii: list[SimpleNamespace]
    violations: list[SimpleNamespace]
    families: list[SimpleNamespace]
    race: SimpleNamespace | None
    budget: int
    evaluations: int
    complete: bool

    def __init__(self, forms: tuple[str, str, str, str]) -> None:
        self._json, self._text, self._page, self._fragment = forms
        found = json.loads(self._json, object_hook=lambda fields: SimpleNamespace(**fields))
        vars(self).update(vars(found))
        self.histogram = Histogram(np.array(found.histogram.counts), np.array(found.histogram.edges, float))
        self.concentration = Concentration(np.array(found.concentration.eps), np.array(found.concentration.alpha))

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain lists, dictionaries, strings and numbers."""
        return dict(json.loads(self._json))

    def to_json(self) -> str:
        """The same as JSON."""
        return self._json

    def to_html(self) -> str:
        """One self-contained page, with plots."""
        return self._page

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .html, .json or .txt file, whole or not at all."""
        forms = {".html": self._page, ".htm": self._page, ".json": self._json + "\n", ".txt": self._text}
        if (text := forms.get(Path(path).suffix.lower())) is None:
            raise ValueError(f"a report is saved as .html, .json or .txt, not as {os.fspath(path)!r}")
        target = Path(path).resolve()
        target.parent.stat()  # So that an error names the missing folder, and not the draft.
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, "draft")
            draft.write_text(text, "utf-8")
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return self._fragment


def analyze(
    data: Any,
    metric: str | Callable[..., Any] | None = None,
    k: int | None = None,
    *,
    radius: float | str | None = None,
    min_similarity: float | None = None,
    min_score: float | None = None,
    queries: Any = None,
    budget: int | None = None,
    seed: int = 0,
    name: str | None = None,
    progress: bool = False,
    **reading: Unpack[Reading],
) -> Report:
    """Says from a sample how hard the data is to search, which index helps, and why.

    Args:
        data, metric: As for `Index`; or an index alone.
        k, radius, min_similarity, min_score: What a query asks for. By default, the 10 nearest.
        queries: Yours, of which a sample is asked. By default the items, each of which leaves itself out.
        budget: The most distances to compute, at least 200. By default 4 million for a function, and for a built-in
            metric 32 million or 1024 an item; fewer if they are slow, so as to take about 20 seconds.
        name: What the data is called in the report.
        **reading: As for `Index`: `threads`, `invalid`, `fold`, `p`, `period`, `assume` and `tolerance`.
    """
    if isinstance(data, Iterator | KeysView):
        data = list(data)
    setup = set_up(data, metric, queries, (k, radius, min_similarity, min_score), seed, reading)
    title = None if name is None else _printable(str(name))
    run = partial(_native.analyze, setup, optional_whole("budget", budget), title, partial(_shown, data))
    return Report(with_bar(run, progress, "evaluations"))


def _shown(data: Any, position: int) -> str:
    try:
        item = getattr(data, "iloc", data)[position]
    except (TypeError, LookupError):
        return f"row {position}"
    if isinstance(item, np.ndarray | np.generic):
        return _printable(
            np.array2string(
                np.ravel(item) if item.ndim else np.array(item), max_line_width=999, precision=4, threshold=8
            )
        )
    return _printable(reprlib.repr(item))


def _printable(text: str) -> str:
    """So that no text acts on a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
