"""Runs the main job through an installed package and the command that came with it, against a scan written here."""

import subprocess
import sysconfig
import tempfile
from importlib import metadata, resources
from pathlib import Path

import nearwise as nw
import numpy as np

assert Path(nw.__file__).is_relative_to(sysconfig.get_path("platlib")), f"{nw.__file__} is not an installed copy"
assert metadata.version("nearwise") == nw.__version__
assert "Tag: cp311-abi3-" in metadata.distribution("nearwise").read_text("WHEEL")
assert all(resources.files(nw).joinpath(name).is_file() for name in ("py.typed", "_native.pyi"))

points, queries = np.split(np.random.default_rng(0).random((5020, 6)), [5000])
nearest = np.linalg.norm(queries[:, None] - points, axis=2).argsort(axis=1)[:, :5]
index = nw.Index(points, "euclidean")
assert np.array_equal(index.knn(queries, k=5).indices, nearest)
assert nw.Index(["receive", "relieve", "recipe"], "levenshtein").knn("recieve", k=2).indices.tolist() == [1, 0]

command = Path(sysconfig.get_path("scripts"), "nearwise" + (sysconfig.get_config_var("EXE") or ""))
assert not command.read_bytes().startswith(b"#!"), "the command would start an interpreter"
with tempfile.TemporaryDirectory() as folder:
    index.save(Path(folder, "points.nwi"))
    np.save(Path(folder, "queries.npy"), queries)
    search = [command, "search", "points.nwi", "--queries", "queries.npy", "-k", "5"]
    lines = subprocess.check_output(search, cwd=folder, text=True).splitlines()
assert [int(line.split("\t")[2]) for line in lines[1:]] == nearest.ravel().tolist()
print(f"nearwise {nw.__version__}: the package and the command agree with a scan")
