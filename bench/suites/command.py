"""`dtype cat` and `dtype convert`. The peers are timed without their start, and check no shape."""

import os
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from harness import Bench, Result, best
from programs import Program, build


def table(name: str) -> pa.Table:
    rng = np.random.default_rng(1)
    if name == "embeddings":
        floats = rng.standard_normal(4000 * 768, np.float32)
        return pa.table({"id": np.arange(4000), "vector": pa.FixedSizeListArray.from_arrays(floats, 768)})
    if name == "tokens":
        ends = np.cumsum([0, *rng.integers(16, 512, 20_000)])
        tokens = pa.ListArray.from_arrays(ends, rng.integers(0, 50_000, ends[-1], np.int32))
        return pa.table({"id": np.arange(20_000), "tokens": tokens})
    numbers = rng.integers(0, 1_000_000, 400_000)
    texts = [f"user {number}" for number in numbers]
    return pa.table({"id": np.arange(400_000), "count": numbers, "score": rng.random(400_000), "text": texts})


def run(bench: Bench) -> Iterator[Result]:
    for name in ["embeddings", "tokens", "table"]:
        if bench.wants(f"dtype cat, {name}") or bench.wants(f"dtype convert of JSON Lines, {name}"):
            results = compare(bench, build("dtype-cli", "dtype", release=True), name)
            yield from (result for result in results if bench.wants(result.case))


def compare(bench: Bench, dtype: Program, name: str) -> Iterator[Result]:
    source, lines, schema, out = (bench.scratch / file for file in ["a.parquet", "a.jsonl", "schema", "out"])
    rows = table(name)
    pq.write_table(rows, source, row_group_size=len(rows) // 8)
    to_json = f"copy '{source}' to '{os.devnull}' (format json, use_tmp_file false)"
    peers = {
        "DuckDB": best(lambda: duckdb.sql(to_json), rounds=3),
        "Polars": best(lambda: pl.scan_parquet(source).sink_ndjson(Path(os.devnull)), rounds=3),
    }
    yield Result(f"dtype cat, {name}", bench.rust(dtype.path, "cat", source)["dtype"], peers)

    lines.write_text(dtype("cat", source).stdout)
    schema.write_text(dtype("schema", source, "--json").stdout)
    copy, types = bench.scratch / "b.parquet", pl.read_parquet_schema(source)
    columns = {column: kind for column, kind, *_ in duckdb.sql(f"describe '{source}'").fetchall()}
    to_parquet = (
        f"copy (from read_ndjson('{lines}', columns={columns})) to '{copy}' (compression uncompressed)"
    )
    scan = pl.scan_ndjson(lines, schema=types)
    peers = {
        "DuckDB": best(lambda: duckdb.sql(to_parquet), rounds=3),
        "Polars": best(lambda: scan.sink_parquet(copy, compression="uncompressed"), rounds=3),
    }
    ours = bench.rust(dtype.path, "convert", lines, out, "--schema", schema, "--replace")["dtype"]
    yield Result(f"dtype convert of JSON Lines, {name}", ours, peers)
