"""The examples in the docs run, and the stubs match the native module."""

import doctest
import subprocess
import sys
from pathlib import Path

import nearwise as nw
import pytest

ROOT = Path(__file__).parents[2]


def test_the_package_docstring():
    assert doctest.testmod(nw).failed == 0


@pytest.mark.parametrize("page", ["README.md", "docs/methods.md", "docs/python.md"])
def test_a_page(page):
    text = (ROOT / page).read_text("utf-8").replace("```", "")
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, page, page, 0))
    assert outcome.attempted and not outcome.failed


def test_the_stubs(tmp_path):
    (tmp_path / "mypy.ini").write_text("[mypy]\nignore_missing_imports = True\n")
    command = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "mypy.ini", "nearwise._native"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
