"""`dtype convert` of each format, beside Hugging Face loading it and writing Parquet that holds its images."""

import gzip
import io
import json
import os
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars
import pyarrow as pa

import dataset_peers as peers
import workloads
from harness import Bench, Bound, Result, size
from programs import build
from suites.datasets import hugging_face

PROGRAM = "datasets"
PHOTOS = 2_000


def table() -> polars.DataFrame:
    return polars.DataFrame(workloads.table()[: workloads.BYTES // 1000])


def embeddings() -> pa.Table:
    return workloads.tensors(np.float32, 768)


def json_lines(folder: Path, rows: polars.DataFrame, packed: bool = False) -> Path:
    rows.write_ndjson(path := folder / "rows.jsonl")
    if packed:
        path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    return path.with_suffix(".jsonl.gz") if packed else path


def csv(folder: Path) -> Path:
    table().write_csv(path := folder / "rows.csv")
    return path


def saved(folder: Path, rows: pa.Table) -> Path:
    hugging_face().Dataset(rows, fingerprint="rows").save_to_disk(folder / "saved")
    return folder / "saved"


def photos() -> Iterator[tuple[str, bytes]]:
    files = workloads.large_photos(50, 375, 500)
    # The bytes after the end make each file different, so that no writer can share them.
    return ((f"{row:05}", files[row % len(files)] + b"%d" % row) for row in range(PHOTOS))


def captioned(folder: Path) -> Path:
    with (folder / "metadata.jsonl").open("w") as lines:
        for name, file in photos():
            (folder / f"{name}.jpg").write_bytes(file)
            print(json.dumps({"file_name": f"{name}.jpg", "text": f"photo {name}"}), file=lines)
    return folder


def shard(folder: Path) -> Path:
    with tarfile.open(path := folder / "0.tar", "w") as archive:
        for name, file in photos():
            for suffix, content in {"jpg": file, "cls": b"7", "json": b'{"width": 500}'}.items():
                member = tarfile.TarInfo(f"{name}.{suffix}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return path


def array(folder: Path) -> Path:
    np.save(
        path := folder / "x.npy",
        workloads.elements(workloads.BYTES // 3072 * 768, np.float32).reshape(-1, 768),
    )
    return path


def load(builder: str, path: Path, cache: Path) -> Any:
    datasets = hugging_face()
    if builder == "disk":
        return datasets.load_from_disk(path)
    if builder == "npy":
        return datasets.Dataset(
            pa.table({"x": workloads.fixed(np.load(path, "r").reshape(-1), 768)}), fingerprint="x"
        )
    files = {"data_dir": str(path)} if path.is_dir() else {"data_files": str(path)}
    rows = datasets.load_dataset(builder, **files, split="train", cache_dir=str(cache))
    if builder == "imagefolder":  # Else the file holds only paths.
        rows = rows.with_format("arrow").map(
            datasets.table.embed_table_storage, batched=True, keep_in_memory=True
        )
    return rows


CASES: dict[str, tuple[str, Callable[[Path], Path]]] = {
    "JSON Lines of a table": ("json", lambda folder: json_lines(folder, table())),
    "JSON Lines of a table, gzip": ("json", lambda folder: json_lines(folder, table(), packed=True)),
    "JSON Lines of embeddings": (
        "json",
        lambda folder: json_lines(folder, polars.DataFrame(embeddings()[:15_000])),
    ),
    "CSV of a table": ("csv", csv),
    "save_to_disk of a table": ("disk", lambda folder: saved(folder, workloads.table())),
    "save_to_disk of embeddings": ("disk", lambda folder: saved(folder, embeddings())),
    "photos with metadata.jsonl": ("imagefolder", captioned),
    "WebDataset of photos": ("webdataset", shard),
    ".npy of embeddings": ("npy", array),
}


def run(bench: Bench) -> Iterator[Result | Bound]:
    command = build("bench", "dtype", release=True).path
    folder, cache, copy = (bench.scratch / name for name in ("source", "cache", "copy"))

    def clear() -> None:
        peers.remove(cache)
        peers.remove(copy)

    def ours(path: Path, *options: str) -> None:
        subprocess.run([command, "convert", path, copy, *options], stdout=subprocess.DEVNULL, check=True)

    def theirs(builder: str, path: Path) -> None:
        load(builder, path, cache).to_parquet(copy)
        with copy.open() as file:
            os.fsync(file.fileno())

    for name, (builder, make) in CASES.items():
        if bench.wants(case := f"convert {name}"):
            folder.mkdir()
            path, options = make(folder), ["--unstack"] * (builder == "npy")
            seconds = peers.timed(partial(ours, path, *options), clear)
            yield Result(
                case, seconds, {"Hugging Face": peers.timed(partial(theirs, builder, path), clear)}, 2
            )
            clear()
            yield size(f"{case}: memory", bench.rust("convert", path, copy, *options)["memory"], 128e6)
            shutil.rmtree(folder)
