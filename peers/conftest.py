"""The fixtures that every test file can use."""

import os
from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory
from typing import Any

import pytest

from environments import OFFLINE, interpreter
from plain_rows import Datasets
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
    return build("peers", "dtype")


@pytest.fixture(scope="session")
def petastorm_python() -> Program:
    """The interpreter of Petastorm's own environment."""
    return Program(interpreter("petastorm"))


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    """One local Spark session, on loopback and without its UI."""
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[1]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.shuffle.partitions", "1")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config("spark.hadoop.parquet.page.verify-checksum.enabled", "true")
        .getOrCreate()
    )
    yield session
    session.stop()


@pytest.fixture(scope="session")
def ours(rust: Callable[[str], Program], tmp_path_factory: pytest.TempPathFactory) -> Datasets:
    """Our reader and writer of datasets."""
    return Datasets(rust("datasets"), tmp_path_factory.mktemp("schemas") / "schema.json")
