"""Other shapes, sizes and ways of reading, with a run-time schema, beside the fastest peer."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import dataset_peers as peers
import workloads
from harness import Bench, Result
from workloads import elements, lists, random, tensors, with_id

PROGRAM = "datasets"
BYTES = workloads.BYTES // 2
Field = dict[str, Any]


def nullable() -> pa.Table:
    nulls = random().random(BYTES // 2048) < 0.2
    lengths = np.where(nulls, 0, 512)
    return with_id(lists(elements(lengths.sum(), np.float32), lengths, nulls))


def two_wildcards() -> pa.Table:
    heights, widths = random().integers(8, 120, (2, BYTES // (64 * 64 * 4)))
    lines = lists(elements((heights * widths).sum(), np.float32), np.repeat(widths, heights))
    return with_id(lists(lines, heights))


def boxes() -> pa.Table:
    lengths = random().integers(0, 20, BYTES // 240)
    count = lengths.sum()
    fields = {
        "at": workloads.fixed(elements(4 * count, np.float32), 4),
        "score": pa.array(elements(count, np.float32)),
    }
    fields["kind"] = pa.array(random().integers(0, 80, count, np.int32))
    return with_id(lists(pa.StructArray.from_arrays(fields.values(), fields.keys()), lengths))


def sentences() -> pa.Table:
    lengths = random().integers(2, 60, BYTES // 240)
    return with_id(pc.binary_join(lists(workloads.words(lengths.sum(), "w", 30_000, 1), lengths), " "))


def wide() -> pa.Table:
    rows = BYTES // 2000
    values = elements(500 * rows, np.float32).reshape(500, rows)
    return pa.table({f"c{index}": column for index, column in enumerate(values)})


def tensor(dtype: str, *shape: int | None, **more: Any) -> list[Field]:
    return [{"name": "id", "dtype": "int64"}, {"name": "x", "dtype": dtype, "shape": shape, **more}]


BOX = [
    {"name": "at", "dtype": "float32", "shape": [4]},
    {"name": "score", "dtype": "float32"},
    {"name": "kind", "dtype": "int32"},
]
SHAPES: dict[str, tuple[Callable[[], pa.Table], list[Field]]] = {
    "int8[1024]": (partial(tensors, np.int8, 1024, size=BYTES), tensor("int8", 1024)),
    "float16[1024]": (partial(tensors, np.float16, 1024, size=BYTES), tensor("float16", 1024)),
    "float64[80]": (partial(tensors, np.float64, 80, size=BYTES), tensor("float64", 80)),
    "nullable tensors": (nullable, tensor("float32", 512, nullable=True)),
    "two wildcards": (two_wildcards, tensor("float32", None, None)),
    "rank 4": (partial(tensors, np.int16, 4, 16, 16, 8, size=BYTES), tensor("int16", 4, 16, 16, 8)),
    "lists of structs": (
        boxes,
        [{"name": "id", "dtype": "int64"}, {"name": "x", "lists": [None], "fields": BOX}],
    ),
    "strings": (sentences, tensor("str")),
    "500 columns": (wide, [{"name": f"c{index}", "dtype": "float32"} for index in range(500)]),
    "rows of 16 bytes": (partial(tensors, np.float32, 2, size=BYTES // 2), tensor("float32", 2)),
    "rows of 50 MB": (partial(tensors, np.float32, 2500, 5000), tensor("float32", 2500, 5000)),
}


class Data:
    """One table in each tool's files."""

    def __init__(self, bench: Bench, table: pa.Table, fields: list[Field]) -> None:
        self.bench, self.table = bench, table
        self.ours, self.plain, self.lance, self.schema = (
            bench.scratch / name for name in ("o", "p", "l", "s.json")
        )
        self.schema.write_text(json.dumps({"name": "Row", "fields": fields}))
        self.expected, self.width = peers.summed([table], len(table)), peers.narrowest(table)
        peers.write_plain(table, self.plain)

    def write(self, case: str, *flags: str) -> Result:
        times = {
            "pyarrow": peers.timed(
                partial(peers.write_plain, self.table, self.plain, "zstd" if "zstd" in flags else "none"),
                partial(peers.remove, self.plain),
            )
        }
        if "zstd" not in flags:
            times["Lance"] = peers.timed(
                partial(peers.write_lance, self.table, self.lance), partial(peers.remove, self.lance)
            )
        return Result(
            case,
            self.bench.rust("dynamic", "write", self.plain, self.ours, self.schema, *flags)["dtype"],
            times,
            1,
        )

    def readers(self) -> dict[str, Callable[[], Iterator[Any]]]:
        return {
            "pyarrow": partial(peers.row_groups, self.plain),
            "Lance": partial(peers.lance_batches, self.lance, self.table),
        }

    def epoch(self, case: str, size: int, tools: tuple[str, ...] = ("pyarrow", "Lance")) -> Result:
        figures = self.bench.rust("dynamic", "epoch", self.ours, size)
        peers.check("dtype", figures["sum"], self.expected, self.width)
        jobs = {
            tool: partial(lambda read: peers.summed(read(), size), self.readers()[tool]) for tool in tools
        }
        return Result(
            case,
            figures["dtype"],
            {tool: peers.checked(tool, job, self.expected, self.width) for tool, job in jobs.items()},
            1,
        )

    def each_batch(self, case: str, job: list[object], work: Callable[[Any], object]) -> Result:
        def run(read: Callable[[], Iterator[Any]]) -> None:
            for table in read():
                work(table["x"].combine_chunks() if isinstance(table, pa.Table) else table["x"])

        times = {tool: peers.timed(partial(run, read)) for tool, read in self.readers().items()}
        return Result(case, self.bench.rust("dynamic", job[0], self.ours, *job[1:])["dtype"], times, 1)


def pad(column: pa.Array) -> None:
    offsets, values = np.asarray(column.offsets), np.asarray(column.values)
    for start in range(0, len(column), 64):
        cuts = offsets[start : start + 65]
        lengths = np.diff(cuts)
        padded = np.zeros((len(lengths), lengths.max()), values.dtype)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = values[cuts[0] : cuts[-1]]
        peers.total(padded)


def cast(column: pa.Array) -> None:
    offsets, values = np.asarray(column.offsets), np.asarray(column.values)
    for start in range(0, len(column), 64):
        peers.total(values[offsets[start] : offsets[min(start + 64, len(column))]].astype(np.int64))


def matrix(column: pa.Array) -> Any:
    return np.asarray(column.flatten()).reshape(len(column), -1)


def windows(column: pa.Array) -> None:
    """It leaves out the windows that span two row groups, which we read too."""
    clips = np.lib.stride_tricks.sliding_window_view(matrix(column), 8, axis=0).transpose(0, 2, 1)
    for start in range(0, len(clips), 32):
        peers.total(np.ascontiguousarray(clips[start : start + 32]))


def ways_of_reading(bench: Bench) -> Iterator[Result]:
    data = Data(bench, tensors(np.float32, 256, size=BYTES), tensor("float32", 256))
    yield data.write("ways: write float32[256] by rows", "rows")
    yield data.epoch("ways: batches of 1", 1)
    yield data.epoch("ways: batches of 4,096", 4096)
    yield data.each_batch("ways: rows", ["rows"], lambda column: [row.copy() for row in matrix(column)])
    yield data.each_batch("ways: windows of 8", ["windows", 8], windows)

    indices = random().integers(0, len(data.table), 1000)
    np.save(listed := bench.scratch / "indices.npy", indices)
    taken = {"Lance": peers.timed(partial(peers.open_lance(data.lance).take, indices))}
    yield Result("ways: take 1,000 rows", bench.rust("dynamic", "take", data.ours, listed)["dtype"], taken, 1)

    for case, period, kept in (("every other row", 2, 1), ("a twentieth, in runs", 20_000, 1000)):

        def with_pyarrow(period: int = period, kept: int = kept) -> int:
            tables = peers.row_groups(data.plain)
            return peers.summed(
                (table.filter(np.asarray(table["id"]) % period < kept) for table in tables), 64
            )

        def with_lance(period: int = period, kept: int = kept) -> int:
            return peers.summed(
                peers.open_lance(data.lance).to_batches(filter=f"id % {period} < {kept}", batch_size=8192), 64
            )

        figures = bench.rust("dynamic", "filter", data.ours, period, kept)
        jobs = {"pyarrow": with_pyarrow, "Lance": with_lance}
        yield Result(
            f"ways: filter {case}",
            figures["dtype"],
            {tool: peers.checked(tool, job, int(figures["sum"]), 4) for tool, job in jobs.items()},
            1,
        )

    def cold() -> float:
        peers.evict(data.ours)
        return bench.rust("dynamic", "once", data.ours, 64)["dtype"]

    times = {
        tool: peers.timed(
            partial(lambda read: peers.summed(read(), 64), read), partial(peers.evict, data.plain, data.lance)
        )
        for tool, read in data.readers().items()
    }
    yield Result("ways: a cold cache", min(cold() for _ in range(5)), times, 1)


def token_cases(bench: Bench) -> Iterator[Result]:
    data = Data(bench, workloads.tokens(150_000).slice(0, BYTES // 1056), tensor("int32", None))
    yield data.write("vocabulary of 150,000: write")
    yield data.epoch("vocabulary of 150,000: read", 64)
    yield data.each_batch("vocabulary of 150,000: padded", ["padded"], pad)
    yield data.each_batch("vocabulary of 150,000: cast to int64", ["cast"], cast)


def zstd_cases(bench: Bench) -> Iterator[Result]:
    table = with_id(workloads.fixed(elements(BYTES // 1024 * 256, np.float32).round(1), 256))
    data = Data(bench, table, tensor("float32", 256))
    yield data.write("zstd: write", "zstd")
    yield data.epoch("zstd: read", 64, ("pyarrow",))


def small_files(bench: Bench) -> Iterator[Result]:
    table, folder = tensors(np.float32, 64, size=5000 * 40 * 256), bench.scratch / "small"
    folder.mkdir()
    for index in range(5000):
        pq.write_table(table.slice(40 * index, 40), folder / f"part-{index:05}.parquet")
    import polars  # Slow to import.

    expected, figures = peers.summed([table], 64), bench.rust("dynamic", "epoch", folder, 64)
    peers.check("dtype", figures["sum"], expected, 4)
    jobs: dict[str, Callable[[], Any]] = {
        "pyarrow": partial(peers.row_groups, folder),
        "Polars": lambda: [polars.read_parquet(folder).to_arrow()],
    }
    times = {
        tool: peers.checked(tool, partial(lambda job: peers.summed(job(), 64), job), expected, 4)
        for tool, job in jobs.items()
    }
    yield Result("5,000 small files", figures["dtype"], times, 1)


def run(bench: Bench) -> Iterator[Result]:
    for name, (make, fields) in SHAPES.items():
        if bench.wants(name):
            data = Data(bench, make(), fields)
            yield data.write(f"{name}: write")
            yield data.epoch(f"{name}: read", 1 if "50 MB" in name else 64)
    groups = {
        "ways": ways_of_reading,
        "vocabulary": token_cases,
        "zstd": zstd_cases,
        "5,000 small files": small_files,
    }
    for name, cases in groups.items():
        if bench.wants(name):
            yield from cases(bench)
