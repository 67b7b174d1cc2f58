"""Jobs that time the Python package. `suites/python.py` runs each as a process of its own."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from harness import Bench, Bound, Result
from programs import Program

Batch = dict[str, Any]
Epoch = Callable[[], Iterable[Batch]]

# The words that cases start with, for `Bench.may_want`.
GROUPS = (
    "embeddings",
    "tokens",
    "write",
    "photos",
    "packs",
    "action chunks",
    "100 million",
    "3.8 GB",
    "5 GB",
    "100 TB",
)
CUT_OFF = 2.0  # Seconds. A longer epoch is stopped, and its time scaled up.


def main(job: Callable[[Bench], Iterator[Result | Bound]]) -> None:
    warnings.simplefilter("ignore")
    folder, program, only = sys.argv[1:]
    for result in job(Bench(Path(folder), Program(Path(program)), only)):
        print("\n" + json.dumps(asdict(result)), flush=True)


def epoch_seconds(
    epoch: Epoch, rows: int, consume: Callable[[Batch], tuple[int, int]], expected: int | None = None
) -> float:
    """The best of up to nine epochs. `consume` gives a batch's rows and a sum, whose total must be `expected`."""
    times: list[float] = []
    deadline = time.perf_counter() + CUT_OFF
    while len(times) < 2 or len(times) < 9 and time.perf_counter() < deadline:
        start, seen, total = time.perf_counter(), 0, 0
        for batch in epoch():
            count, part = consume(batch)
            seen, total = seen + count, total + part
            if time.perf_counter() - start > CUT_OFF:
                break
        else:
            if expected is not None and (seen != rows or (total - expected) % 2**32):
                raise RuntimeError(f"an epoch gave {seen} of {rows} rows, or the wrong sum")
        times.append((time.perf_counter() - start) * rows / seen)
    return min(times)
