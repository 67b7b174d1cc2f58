"""A shuffled epoch with a run-time schema, beside Arrow's `take` on a mapped file."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

import dataset_peers as peers
import workloads
from harness import Bench, Result
from memory_cap import capped
from suites import untuned
from workloads import BYTES, elements, lists, random, tensors, with_id

PROGRAM = "datasets"
CAP = 500_000_000
MOST_SECONDS = 10  # A peer that needs longer is stopped, and its time is scaled to all rows.


def ragged(dtype: str, least: int, most: int) -> pa.Table:
    lengths = random().integers(least, most, 2 * BYTES // ((least + most) * np.dtype(dtype).itemsize))
    return with_id(lists(elements(lengths.sum(), dtype), lengths))


FIXED = {
    "16 bytes": 2,
    "64 bytes": 14,
    "400 bytes": 100,
    "3 kB": 768,
    "20 kB": 5_000,
    "72 kB": 18_000,
    "1 MB": 250_000,
}
SHAPES: dict[str, Callable[[], pa.Table]] = {
    **{
        f"rows of {name}": partial(tensors, np.float32, size, size=min(BYTES, size * BYTES // 8))
        for name, size in FIXED.items()
    },
    "rows of 50 MB": partial(tensors, np.float32, 12_500_000),
    "ragged, 100 bytes": partial(ragged, "int16", 1, 100),
    "ragged, 2 kB": partial(ragged, "float32", 1, 1_000),
    "ragged, 40 kB": partial(ragged, "float32", 1, 20_000),
    **{name: untuned.SHAPES[name][0] for name in ("nullable tensors", "lists of structs", "strings")},
}


class Data:
    """One table in our files and in Arrow's."""

    def __init__(self, bench: Bench, table: pa.Table) -> None:
        self.bench, self.ours, self.ipc = bench, bench.scratch / "ours", bench.scratch / "ipc"
        self.rows, self.size = len(table), 1 if len(table) < 64 else 64
        self.expected, self.width = peers.summed([table], len(table)), peers.narrowest(table)
        peers.write_ipc(table, self.ipc)
        peers.remove(self.ours)
        bench.rust("convert", self.ipc, self.ours)

    def epoch(self, job: str) -> float:
        figures = self.bench.rust("dynamic", job, self.ours, self.size, "shuffle")
        peers.check("dtype", figures["sum"], self.expected, self.width)
        return figures["dtype"]

    def warm(self, case: str, job: str = "epoch") -> Result:
        take = peers.checked(
            "take", lambda: peers.summed(peers.taken(self.ipc), self.size), self.expected, self.width
        )
        return Result(
            case, min(self.epoch(job) for _ in range(1 if job == "epoch" else 5)), {"Arrow take": take}, 1.2
        )

    def cold(self, case: str) -> Result:
        def ours() -> float:
            peers.evict(self.ours)
            return self.epoch("once")

        def take(is_random_access: bool) -> float:
            peers.evict(self.ipc)
            start, done = time.perf_counter(), 0
            for batch in peers.taken(self.ipc, is_random_access):
                peers.summed([batch], self.size)
                done += len(batch)
                if time.perf_counter() - start > MOST_SECONDS:
                    break
            return (time.perf_counter() - start) * self.rows / done

        def read() -> None:
            with self.ipc.open("rb", buffering=0) as file:
                while file.readinto(room):
                    pass

        room = bytearray(1 << 20)
        times = {
            "Arrow take": min(take(False), take(True)),
            "only reading the file": peers.timed(read, partial(peers.evict, self.ipc)),
        }
        return Result(case, min(ours() for _ in range(3)), times, 4, "Arrow take")


def run(bench: Bench) -> Iterator[Result]:
    for name, make in SHAPES.items():
        if bench.wants(case := f"{name}, warm cache"):
            yield Data(bench, make()).warm(case)
    for name in ("400 bytes", "72 kB"):
        first, cold, large, over = (
            f"rows of {name}, {way}"
            for way in ("a process's first epoch", "cold cache", "2 GB", "2 GB in 500 MB of memory")
        )
        if bench.wants(first) or bench.wants(cold):
            data = Data(bench, tensors(np.float32, FIXED[name]))
            yield data.warm(first, "once")
            yield data.cold(cold)
        if bench.wants(large) or bench.wants(over):
            data = Data(bench, workloads.tensors(np.float32, FIXED[name], size=4 * CAP))
            yield data.warm(large)
            with capped(CAP):
                result = data.cold(over)
            yield result
