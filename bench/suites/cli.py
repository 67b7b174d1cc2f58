"""The `dtype` command as a whole process, beside tools that are already loaded."""

import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

import duckdb
import polars
import pyarrow.json
import pyarrow.parquet as pq

import dataset_peers as peers
import workloads
from harness import Bench, Result
from programs import build

PROGRAM = "datasets"
LARGE = "a million rows"  # The whole table, in one row group. The others are a quarter, in eight.


def run(bench: Bench) -> Iterator[Result]:
    command = build("bench", "dtype", release=True).path
    default, ours, lines, schema, copy = (
        bench.scratch / name for name in ("d.parquet", "o", "l.jsonl", "s.json", "c")
    )

    def dtype(*args: object, out: object = os.devnull) -> None:
        with open(str(out), "wb") as file:
            subprocess.run([command, *map(str, args)], stdout=file, check=True)

    def synced(write: Callable[[], object]) -> float:
        def job() -> None:
            write()
            with copy.open() as file:
                os.fsync(file.fileno())

        return peers.timed(job, partial(peers.remove, copy))

    tables = {"embeddings": workloads.TENSORS["embeddings"], "table": workloads.table, LARGE: workloads.table}
    for name, make in tables.items():
        if not bench.may_want(name, tables):
            continue
        table = make()
        if name == LARGE:
            pq.write_table(table, default, write_page_checksum=True)
        else:
            pq.write_table(table[: len(table) // 4], default, len(table) // 32, write_page_checksum=True)
        peers.remove(ours)
        dtype("convert", default, ours)
        dtype("cat", ours, out=lines)
        dtype("schema", ours, "--json", out=schema)
        ours_converting = partial(peers.timed, setup=partial(peers.remove, copy))

        if bench.wants(case := f"cat, {name}"):
            times = {
                "Polars": peers.timed(lambda: polars.scan_parquet(default).sink_ndjson(os.devnull)),
                "DuckDB": peers.timed(
                    lambda: duckdb.sql(
                        f"copy (from '{default}') to '{os.devnull}' (format json, use_tmp_file false)"
                    )
                ),
            }
            yield Result(case, peers.timed(partial(dtype, "cat", default)), times, 1)
        if bench.wants(case := f"check, {name}"):
            verified = peers.timed(partial(pq.read_table, default, page_checksum_verification=True))
            yield Result(case, peers.timed(partial(dtype, "check", default)), {"pyarrow": verified}, 1)
        if bench.wants(case := f"convert Parquet, {name}"):
            times = {
                "pyarrow": synced(lambda: peers.write_plain(pq.read_table(default), copy)),
                "Polars": synced(
                    lambda: polars.scan_parquet(default).sink_parquet(copy, compression="uncompressed")
                ),
            }
            yield Result(case, ours_converting(partial(dtype, "convert", default, copy)), times, 1)
        if bench.wants(case := f"convert JSON Lines, {name}"):
            # Neither peer parses into lists of fixed size.
            fields = [
                field.with_type(pyarrow.list_(field.type.value_type)) if field.name == "x" else field
                for field in table.schema
            ]
            options = pyarrow.json.ParseOptions(explicit_schema=pyarrow.schema(fields))
            types = {
                key: polars.List(kind.inner) if isinstance(kind, polars.Array) else kind
                for key, kind in polars.read_parquet_schema(default).items()
            }
            times = {
                "pyarrow": synced(
                    partial(
                        lambda options: peers.write_plain(
                            pyarrow.json.read_json(lines, parse_options=options), copy
                        ),
                        options,
                    )
                ),
                "Polars": synced(
                    partial(
                        lambda types: polars.scan_ndjson(lines, schema=types).sink_parquet(
                            copy, compression="uncompressed"
                        ),
                        types,
                    )
                ),
            }
            yield Result(
                case, ours_converting(partial(dtype, "convert", lines, copy, "--schema", schema)), times, 1
            )
