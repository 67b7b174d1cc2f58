"""Whether 32 threads do 16 times the work of 2, where the work only waits and so needs no cores."""

from collections.abc import Iterator

from harness import Bench, Result

# What waits, the elements of a row, and the rows of a batch.
CASES = {
    "a map that sleeps": ("map", 256, 64),
    "a map that sleeps, batches of 16 MiB": ("map", 65_536, 64),
    "a store that waits": ("store", 256, 64),
    "a store that waits, rows of 256 kB": ("store", 65_536, 4),
}


def run(bench: Bench) -> Iterator[Result]:
    for name, job in CASES.items():
        for order in ("in order", "shuffled"):
            if bench.wants(case := f"{name}, {order}"):
                figures = bench.rust(*job, order)
                yield Result(case, figures["32"], {"2 threads": 16 * figures["2"]}, 14)
