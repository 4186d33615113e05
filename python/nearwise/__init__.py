"""Exact similarity search in any metric space.

>>> import nearwise as nw
>>> index = nw.Index(["receive", "relieve", "recipe"], "levenshtein")
>>> distances, indices = index.knn("recieve", k=2)
>>> distances.tolist(), indices.tolist()
([1, 2], [1, 0])
"""

from . import datasets, models
from ._analysis import Report, analyze
from ._compare import Comparison, Standing, compare
from ._files import build, load, verify
from ._index import Index
from ._items import Fragments, Hex, Matrix, Places, fragments, from_hex, matrix, places, pssm
from ._native import METHODS, METRICS, NotAMetricError, __version__
from ._paged import PagedIndex, open
from ._querying import Plan
from ._results import Cost, Hits, Neighbors, Pairs

__all__ = [
    "METHODS",
    "METRICS",
    "Comparison",
    "Cost",
    "Fragments",
    "Hex",
    "Hits",
    "Index",
    "Matrix",
    "Neighbors",
    "NotAMetricError",
    "PagedIndex",
    "Pairs",
    "Places",
    "Plan",
    "Report",
    "Standing",
    "__version__",
    "analyze",
    "build",
    "compare",
    "datasets",
    "fragments",
    "from_hex",
    "load",
    "matrix",
    "models",
    "open",
    "places",
    "pssm",
    "verify",
]
