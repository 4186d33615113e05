"""Exact similarity search in any metric space.

>>> import nearwise as nw
>>> index = nw.Index(["receive", "relieve", "recipe"], "levenshtein")
>>> distances, indices = index.knn("recieve", k=2)
>>> distances.tolist(), indices.tolist()
([1, 2], [1, 0])
"""

from ._index import Index, Plan
from ._items import Places, places
from ._native import METHODS, METRICS, NotAMetricError, __version__
from ._results import Cost, Hits, Neighbors, Pairs

__all__ = [
    "METHODS",
    "METRICS",
    "Cost",
    "Hits",
    "Index",
    "Neighbors",
    "NotAMetricError",
    "Pairs",
    "Places",
    "Plan",
    "__version__",
    "places",
]
