"""Writing from Python: whole columns, and a generator of rows. Nothing is synced to the disk."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np

import dataset_peers as peers
import dtype as dt
import workloads
from harness import Bench, Result

from . import main

datasets.disable_progress_bars()


def seconds(write: Callable[[Path], object], path: Path) -> float:
    return peers.timed(partial(write, path), partial(peers.remove, path))


def cases(bench: Bench, name: str) -> Iterator[Result]:
    table, path = workloads.TENSORS[name](), bench.scratch / "written"
    ids, x = table["id"].to_numpy(), table["x"].chunk(0)
    values = x.flatten().to_numpy()
    column: Any
    if name == "embeddings":
        column = values.reshape(len(x), -1)
        feature = datasets.List(datasets.Value("float32"), column.shape[1])
    else:
        offsets = x.offsets.to_numpy().astype(np.int64)
        column = dt.Ragged(values, offsets, np.diff(offsets)[:, None])
        feature = datasets.List(datasets.Value("int32"))

    if bench.wants(case := f"write {name} as columns"):
        ours = seconds(lambda path: dt.write(path, {"id": ids, "x": column}, durable=False), path)
        writers = {"pyarrow": peers.write_plain, "Lance": peers.write_lance}
        yield Result(
            case, ours, {peer: seconds(partial(write, table), path) for peer, write in writers.items()}, 2
        )

    if bench.wants(case := f"write {name} as rows"):
        arrays, features = list(column), datasets.Features(id=datasets.Value("int64"), x=feature)

        def rows() -> Iterator[dict[str, Any]]:
            return ({"id": id, "x": array} for id, array in enumerate(arrays))

        def from_generator(path: Path) -> None:
            datasets.Dataset.from_generator(rows, features, str(path), fingerprint=name)

        ours = seconds(lambda path: dt.write(path, rows(), durable=False), path)
        yield Result(case, ours, {"Hugging Face": seconds(from_generator, path)}, 5)


def run(bench: Bench) -> Iterator[Result]:
    for name in ("embeddings", "tokens"):
        yield from cases(bench, name)


main(run)
