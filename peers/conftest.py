"""The fixtures that every test file can use."""

import os
from collections.abc import Callable
from tempfile import TemporaryDirectory

import pytest

from environments import OFFLINE, interpreter
from programs import Program, build

# Set before any test imports a peer. A cache from an earlier run could hide what was just written.
HUGGING_FACE_CACHE = TemporaryDirectory()
os.environ.update(OFFLINE, HF_HOME=HUGGING_FACE_CACHE.name)


@pytest.fixture(scope="session")
def rust() -> Callable[[str], Program]:
    """`rust("NAME")` builds `src/bin/NAME.rs` and gives the program."""
    return lambda name: build("peers", name)


@pytest.fixture(scope="session")
def dtype() -> Program:
    """The `dtype` command."""
    return build("dtype-cli", "dtype")


@pytest.fixture(scope="session")
def petastorm_python() -> Program:
    """The interpreter of Petastorm's own environment."""
    return Program(interpreter("petastorm"))
