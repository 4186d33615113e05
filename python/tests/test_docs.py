"""The examples in the docs run, their links lead somewhere, and the stubs match the native module."""

import doctest
import gzip
import inspect
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import nearwise as nw
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# The command of the installed package, or else the one that cargo has built.
SEARCHED = os.pathsep.join([sysconfig.get_path("scripts"), str(ROOT / "target/debug")])
needs_bash = pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGES[page].read_text("utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language, but=None):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language) and page != but])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The examples, and a small file for each other name that the docs use, as the working folder."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for name, source in [("names.txt", "words.txt"), ("library.fps", "molecules.fps"), ("leads.fps", "molecules.fps")]:
        shutil.copy(source, name)
    texts = {
        "new.txt": "recieve\nadress\n",
        "tags.txt": "red,fox\nred,hen\n",
        "atoms.tsv": "x\ty\tz\n1\t2\t3\n39\t2\t3\n",
    }
    for name, text in (texts | {"more.csv": "name,country,lat,lon\n" + "Thun,CH,46.758,7.628\n" * 20}).items():
        Path(name).write_text(text)
    Path("names.txt.gz").write_bytes(gzip.compress(Path("names.txt").read_bytes()))
    Path("human.fasta.gz").write_bytes(gzip.compress(b">one\nMSIINFEKLTEWTSSNVMEERKILGFVFTLTV\n"))
    np.save("vectors.npy", vectors := nw.datasets.cube(300, 4).astype("<f4"))
    Path("new.fvecs").write_bytes(b"".join(b"\4\0\0\0" + row.tobytes() for row in vectors[:3]))
    pd.read_csv("registry.csv").to_parquet("registry.parquet")
    return tmp_path


def shell(line):
    assert shutil.which("nearwise", path=SEARCHED), "build the command, or install the package"
    environment = os.environ | {"PATH": SEARCHED + os.pathsep + os.environ["PATH"]}
    command = ["bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("module", [nw, nw.datasets, nw.models])
def test_the_examples_in_docstrings(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed


@pages_with("python", but="dask.md")  # test_dask.py runs that one on its cluster
def test_the_python_examples(page, folder):
    examples = blocks(page, "python")
    assert all(example.startswith(">>>") for example in examples)
    if sys.platform != "linux":  # Elsewhere its OpenMP runtime clashes with scikit-learn's.
        examples = [example for example in examples if "import faiss" not in example]
    test = doctest.DocTestParser().get_doctest("\n".join(examples), {"folder": folder}, page, page, 0)
    assert not doctest.DocTestRunner().run(test).failed


@needs_bash
@pages_with("sh")
def test_the_commands(page, folder):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        line = line.replace("cargo run --release --", "nearwise")
        # The rest set up, test or measure the project itself.
        if not line.startswith(("scripts/", "pip ", "cargo ", "python bench/")):
            shell(line)


@needs_bash
@pages_with("console")
def test_the_commands_print_what_is_shown(page, folder):
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        line, shown = step.split("\n", 1)
        is_table = line.split()[1] in ("search", "pairs", "dedup", "link") and "--format" not in line
        assert shell(line + " --format table" * is_table).rstrip() == shown.rstrip()


@pages_with("rust")
def test_cargo_runs_the_rust_examples(page):
    assert f'/{page}")]' in (ROOT / "crates/nearwise-docs/src/lib.rs").read_text("utf-8")


@needs_bash
def test_completions():
    typed = """eval "$(nearwise completions bash)"; COMP_WORDS=(nearwise {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _nearwise nearwise "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo ${{COMPREPLY[@]}}"""
    for words, offered in (
        ("ded", "dedup"),
        ("search --min-si", "--min-similarity"),
        ("pairs --metric leven", "levenshtein"),
    ):
        assert shell(typed.format(words)).split() == [offered]
    for name in "zsh", "fish", "elvish", "powershell":
        assert "min-similarity" in shell(f"nearwise completions {name}")


@pytest.mark.parametrize("page", PAGES)
def test_the_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", PAGES[page].read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def test_what_is_public_has_a_docstring():
    public = {name: getattr(nw, name) for name in nw.__all__}
    for name, owner in list(public.items()):
        if inspect.ismodule(owner):
            public |= {
                f"{name}.{key}": value
                for key, value in vars(owner).items()
                if key[0] != "_" and inspect.getmodule(value) is owner
            }
        if inspect.isclass(owner):
            public |= {f"{name}.{member}": value for member, value in inspect.getmembers(owner) if member[0] != "_"}
    own = [
        name
        for name, value in public.items()
        if "nearwise" in str(getattr(getattr(value, "fget", value), "__module__", ""))
    ]
    assert len(own) > 50 and [name for name in own if not inspect.getdoc(public[name])] == []


def test_the_package_has_the_version_of_the_crates():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"] == nw.__version__


def test_the_stubs(tmp_path):
    (tmp_path / "mypy.ini").write_text("[mypy]\nignore_missing_imports = True\n")
    command = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "mypy.ini", "nearwise._native"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
