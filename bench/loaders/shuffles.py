"""A shuffle's time, memory and mixing on data that is far larger than its window. It needs 6 GB of disk."""

import itertools
import multiprocessing
import re
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import dtype as dt
import workloads
from harness import Bench, Bound, size

from . import GROUPS, main

MOST_MEMORY = (256 << 20) + 128e6  # The window, and what reading in order may take.


def counter(file: str, name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self", file).read_text())[0])


def measured(job: Callable[[], dict[str, float]]) -> dict[str, float]:
    """Runs `job` in a child process, and adds its seconds and how far its memory grew."""
    ours, theirs = multiprocessing.Pipe()

    def child() -> None:
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        start, before = time.perf_counter(), counter("status", "VmRSS")
        found = job()
        theirs.send(
            found
            | {"seconds": time.perf_counter() - start, "memory": 1024 * (counter("status", "VmHWM") - before)}
        )

    (process := multiprocessing.get_context("fork").Process(target=child)).start()
    theirs.close()
    found: dict[str, float] = ours.recv()
    process.join()
    return found


def classes(batches: Any, name: str = "label") -> dict[str, float]:
    return {"classes": float(np.mean([len(np.unique(batch[name])) for batch in batches]))}


def embeddings(rows: int, step: int) -> Iterator[pa.Table]:
    """Sorted into 1,000 classes."""
    x = workloads.tensors(np.float32, 384, size=step * 384 * 4)["x"]
    for start in range(0, rows, step):
        yield pa.table({"label": np.arange(start, start + step) * 1000 // rows, "x": x})


def small_rows(folder: Path) -> Iterator[Bound]:
    dt.write(folder, {"id": np.arange(100_000_000)})
    half = measured(
        lambda: {"batches": sum(1 for _ in dt.open(folder).split("id", 0.5)[0].shuffle(7).batches(4096))}
    )
    yield size("shuffle of 100 million rows of 8 bytes, half filtered out", half["memory"], MOST_MEMORY)


def large_pages(folder: Path) -> Iterator[Bound]:
    folder.mkdir()
    duckdb.from_arrow(pa.concat_tables(embeddings(2_500_000, 50_000))).write_parquet(
        str(folder / "a.parquet")
    )
    in_order = min(
        (measured(lambda: classes(dt.open(folder).batches(256))) for _ in range(2)),
        key=lambda run: run["seconds"],
    )
    shuffled = measured(lambda: classes(dt.open(folder).shuffle(7).batches(256)))
    yield Bound(
        "shuffle of 3.8 GB from DuckDB: over the time in order",
        shuffled["seconds"] / in_order["seconds"],
        3,
        "×",
    )
    yield size("shuffle of 3.8 GB from DuckDB: memory", shuffled["memory"], in_order["memory"] + MOST_MEMORY)


def sorted_classes(folder: Path) -> Iterator[Bound]:
    folder.mkdir()
    table = pa.concat_tables(embeddings(3_250_000, 50_000))
    for file in range(5):
        pq.write_table(table.slice(file * 650_000, 650_000), folder / f"{file}.parquet")
    in_order = min(
        (measured(lambda: classes(dt.open(folder).batches(256))) for _ in range(2)),
        key=lambda run: run["seconds"],
    )
    shuffled = measured(lambda: classes(dt.open(folder).shuffle(7).batches(256)))
    case = "shuffle of 5 GB from pyarrow, sorted into 1,000 classes"
    yield Bound(f"{case}: repeated classes in a batch of 256", 256 - shuffled["classes"], 256 - 150, "rows")
    yield Bound(f"{case}: over the time in order", shuffled["seconds"] / in_order["seconds"], 3, "×")
    yield size(f"{case}: memory", shuffled["memory"], MOST_MEMORY)


def hundred_terabytes(folder: Path) -> Iterator[Bound]:
    """100,000 links to one file of 1 GB, each in a partition folder that gives its number."""
    folder.mkdir()
    table = pa.concat_tables(embeddings(650_000, 50_000))
    pq.write_table(
        table,
        folder / "file",
        81_250,
        use_dictionary=False,
        compression="none",
        write_page_index=True,
        data_page_size=128 << 10,
        write_batch_size=384 * 16,
    )
    for file in range(100_000):
        (folder / f"data/file={file}").mkdir(parents=True)
        (folder / f"data/file={file}/a.parquet").symlink_to(folder / "file")

    def rank() -> dict[str, float]:
        start = time.perf_counter()
        data = dt.open(folder / "data")
        opened = time.perf_counter()
        batches = iter(data.shuffle(7).shard(517, 1024).batches(256))
        before = counter("io", "rchar")
        next(batches)
        found = {"open": opened - start, "plan": time.perf_counter() - opened}
        found |= classes(itertools.islice(batches, 10_000), "file")
        return found | {"fetched": (counter("io", "rchar") - before) / (10_000 * 256 * 385 * 4)}

    found, case = measured(rank), "100 TB in 100,000 files, one of 1,024 ranks"
    yield Bound(f"{case}: open", found["open"], 10, "s")
    yield Bound(f"{case}: plan and first batch", found["plan"], 10, "s")
    yield size(f"{case}: memory", found["memory"], 1e9)
    yield Bound(f"{case}: repeated files in a batch of 256", 256 - found["classes"], 256 - 150, "rows")
    yield Bound(f"{case}: bytes fetched over bytes used", found["fetched"], 3, "×")


def run(bench: Bench) -> Iterator[Bound]:
    jobs = {
        "100 million": small_rows,
        "3.8 GB": large_pages,
        "5 GB": sorted_classes,
        "100 TB": hundred_terabytes,
    }
    for name, job in jobs.items():
        if bench.may_want(name, GROUPS):
            yield from job(bench.scratch / "data")
            shutil.rmtree(bench.scratch / "data")


main(run)
