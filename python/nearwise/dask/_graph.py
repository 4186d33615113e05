"""Task graphs. A join has a task for each pair of shards, too many to make with `dask.delayed` one at a time."""

# mypy: disable-error-code="no-untyped-call"

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self
from uuid import uuid4

import dask.array
import dask.system
import dask.threaded
from dask.base import DaskMethodsMixin, get_scheduler
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

Key = Any


class Lazy(DaskMethodsMixin):
    """A Dask collection of Python objects. `compute` gives what `finish` makes of their list."""

    __dask_scheduler__ = staticmethod(dask.threaded.get)

    def __init__(self, graph: HighLevelGraph, layer: str, keys: list[Key], finish: Callable[[Any], Any]) -> None:
        self._graph, self._layer, self._keys, self._finish = graph, layer, keys, finish

    def compute(self, **options: Any) -> Any:
        """The whole answer, on the client."""
        return super().compute(**options)

    def persist(self, **options: Any) -> Self:
        """The same answer, with its partitions kept on the workers."""
        persisted: Self = super().persist(**options)
        return persisted

    def __dask_graph__(self) -> HighLevelGraph:
        return self._graph

    def __dask_keys__(self) -> list[Key]:
        return self._keys

    def __dask_layers__(self) -> tuple[str]:
        return (self._layer,)

    def __dask_tokenize__(self) -> str:
        return self._layer

    @staticmethod
    def __dask_optimize__(graph: Any, keys: Any, **_: Any) -> Any:
        return graph

    def __dask_postcompute__(self) -> tuple[Any, tuple[()]]:
        return self._finish, ()

    def __dask_postpersist__(self) -> tuple[Any, tuple[()]]:
        return self._rebuilt, ()

    def _rebuilt(self, tasks: Any, rename: Any = None) -> Any:
        rebuilt, layer = object.__new__(type(self)), f"persisted-{uuid4().hex}"
        vars(rebuilt).update(vars(self), _graph=HighLevelGraph.from_collections(layer, tasks), _layer=layer)
        return rebuilt

    def _each(self, function: Callable[..., Any], *arguments: Any) -> Lazy:
        graph = Graph()
        return graph.lazy([graph.task(function, part, *arguments) for part in graph.take(self)])

    def _delayed(self) -> list[Any]:
        return [Delayed(key, self._graph, layer=self._layer) for key in self._keys]

    def _array(self, shapes: Sequence[tuple[float, ...]], dtype: Any) -> Any:
        parts = zip(self._delayed(), shapes, strict=True)
        return dask.array.concatenate([dask.array.from_delayed(part, shape, dtype) for part, shape in parts])


class Graph:
    """Tasks as they are added. Their arguments are values, or the references that these methods give."""

    def __init__(self) -> None:
        self._token = uuid4().hex
        self._tasks: dict[Key, Any] = {}
        self._inputs: list[Any] = []

    def take(self, collection: Lazy | list[Delayed]) -> list[TaskRef]:
        inputs: list[Any] = [collection] if isinstance(collection, Lazy) else collection
        self._inputs += inputs
        return [TaskRef(key) for one in inputs for key in one.__dask_keys__()]

    def value(self, value: Any) -> TaskRef:
        """One that many tasks need, so that it is sent once."""
        key: Key = f"value-{self._token}", len(self._tasks)
        self._tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def task(self, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key: Key = f"{function.__name__.strip('_')}-{self._token}", len(self._tasks)
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def lazy(self, outputs: Sequence[TaskRef], finish: Callable[[Any], Any] = list) -> Lazy:
        layer = f"nearwise-{uuid4().hex}"
        graph = HighLevelGraph.from_collections(layer, dict(self._tasks), self._inputs)
        return Lazy(graph, layer, [output.key for output in outputs], finish)


def slots() -> int:
    """About how many tasks run at once."""
    client: Any = getattr(get_scheduler(), "__self__", None)
    if hasattr(client, "nthreads"):
        return max(1, sum(client.nthreads().values()))
    return int(dask.config.get("num_workers", None) or dask.system.CPU_COUNT)
