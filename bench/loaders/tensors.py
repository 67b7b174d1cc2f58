"""An epoch of embeddings or of padded tokens. The data is open, and the consumer sums every batch."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import dtype as dt
import workloads
from dataset_peers import total
from harness import Bench, Bound, Result

from . import GROUPS, Batch, Epoch, epoch_seconds, main, stores

WORKLOADS = ("embeddings", "tokens")
MEMMAP_TARGETS = {"embeddings": 0.7, "tokens": 1.5}


def consume(batch: Batch) -> tuple[int, int]:
    x = batch["x"]
    x = np.asarray(x[0] if type(x) is tuple else x)
    return len(x), total(x)


def with_dtype(table: pa.Table, path: Path) -> stores.Opener:
    dt.write(path, table)
    data, pad = dt.open(path), None if pa.types.is_fixed_size_list(table["x"].type) else {"x": 0}

    def opened(size: int, shuffle: bool) -> Epoch:
        return (data.shuffle(7) if shuffle else data).batches(size, pad=pad).__iter__

    return opened


def cases(bench: Bench, name: str) -> Iterator[Result | Bound]:
    table = workloads.TENSORS[name]()
    expected = total(table["x"].chunk(0).flatten().to_numpy())

    @cache
    def opener(peer: str) -> Any:
        return (stores.ALL | {"dtype": with_dtype})[peer](table, bench.scratch / f"{name} {peer}")

    @cache
    def seconds(peer: str, size: int, shuffle: bool) -> float:
        return epoch_seconds(opener(peer)(size, shuffle), len(table), consume, expected)

    for shuffle, (peers, label, target) in product(
        (False, True),
        [
            (stores.COLUMNAR, "columnar formats", 3),
            (["litdata"], "litdata", 5),
            (stores.BY_ROW, "row by row", 15),
            (["np.memmap"], "by hand", MEMMAP_TARGETS[name]),
        ],
    ):
        if bench.wants(case := f"{name}, {'shuffled' if shuffle else 'in order'}: {label}"):
            time = partial(seconds, size=64, shuffle=shuffle)
            yield Result(case, time("dtype"), {peer: time(peer) for peer in peers}, target)
    if bench.wants(case := f"{name}, shuffled, batches of 1"):
        libraries = [*stores.COLUMNAR, "litdata", "Grain"]
        yield Result(case, seconds("dtype", 1, True), {peer: seconds(peer, 1, True) for peer in libraries}, 2)
    for shuffle in (False, True):
        if bench.wants(case := f"{name}, {'shuffled' if shuffle else 'in order'}: over Rust's time"):
            ours, flags = seconds("dtype", 64, shuffle), ["shuffle"] * shuffle
            job = ["epoch", 64] if name == "embeddings" else ["padded"]
            rust = bench.rust("dynamic", job[0], bench.scratch / f"{name} dtype", *job[1:], *flags)["dtype"]
            yield Bound(case, ours / rust, 1.15, "×")


def run(bench: Bench) -> Iterator[Result | Bound]:
    for name in WORKLOADS:
        if bench.may_want(name, GROUPS):
            yield from cases(bench, name)


main(run)
