"""The manual's Python runs, and the package's types and docstrings are whole."""

import doctest
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys

import pytest

import dtype as dt
from environments import ROOT


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/training.md", "docs/changes.md", "docs/sources.md"]
)
def test_the_examples_run(page, tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    # Those that need PyTorch or JAX are run by the tests of `peers/training`.
    plain = [block for block in blocks if not re.search(r"import (torch|jax)|from torch", block)]
    assert plain
    subprocess.run([sys.executable, "-c", "\n".join(plain)], check=True, cwd=tmp_path)


def test_the_docstrings_examples_run():
    modules = [
        dt,
        *(importlib.import_module(f"dtype.{own.name}") for own in pkgutil.iter_modules(dt.__path__)),
    ]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 5 and not any(result.failed for result in results)


def test_everything_public_has_a_docstring():
    public = {name: getattr(dt, name) for name in dt.__all__ if not name.startswith("_")}
    for name, cls in list(public.items()):
        for base in getattr(cls, "__mro__", ()):
            if base.__module__.startswith("dtype"):
                members = (
                    own
                    for own, member in vars(base).items()
                    if callable(member) or isinstance(member, property)
                )
                public |= {f"{name}.{own}": getattr(cls, own) for own in members if not own.startswith("_")}
    assert [name for name, member in public.items() if not inspect.getdoc(member)] == []


def test_the_stubs_agree_with_the_extension(tmp_path):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "dtype._native"], check=True, cwd=tmp_path)
