"""An index as a folder: a list of its shards, and for each an index file and the items that ask the others."""

from __future__ import annotations

import errno
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile

import numpy as np

import nearwise as nw

from .. import _plain
from ._graph import Graph
from ._partitions import Rows
from ._shards import Items, Layout, Shard

FORMAT = 1
CONTENTS, SAMPLE = "shards.json", "sample.nwi"


def folder_at(path: str | os.PathLike[str]) -> Path:
    if "://" in os.fspath(path):
        raise ValueError(f"{os.fspath(path)} is a URL; shards are mapped into memory, so give a folder that is mounted")
    return Path(path).absolute()


def save(layout: Layout, folder: Path) -> None:
    # Loaded shards are read again when a worker is lost, so no saved file may change.
    if folder.exists():
        raise FileExistsError(errno.EEXIST, "an index is saved only to a new folder", str(folder))
    if not folder.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "there is no such folder to save in", str(folder.parent))
    with tempfile.TemporaryDirectory(prefix=".nearwise-draft-", dir=folder.parent, ignore_cleanup_errors=True) as room:
        (draft := Path(room) / folder.name).mkdir()
        layout.sample.save(draft / SAMPLE)
        graph = Graph()
        both = enumerate(zip(graph.take(layout.shards), graph.take(layout.items), strict=True))
        graph.lazy([graph.task(_save_shard, shard, items, _stem(draft, at)) for at, (shard, items) in both]).compute()
        contents = {"format": FORMAT, "lengths": layout.lengths, "counts": layout.counts, "skip": layout.skips_invalid}
        with _durable(draft / CONTENTS) as file:
            file.write(json.dumps(contents).encode())
        draft.rename(folder)


def load(folder: Path, metric: Any, options: dict[str, Any]) -> Layout:
    try:
        contents = json.loads((folder / CONTENTS).read_bytes())
        version = contents["format"]
        if version == FORMAT:
            lengths, counts = zip(*zip(contents["lengths"], contents["counts"], strict=True), strict=True)
            firsts, skips_invalid = [0, *accumulate(lengths)], contents["skip"]
    except (ValueError, TypeError, KeyError):
        raise ValueError(f"{folder / CONTENTS} is damaged") from None
    if version != FORMAT:
        raise ValueError(f"{folder} has format {version!r}, which needs a newer release of nearwise")
    sample, loading, reading = nw.load(folder / SAMPLE, metric, **options), Graph(), Graph()
    files = [(_stem(folder, at), firsts[at], (lengths[at], counts[at])) for at in range(len(lengths))]
    shards = loading.lazy([loading.task(_load_shard, *file, metric, options) for file in files]).persist()
    shards._each(type).compute()
    items = reading.lazy([reading.task(_load_items, *file) for file in files])
    return Layout(shards, items, list(lengths), list(counts), sample, skips_invalid)


@contextmanager
def _durable(path: Path) -> Iterator[BinaryIO]:
    """A file that is on the disk before its folder gets its name."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def _stem(folder: Path, at: int) -> Path:
    return folder / f"shard-{at}"


def _save_shard(shard: Shard, items: Items, stem: Path) -> None:
    if not stem.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "the workers and the client must share the folder", str(stem.parent))
    # The items go first: of odd objects, an index's own error suggests options that shards lack.
    with _durable(stem.with_suffix(".npz")) as file:
        np.savez(file, live=items.live, **_as_arrays(items.rows.items))
    shard.index.save(stem.with_suffix(".nwi"))


def _as_arrays(rows: Any) -> dict[str, Any]:
    """Nothing is pickled, so no file is run as code."""
    if isinstance(rows, nw.Places):
        return {"lat": rows.lat, "lon": rows.lon}
    if isinstance(rows, nw.Hex):
        return {"hex": np.array(rows.strings, str), "bits": rows.bits or 0}
    if hasattr(rows, "tocsr"):
        return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}
    if not isinstance(rows, list) and not (rows := np.asarray(rows)).dtype.hasobject:
        return {"array": rows}
    return {"plain": np.frombuffer(_plain.dumps(rows), np.uint8)}


def _from_arrays(arrays: Any) -> Any:
    if "lat" in arrays:
        return nw.places(lat=arrays["lat"], lon=arrays["lon"])
    if "hex" in arrays:
        return nw.from_hex(arrays["hex"], int(arrays["bits"]) or None)
    if "indptr" in arrays:
        from scipy.sparse import csr_array

        return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), tuple(arrays["shape"]))
    return arrays["array"] if "array" in arrays else _plain.loads(arrays["plain"].tobytes())


def _load_shard(stem: Path, first: int, sizes: tuple[int, int], metric: Any, options: dict[str, Any]) -> Shard:
    index = nw.load(path := stem.with_suffix(".nwi"), metric, **options)
    _check_sizes(path, (len(index.live), len(index)), sizes)
    return Shard(index, first)


def _load_items(stem: Path, first: int, sizes: tuple[int, int]) -> Items:
    with (path := stem.with_suffix(".npz")).open("rb") as file:
        try:
            with np.load(file) as arrays:
                items = Items(Rows(_from_arrays(arrays)), first, arrays["live"])
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise ValueError(f"{path} is damaged") from None
    _check_sizes(path, (len(items.live), len(items.rows)), sizes)
    return items


def _check_sizes(path: Path, found: tuple[int, int], listed: tuple[int, int]) -> None:
    if found != listed:
        raise ValueError(f"{path} is not the shard that {CONTENTS} lists")
