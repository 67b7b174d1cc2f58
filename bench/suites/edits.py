"""Changing a dataset beside `cp`, `stats` and `--where` beside DuckDB, and what a commit costs."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

import dataset_peers as peers
import workloads
from harness import Bench, Bound, Result, size
from programs import build

PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"  # noqa: E501


def run(bench: Bench) -> Iterator[Result | Bound]:
    command = build("bench", "dtype", release=True).path

    def dtype(*args: object) -> None:
        subprocess.run([command, *map(str, args)], stdout=subprocess.DEVNULL, check=True)

    source, plain = bench.scratch / "source", bench.scratch / "plain.parquet"
    tables = {"embeddings": workloads.TENSORS["embeddings"], "table": workloads.table}
    for name, make in tables.items():
        if not bench.may_want(name, tables):
            continue
        table = make()
        peers.write_plain(table, plain)
        for files in (2000, 8):
            peers.remove(source)
            bench.rust("record", plain, source, files)
            yield from changes(bench, f"{name} in {files:,} files", source, len(table), str(command), dtype)
        yield from questions(bench, name, source, table, dtype)
    if bench.wants("commit"):
        few, many = (
            bench.rust("commit", bench.scratch / str(files), files)["dtype"] for files in (10, 10_000)
        )
        listing = peers.timed(partial(os.listdir, bench.scratch / "10000"))
        yield Result("a commit at 10,000 files", many, {"one at 10, and a listing": few + listing}, 1)


def changes(
    bench: Bench, name: str, source: Path, rows: int, command: str, dtype: Callable[..., None]
) -> Iterator[Result | Bound]:
    work, schema = bench.scratch / "work", bench.scratch / "new.json"
    old = json.loads(subprocess.check_output([command, "schema", source, "--json"]))
    schema.write_text(
        json.dumps({"fields": [*old["fields"], {"name": "new", "dtype": "float32", "nullable": True}]})
    )
    # One episode in each of eight files.
    episodes = " or ".join(f"id between {start} and {start + 9}" for start in range(0, rows, rows // 7))

    def prepare() -> None:
        peers.remove(work)
        shutil.copytree(source, work)
        os.sync()

    jobs = {"compact": (), "evolve": ("--schema", schema), "delete": ("--where", episodes)}
    for job, options in jobs.items():
        if not bench.wants(case := f"{job}, {name}"):
            continue
        ours = peers.timed(partial(dtype, job, work, *options), prepare)
        kept = {
            file.name
            for file in work.iterdir()
            if file.stat().st_mtime_ns == (source / file.name).stat().st_mtime_ns
        }
        changed = [str(file) for file in source.iterdir() if file.name not in kept]

        def copy(changed: list[str] = changed) -> None:
            subprocess.run(["cp", "--reflink=never", *changed, work], check=True)
            os.sync()

        def empty() -> None:
            peers.remove(work)
            work.mkdir()
            os.sync()

        yield Result(case, ours, {"cp and sync": peers.timed(copy, empty)}, 1 / 1.5)
        prepare()
        peak = subprocess.check_output(
            [sys.executable, "-S", "-c", PEAK, command, job, work, *map(str, options)]
        )
        yield size(f"{case}, memory", int(peak) * 1024, 128e6)


def questions(
    bench: Bench, name: str, source: Path, table: pa.Table, dtype: Callable[..., None]
) -> Iterator[Result]:
    rows = f"'{source}/*.parquet'"
    if bench.wants(case := f"stats, {name}"):
        parts = []
        for field in table.schema:
            is_number = (
                pa.types.is_integer(field.type) or pa.types.is_floating(field.type) or field.name == "x"
            )
            parts += [
                f'{what}("{field.name}")'
                for what in ["count", "min", "max"] + is_number * ["avg", "stddev_pop"]
            ]
        values = f"(select id, unnest(x) as x from {rows})" if "x" in table.column_names else rows
        theirs = peers.timed(lambda: duckdb.execute(f"select {', '.join(parts)} from {values}").fetchall())
        yield Result(case, peers.timed(partial(dtype, "stats", source)), {"DuckDB": theirs}, 1.5)
    if bench.wants(case := f"--where on a sorted column, {name}"):
        condition = f"id between {len(table) // 2} and {len(table) // 2 + 99}"
        query = f"copy (from {rows} where {condition}) to '{os.devnull}' (format json, use_tmp_file false)"
        ours = peers.timed(partial(dtype, "cat", source, "--where", condition))
        yield Result(case, ours, {"DuckDB": peers.timed(lambda: duckdb.sql(query))}, 1)
