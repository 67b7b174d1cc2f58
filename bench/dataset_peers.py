"""The Python tools at their best on a table: writing it, and summing it in batches."""

import mmap
import os
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0))
GROUP_BYTES = 8 << 20
LONG_ENOUGH = 2.0  # Seconds. A slow peer gets fewer than five rounds.


def timed(job: Callable[[], object], setup: Callable[[], object] = lambda: None) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < LONG_ENOUGH:
        setup()
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))


def total(values: NDArray[Any]) -> int:
    """The sum of the elements' bits, wrapped at their width, as the Rust side takes it."""
    bits = values.reshape(-1).view(f"u{values.itemsize}")
    return int(np.add.reduce(bits, dtype=bits.dtype))


def leaves(array: pa.Array) -> Iterator[tuple[NDArray[Any], Callable[[Any], Any]]]:
    """Each flat buffer below `array`, with a function from row numbers to positions in it."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        yield from leaves(array.storage)
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from leaves(array.field(field.name))
    elif pa.types.is_fixed_size_list(kind):
        for values, inner in leaves(array.values):
            yield values, lambda rows, inner=inner: inner((rows + array.offset) * kind.list_size)  # type: ignore[misc]
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        offsets = np.asarray(array.offsets)
        for values, inner in leaves(array.values):
            yield values, lambda rows, inner=inner: inner(offsets[rows])  # type: ignore[misc]
    elif pa.types.is_string(kind):
        _, starts, text = array.buffers()
        offsets = np.frombuffer(starts, np.int32)[array.offset :]
        yield np.frombuffer(text, np.uint8), lambda rows: offsets[rows]
    else:
        yield np.frombuffer(array.buffers()[1], f"u{kind.byte_width}")[array.offset :], lambda rows: rows


def summed(tables: Iterable[pa.Table | pa.RecordBatch], size: int) -> int:
    """Sums `size` rows at a time straight from the buffers, which spares the peer making batches."""
    result = 0
    for table in tables:
        for column in table.columns[1:] if table.num_columns == 2 else table.columns:
            for chunk in getattr(column, "chunks", [column]):
                rows = np.append(np.arange(0, len(chunk), size), len(chunk))
                for values, positions in leaves(chunk):
                    cuts = positions(rows).tolist()
                    result += sum(
                        total(values[start:end]) for start, end in zip(cuts, cuts[1:], strict=False)
                    )
    return result


def ahead(jobs: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    """Runs `jobs` a thread each, a few ahead, and yields their results in order."""
    with ThreadPoolExecutor(CORES) as pool:
        running: deque[Any] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > CORES:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def taken(path: Path, is_random_access: bool = False) -> Iterator[pa.RecordBatch]:
    """A shuffled epoch of a mapped IPC file, by Arrow's `take` on all cores.

    A job is up to 2 MB, since handing one over costs more than a batch. `is_random_access` turns read-ahead off.
    """
    with path.open("rb") as file:
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    memory.madvise(mmap.MADV_RANDOM if is_random_access else mmap.MADV_NORMAL)
    rows = pa.ipc.open_file(pa.py_buffer(memory)).get_batch(0)
    order, fit = np.random.default_rng(7).permutation(len(rows)), (2 << 20) * len(rows) // len(memory)
    step = max(64, fit // 64 * 64) if fit > 1 else 1
    return ahead(partial(rows.take, order[start : start + step]) for start in range(0, len(order), step))


def evict(*paths: Path) -> None:
    """Drops files from the page cache."""
    for file in (file for path in paths for file in [path, *path.rglob("*")] if file.is_file()):
        with file.open() as opened:
            os.fsync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def write_plain(table: pa.Table, path: Path, compression: str = "none", sync: bool = False) -> None:
    rows = max(GROUP_BYTES * len(table) // table.nbytes, 1)
    level = 1 if compression == "zstd" else None
    pq.write_table(
        table,
        path,
        rows,
        use_dictionary=False,
        write_statistics=False,
        compression=compression,
        compression_level=level,
    )
    if sync:
        with path.open() as file:
            os.fsync(file.fileno())


def row_groups(path: Path) -> Iterator[pa.Table]:
    """A row group a thread."""

    def read(
        file: Path, metadata: pq.FileMetaData | None, groups: list[int] | None
    ) -> Callable[[], pa.Table]:
        def job() -> pa.Table:
            opened = pq.ParquetFile(file, metadata=metadata, memory_map=True, pre_buffer=False)
            if groups is None:
                return opened.read(use_threads=False)
            return opened.read_row_groups(groups, use_threads=opened.num_row_groups < CORES)

        return job

    if path.is_dir():
        return ahead(read(file, None, None) for file in sorted(path.iterdir()))
    metadata = pq.read_metadata(path)
    return ahead(read(path, metadata, [group]) for group in range(metadata.num_row_groups))


def write_lance(table: pa.Table, path: Path) -> None:
    import lance  # Slow to import, and most suites do not need it.

    lance.write_dataset(table, path)


def open_lance(path: Path) -> Any:
    import lance

    return lance.dataset(path)


def lance_batches(path: Path, table: pa.Table) -> Iterator[pa.RecordBatch]:
    rows = max(GROUP_BYTES * len(table) // table.nbytes, 1)
    yield from open_lance(path).to_batches(batch_size=rows)


def write_vortex(table: pa.Table, path: Path) -> None:
    import vortex

    vortex.io.write(table, str(path))


def vortex_batches(path: Path) -> Iterator[pa.RecordBatch]:
    import vortex

    yield from vortex.open(str(path), memory_map=True).to_arrow()


def write_ipc(table: pa.Table, path: Path) -> None:
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)


def mapped(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def shuffled_indices(rows: int, size: int) -> list[NDArray[Any]]:
    return np.split(np.random.default_rng(7).permutation(rows), range(size, rows, size))


def checked(name: str, job: Callable[[], int], expected: int, width: int) -> float:
    """The time of `job`, whose sum must agree with `expected` in its low `width` bytes."""

    def run() -> None:
        check(name, job(), expected, width)

    return timed(run)


def check(name: str, found: float, expected: int, width: int) -> None:
    if (int(found) - expected) % 256 ** min(width, 4):
        raise RuntimeError(f"{name} has the wrong sum")


def narrowest(table: pa.Table) -> int:
    columns = table.columns[1:] if table.num_columns == 2 else table.columns
    return int(min(values.itemsize for column in columns for values, _ in leaves(column.chunk(0))))
