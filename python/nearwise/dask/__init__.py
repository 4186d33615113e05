"""An index in shards on Dask's workers, with the answers of a single one. See docs/dask.md."""

try:
    import dask.task_spec as _  # noqa: F401
except ImportError as error:
    raise ImportError('nearwise.dask needs Dask 2025.4 or later: pip install "nearwise[dask]"') from error

from ._answers import Hits, Neighbors, Pairs
from ._index import Index, load
from ._partitions import Partitions, from_hex, places

__all__ = ["Hits", "Index", "Neighbors", "Pairs", "Partitions", "from_hex", "load", "places"]
