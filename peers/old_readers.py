"""Runs in the environment `old`: prints a dataset as each reader of early 2025 sees it."""

import json
import sys
from collections.abc import Callable
from glob import glob
from typing import Any

import datafusion
import datasets
import duckdb
import fastparquet
import polars
import pyarrow.parquet

Columns = dict[str, list[Any]]


def with_fastparquet(folder: str) -> Columns:
    frame = fastparquet.ParquetFile(sorted(glob(f"{folder}/*.parquet"))).to_pandas()
    return {
        name: [None if gap else x for x, gap in zip(frame[name], frame[name].isna(), strict=True)]
        for name in frame
    }


def plain(value: Any) -> Any:
    return value.isoformat() if hasattr(value, "isoformat") else value.item()


READERS: dict[str, Callable[[str], Any]] = {
    "pyarrow": lambda folder: pyarrow.parquet.read_table(folder).to_pydict(),
    "polars": lambda folder: polars.read_parquet(folder).to_dict(as_series=False),
    "duckdb": lambda folder: duckdb.read_parquet(f"{folder}/*.parquet").arrow().to_pydict(),
    "datafusion": lambda folder: datafusion.SessionContext().read_parquet(folder).to_pydict(),
    "datasets": lambda folder: datasets.load_dataset(folder, split="train").to_dict(),
    "features": lambda folder: datasets.load_dataset(folder, split="train").features.to_dict(),
    "fastparquet": with_fastparquet,
}

if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    print(json.dumps({name: READERS[name](folder) for name in names}, default=plain))
