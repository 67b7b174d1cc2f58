"""The six workloads, typed: an epoch opens the dataset, takes batches of 64 and sums every value."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import dataset_peers as peers
import workloads
from environments import interpreter
from harness import Bench, Bound, Result, size

BATCH = 64
MB = 1e6


def hugging_face() -> Any:
    import datasets  # After the harness has pointed its cache at a scratch folder.

    datasets.disable_progress_bars()
    return datasets


def petastorm(bench: Bench, name: str, source: Path, rows: int) -> tuple[float, Path]:
    folder = bench.scratch / "petastorm"
    peers.remove(folder)
    bench.rust(name, "copy", source, folder, "petastorm")
    script = Path(__file__).parent.parent / "petastorm_epoch.py"
    seconds, count = subprocess.check_output([interpreter("petastorm"), script, folder], text=True).split()[
        -2:
    ]
    if int(count) != rows:
        raise RuntimeError(f"Petastorm read {count} rows of {rows}")
    return float(seconds), folder


def tensor_cases(bench: Bench, name: str, table: pa.Table) -> Iterator[Result | Bound]:
    ours, plain, default, lance, ipc, hub = (bench.scratch / part for part in "opdlih")
    expected, width = peers.summed([table], len(table)), peers.narrowest(table)
    features = hugging_face().Features.from_arrow_schema(table.schema)
    if name in ("lidar", "pixels"):  # Its array types are much faster than nested lists.
        features["x"] = (
            hugging_face().Array2D((None, 3), "float32")
            if name == "lidar"
            else hugging_face().Array3D((32, 32, 3), "uint8")
        )
    in_memory = hugging_face().Dataset(table.cast(features.arrow_schema), fingerprint=name)
    writers: dict[str, tuple[Path, Callable[[], object]]] = {
        "pyarrow": (plain, partial(peers.write_plain, table, plain)),
        "Lance": (lance, partial(peers.write_lance, table, lance)),
        "Hugging Face": (hub, partial(in_memory.save_to_disk, hub)),
    }
    for path, write in writers.values():
        peers.remove(path)
        write()
    peers.remove(ours)
    bench.rust(name, "copy", plain, ours)

    def epoch(path: Path, *flags: str) -> float:
        figures = bench.rust(name, "epoch", path, BATCH, *flags)
        peers.check("dtype", figures["sum"], expected, width)
        return figures["dtype"]

    def reading(**jobs: Callable[[], Any]) -> dict[str, float]:
        named = {tool.replace("_", " "): job for tool, job in jobs.items()}
        return {
            tool: peers.checked(tool, partial(lambda job: peers.summed(job(), BATCH), job), expected, width)
            for tool, job in named.items()
        }

    def hub_batches(form: str, shuffle: bool = False) -> Any:
        dataset = hugging_face().load_from_disk(hub)
        return (dataset.shuffle(7, keep_in_memory=True) if shuffle else dataset).with_format(form).iter(BATCH)

    def hub_numpy() -> None:
        for batch in hub_batches("numpy"):
            for values in batch["x"] if batch["x"].dtype == object else [batch["x"]]:
                peers.total(np.asarray(values))

    if bench.wants(case := f"{name}, write"):
        seconds = bench.rust(name, "write", plain, ours)["dtype"]
        times = {
            tool: peers.timed(write, partial(peers.remove, path)) for tool, (path, write) in writers.items()
        }
        dump = {"Hugging Face": times.pop("Hugging Face")}
        yield Result(case, seconds, times, 3)
        yield Result(f"{case}, against an Arrow dump", seconds, dump, 1.3)
    if bench.wants(case := f"{name}, write and sync"):
        synced = peers.timed(
            partial(peers.write_plain, table, plain, sync=True), partial(peers.remove, plain)
        )
        yield Result(case, bench.rust(name, "write", plain, ours, "sync")["dtype"], {"pyarrow": synced}, 3)
    peers.write_ipc(table, ipc)
    if bench.wants(case := f"{name}, in order"):
        seconds = epoch(ours)
        times = reading(
            pyarrow=partial(peers.row_groups, plain), Lance=partial(peers.lance_batches, lance, table)
        )
        yield Result(case, seconds, {**times, "Hugging Face NumPy": peers.timed(hub_numpy)}, 4)
        peers.write_vortex(table, vortex := bench.scratch / f"{name}.vortex")
        yield Result(
            f"{case}, against Vortex", seconds, reading(Vortex=partial(peers.vortex_batches, vortex)), 2
        )
        yield Result(
            f"{case}, against Arrow batches", seconds, reading(Hugging_Face=partial(hub_batches, "arrow")), 2
        )
        yield Result(
            f"{case}, against no copy", seconds, reading(mapped_Arrow=lambda: [peers.mapped(ipc)]), 1
        )
    if bench.wants(case := f"{name}, against Petastorm"):
        seconds, folder = petastorm(bench, name, plain, len(table))
        yield Result(case, epoch(ours), {"Petastorm": seconds}, 10)
        yield Result(f"{case}, on its files", epoch(folder), {"Petastorm": seconds}, 3)
    if bench.wants(case := f"{name}, shuffled"):
        seconds, order = epoch(ours, "shuffle"), partial(peers.shuffled_indices, len(table), BATCH)
        yield Result(case, seconds, reading(Arrow_take=partial(peers.taken, ipc)), 1.2)
        times = reading(
            Lance=lambda: map(peers.open_lance(lance).take, order()),
            Hugging_Face=partial(hub_batches, "arrow", True),
        )
        yield Result(f"{case}, against stores", seconds, times, 4)
    if bench.wants(case := f"{name}, pyarrow's plain file"):
        yield Result(case, epoch(plain), reading(pyarrow=partial(peers.row_groups, plain)), 3)
    if bench.wants(case := f"{name}, pyarrow's default file"):
        pq.write_table(table, default)
        yield Result(case, epoch(default), reading(pyarrow=partial(peers.row_groups, default)), 3)
        yield size(
            f"{name}, file size against 1.1 of pyarrow's", peers.size_of(ours), 1.1 * peers.size_of(default)
        )
    if name in ("embeddings", "lidar") and bench.wants(
        case := f"{name}, `finite` and `range`: over the plain time"
    ):
        figures = bench.rust("dynamic", "constrained", ours)
        yield Bound(case, figures["constrained"] / figures["plain"], 1.1, "×")
    if bench.wants(case := f"{name}, memory"):
        yield size(f"{case} to read", bench.rust(name, "once", ours, BATCH)["memory"], 128 * MB)
        yield size(
            f"{case} to shuffle", bench.rust(name, "once", ours, BATCH, "shuffle")["memory"], 128 * MB + 2**28
        )
        yield size(
            f"{case} to write",
            bench.rust(name, "stream", ours, bench.scratch / "s", len(table))["memory"],
            128 * MB,
        )


def photo_cases(bench: Bench) -> Iterator[Result]:
    table, (ours, plain, hub) = workloads.photos(), (bench.scratch / part for part in ("photos", "p", "hub"))
    cv2.setNumThreads(1)
    peers.write_plain(table, plain)
    bench.rust("photo-files", "copy", plain, ours)
    seconds = bench.rust("photos", "epoch", ours, BATCH)["dtype"]

    def decode(files: pa.Array) -> Any:
        pixels = np.empty((len(files), 224, 224, 3), np.uint8)
        for index, file in enumerate(files):
            pixels[index] = cv2.imdecode(np.frombuffer(file.as_buffer(), np.uint8), cv2.IMREAD_COLOR_RGB)
        return pixels

    def opencv() -> None:
        files = pq.read_table(plain, memory_map=True)["x"]
        for pixels in peers.ahead(
            partial(decode, files[start : start + BATCH]) for start in range(0, len(files), BATCH)
        ):
            peers.total(pixels)

    def hub_epoch() -> None:
        for batch in hugging_face().load_from_disk(hub).with_format("numpy").iter(BATCH):
            peers.total(batch["x"])

    yield Result("photos, in order", seconds, {"pyarrow with OpenCV": peers.timed(opencv)}, 1.3)
    hugging_face().Dataset(table, fingerprint="photos").cast_column("x", hugging_face().Image()).save_to_disk(
        hub
    )
    times = {
        "Hugging Face": peers.timed(hub_epoch),
        "Petastorm": petastorm(bench, "photo-files", plain, len(table))[0],
    }
    yield Result("photos, in order, against stores", seconds, times, 4)
    yield Result(
        "photos, against Petastorm, on its files",
        bench.rust("photos", "epoch", bench.scratch / "petastorm", BATCH)["dtype"],
        {"Petastorm": times["Petastorm"]},
        3,
    )


def table_cases(bench: Bench) -> Iterator[Result | Bound]:
    ours, default, theirs = (bench.scratch / part for part in ("table", "default", "theirs"))
    pq.write_table(workloads.table(), default)
    for case, job, rest in (("write", "write", None), ("batches", "epoch", [BATCH]), ("rows", "rows", [])):
        mine = bench.rust("table", job, *([default, ours] if rest is None else [ours, *rest]))
        peer = bench.rust("table", "peer", job, *([default, theirs] if rest is None else [theirs]))
        # The peer leaves stale values where nulls are, so its batches' sum is taken from its file.
        expected = bench.rust("table", job, theirs, BATCH) if job == "epoch" else peer
        peers.check("dtype", mine.get("sum", 0), int(expected.get("sum", 0)), 4)
        yield Result(f"table, {case}", mine["dtype"], {"parquet with serde_arrow": peer["dtype"]}, 2)
    yield size("table, file size against 1.1 of pyarrow's", peers.size_of(ours), 1.1 * peers.size_of(default))


def run(bench: Bench) -> Iterator[Result | Bound]:
    for name, make in workloads.TENSORS.items():
        if bench.may_want(name, workloads.TENSORS.keys() | {"photos", "table"}):
            yield from tensor_cases(bench, name, make())
    if bench.wants("photos"):
        yield from photo_cases(bench)
    if bench.wants("table"):
        yield from table_cases(bench)
