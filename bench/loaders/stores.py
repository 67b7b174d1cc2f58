"""Each peer writes a table of `id` and `x` in its own format, and gives a function that opens it for an epoch."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import datasets
import grain
import lance
import litdata
import numpy as np
import pyarrow as pa
import torch
import vortex
import webdataset
from absl import flags
from array_record.python.array_record_module import ArrayRecordWriter
from torch.utils.data import DataLoader

import dataset_peers

from . import Batch, Epoch
from .batching import KEPT_BITS, arrow_batches, from_raw_rows, matrix_batches, padded_batches, selections

Opener = Callable[[int, bool], Epoch]  # Takes the batch size, and whether to shuffle.

datasets.disable_progress_bars()


def scanned(scan: Callable[[], Iterable[Any]]) -> Opener:
    """At this size the columnar formats shuffle fastest by reading all rows and permuting them in memory."""

    def shuffled(size: int) -> Iterator[Batch]:
        return arrow_batches(pa.concat_tables(map(pa.table, scan())), size, True)

    def in_order(size: int) -> Iterator[Batch]:
        return (batch for part in scan() for batch in arrow_batches(part, size))

    return lambda size, shuffle: lambda: shuffled(size) if shuffle else in_order(size)


def with_pyarrow(table: pa.Table, path: Path) -> Opener:
    dataset_peers.write_plain(table, path)
    return scanned(lambda: dataset_peers.row_groups(path))


def with_lance(table: pa.Table, path: Path) -> Opener:
    stored, rows = lance.write_dataset(table, path), dataset_peers.GROUP_BYTES * len(table) // table.nbytes
    return scanned(lambda: stored.to_batches(batch_size=rows))


def with_vortex(table: pa.Table, path: Path) -> Opener:
    dataset_peers.write_vortex(table, path)
    return scanned(vortex.open(str(path), memory_map=True).to_arrow)


def saved(table: pa.Table, path: Path) -> Any:
    datasets.Dataset(table, fingerprint=path.name).save_to_disk(path)
    return datasets.load_from_disk(path)


def with_hugging_face_arrow(table: pa.Table, path: Path) -> Opener:
    stored = saved(table, path).with_format("arrow")

    def epoch(size: int, shuffle: bool) -> Iterator[Batch]:
        parts = map(stored.__getitem__, selections(len(stored), size, True)) if shuffle else stored.iter(size)
        return (next(arrow_batches(part, size)) for part in parts)

    return lambda size, shuffle: lambda: epoch(size, shuffle)


def with_hugging_face(table: pa.Table, path: Path) -> Opener:
    """As its documentation has it: torch's format in a `DataLoader`."""
    stored = saved(table, path).with_format("torch")

    def padded(rows: list[Any]) -> Batch:
        x = torch.nn.utils.rnn.pad_sequence([row["x"] for row in rows], batch_first=True)
        return {"id": torch.stack([row["id"] for row in rows]), "x": x.int()}

    collate = None if pa.types.is_fixed_size_list(table["x"].type) else padded
    return lambda size, shuffle: DataLoader(stored, size, shuffle, collate_fn=collate).__iter__


def with_memmap(table: pa.Table, path: Path) -> Opener:
    """Written by hand, with no check of any kind."""
    ids, x = table["id"].to_numpy(), table["x"].chunk(0)
    path.write_bytes(x.flatten().to_numpy().tobytes() + KEPT_BITS[0].tobytes())
    values = np.asarray(np.memmap(path, np.int32, "r"))
    if pa.types.is_fixed_size_list(x.type):
        matrix = values[: len(x) * x.type.list_size].reshape(len(x), -1)
        return lambda size, shuffle: lambda: matrix_batches(ids, matrix, size, shuffle)
    return lambda size, shuffle: lambda: padded_batches(ids, values, x.offsets.to_numpy(), size, shuffle)


def raw_rows(table: pa.Table) -> Iterator[tuple[int, bytes]]:
    return enumerate(row.values.to_numpy().tobytes() for row in table["x"])


def with_litdata(table: pa.Table, path: Path) -> Opener:
    cache = litdata.streaming.Cache(str(path), chunk_bytes="16MB")
    for id, row in raw_rows(table):
        cache[id] = {"id": id, "x": row}
    cache.done()
    cache.merge()

    def collate(rows: list[Any]) -> Batch:
        return from_raw_rows([row["id"] for row in rows], [row["x"] for row in rows])

    def opened(size: int, shuffle: bool) -> Any:
        return DataLoader(litdata.StreamingDataset(str(path), shuffle=shuffle), size, collate_fn=collate)

    return lambda size, shuffle: opened(size, shuffle).__iter__


def with_webdataset(table: pa.Table, path: Path) -> Opener:
    path.mkdir()
    with webdataset.ShardWriter(f"{path}/%d.tar", maxcount=len(table) // 8 + 1, verbose=0) as shards:
        for id, row in raw_rows(table):
            shards.write({"__key__": str(id), "x": row})

    def collate(rows: list[Any]) -> Batch:
        return from_raw_rows([int(row["__key__"]) for row in rows], [row["x"] for row in rows])

    def opened(size: int, shuffle: bool) -> Any:
        rows = webdataset.WebDataset(
            [*map(str, sorted(path.iterdir()))], shardshuffle=8 if shuffle else False
        )
        return (rows.shuffle(1000) if shuffle else rows).batched(size, collation_fn=collate)

    return lambda size, shuffle: opened(size, shuffle).__iter__


def array_records(records: Iterable[bytes], path: Path) -> Any:
    """Grain's dataset of `records`."""
    flags.FLAGS.mark_as_parsed()
    writer = ArrayRecordWriter(os.fspath(path), "group_size:1,uncompressed")
    for record in records:
        writer.write(record)
    writer.close()
    return grain.MapDataset.source(grain.sources.ArrayRecordDataSource(os.fspath(path)))


WITHOUT_THREADS = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)  # Grain's fastest on small rows.


def with_grain(table: pa.Table, path: Path) -> Opener:
    stored = array_records((id.to_bytes(8) + row for id, row in raw_rows(table)), path)

    def collate(rows: list[bytes]) -> Batch:
        return from_raw_rows([int.from_bytes(row[:8]) for row in rows], [row[8:] for row in rows])

    def opened(size: int, shuffle: bool) -> Any:
        batches = (stored.shuffle(7) if shuffle else stored).batch(size, batch_fn=collate)
        return batches.to_iter_dataset(WITHOUT_THREADS)

    return lambda size, shuffle: opened(size, shuffle).__iter__


COLUMNAR = {
    "Vortex": with_vortex,
    "pyarrow": with_pyarrow,
    "Lance": with_lance,
    "Hugging Face, Arrow": with_hugging_face_arrow,
}
BY_ROW = {"Hugging Face": with_hugging_face, "Grain": with_grain, "webdataset": with_webdataset}
ALL = COLUMNAR | BY_ROW | {"litdata": with_litdata, "np.memmap": with_memmap}
