"""Shuffled epochs of augmented photos, packed tokens and action chunks. Peers get a thread or worker for each core."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import datasets
import grain
import litdata
import numpy as np
import torch
from torch.utils.data import DataLoader
from torchvision.io import decode_jpeg
from torchvision.transforms import v2

import dtype as dt
import workloads
from dataset_peers import total
from harness import Bench, Result

from . import GROUPS, Batch, Epoch, epoch_seconds, main
from .batching import selections
from .stores import WITHOUT_THREADS, array_records

CORES, SIDE, CONTEXT, EPISODE = os.cpu_count() or 1, 224, 2048, 100
OFFSETS = {"x": [-1, 0], "action": list(range(16))}


def consume(batch: Batch) -> tuple[int, int]:
    return len(batch["x"]), total(np.ascontiguousarray(batch["x"]))


def on_threads(make: Callable[[Any], Batch], rows: int) -> Iterator[Batch]:
    with ThreadPoolExecutor(CORES) as pool:
        ahead: deque[Any] = deque()
        for picked in selections(rows, 64, True):
            ahead.append(pool.submit(make, picked))
            if len(ahead) > 2 * CORES:
                yield ahead.popleft().result()
        yield from (batch.result() for batch in ahead)


def in_workers(rows: Any) -> Epoch:
    return partial(iter, DataLoader(rows, 64, shuffle=True, num_workers=CORES, persistent_workers=True))


def hugging_face(folder: Path, files: list[bytes], **columns: Any) -> tuple[Any, dt.Dataset[Any]]:
    """The same rows in Hugging Face's Arrow files, and as dtype opens its Parquet."""
    rows = datasets.Dataset.from_dict({"x": [{"bytes": file} for file in files], **columns})
    rows = rows.cast_column("x", datasets.Image())
    rows.save_to_disk(folder / "arrow")
    rows.to_parquet(folder / "rows.parquet")
    return datasets.load_from_disk(folder / "arrow"), dt.open(folder / "rows.parquet")


def photos(folder: Path) -> Iterator[Result]:
    files = workloads.large_photos(2000, 375, 500)
    stored, data = hugging_face(folder, files)
    crop = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()])
    cells, random = [np.frombuffer(file, np.uint8) for file in files], np.random.default_rng()
    cv2.setNumThreads(0)

    def with_opencv(picked: Any) -> Batch:
        """Without antialiasing, and channels last."""
        x = np.empty((len(picked), SIDE, SIDE, 3), np.uint8)
        for out, row in zip(x, picked, strict=True):
            pixels: Any = cv2.imdecode(cells[row], cv2.IMREAD_COLOR_RGB)
            area, ratio, top, left, flip = random.random(5)
            area, ratio = (0.08 + 0.92 * area) * 375 * 500, 0.75 * (16 / 9) ** ratio
            height, width = min(int((area / ratio) ** 0.5), 375), min(int((area * ratio) ** 0.5), 500)
            top, left = int(top * (375 - height)), int(left * (500 - width))
            cv2.resize(pixels[top : top + height, left : left + width], (SIDE, SIDE), out)
            if flip < 0.5:
                cv2.flip(out, 1, out)
        return {"x": x}

    def with_torchvision(picked: Any) -> Batch:
        return {"x": torch.stack([crop(decode_jpeg(torch.from_numpy(cells[row]))) for row in picked])}

    def with_pillow(rows: Batch) -> Batch:
        return {"x": [v2.functional.pil_to_tensor(crop(image)) for image in rows["x"]]}

    ours = (
        data.prepare_images("x", random_resized_crop=SIDE, flip=0.5, channels_first=True)
        .shuffle(7)
        .batches(64)
    )
    seconds = partial(epoch_seconds, rows=len(files), consume=consume)
    peers: list[tuple[str, Epoch, float]] = [
        ("OpenCV", partial(on_threads, with_opencv, len(files)), 1.3),
        ("torchvision", partial(on_threads, with_torchvision, len(files)), 2),
        ("Hugging Face", in_workers(stored.with_transform(with_pillow)), 3),
    ]
    for peer, epoch, target in peers:
        yield Result(
            f"photos, random resized crop: {peer}", seconds(ours.__iter__), {peer: seconds(epoch)}, target
        )


def packs(folder: Path) -> Iterator[Result]:
    """litdata cuts tokens that were joined when they were written, and gives no segments or positions."""
    table = workloads.tokens()
    rows = [row.values.to_numpy() for row in table["x"]]
    dt.write(folder / "dtype", table)
    data = dt.open(folder / "dtype")

    cache = litdata.streaming.Cache(
        str(folder / "litdata"), chunk_bytes="16MB", item_loader=litdata.TokensLoader()
    )
    for id, row in enumerate(rows):
        cache[id] = row
    cache.done()
    cache.merge()
    blocks = litdata.StreamingDataset(
        str(folder / "litdata"), item_loader=litdata.TokensLoader(CONTEXT), shuffle=True
    )
    with_litdata = DataLoader(blocks, 8, collate_fn=lambda blocks: {"x": np.stack(blocks)})

    records = array_records((row.tobytes() for row in rows), folder / "grain").shuffle(7)
    documents = records.map(lambda row: {"x": np.frombuffer(row, np.int32)}).to_iter_dataset(WITHOUT_THREADS)
    with_grain = grain.experimental.ConcatThenSplitIterDataset(documents, length_struct={"x": CONTEXT}).batch(
        8
    )

    seconds = partial(epoch_seconds, rows=sum(map(len, rows)) // CONTEXT, consume=consume)
    peers = {"litdata": seconds(with_litdata.__iter__), "Grain": seconds(with_grain.__iter__)}
    yield Result("packs of 2,048", seconds(data.pack("x", CONTEXT).shuffle(7).batches(8).__iter__), peers, 5)
    first = seconds(lambda: data.pack("x", CONTEXT).shuffle(7).batches(8))
    yield Result("packs of 2,048, with the scan for lengths", first, peers)


class Chunks:
    """LeRobot's way: each field is selected at its own clamped rows."""

    def __init__(self, stored: Any) -> None:
        def tensors(rows: Batch) -> Batch:
            return {
                name: [
                    v2.functional.pil_to_tensor(own) if name == "x" else torch.tensor(own) for own in values
                ]
                for name, values in rows.items()
            }

        self.fields = {
            name: stored.select_columns(name).with_transform(tensors) for name in stored.column_names
        }

    def __len__(self) -> int:
        return len(self.fields["episode"])

    def __getitem__(self, row: int) -> Batch:
        item, first = self.fields["episode"][row], row // EPISODE * EPISODE
        for name, offsets in OFFSETS.items():
            rows = [min(max(row + offset, first), first + EPISODE - 1) for offset in offsets]
            item[name] = torch.stack(self.fields[name][rows][name])
            item[f"{name}_is_pad"] = torch.tensor(rows) != torch.tensor(offsets) + row
        return item  # type: ignore[no-any-return]


def action_chunks(folder: Path) -> Iterator[Result]:
    rows = 20 * EPISODE
    actions = workloads.elements(rows * 7, np.float32).reshape(rows, 7)
    stored, data = hugging_face(
        folder, workloads.large_photos(rows, SIDE, SIDE), action=actions, episode=np.arange(rows) // EPISODE
    )
    frames = data.prepare_images("x", center_crop=SIDE, channels_first=True)
    ours = frames.offsets(OFFSETS).within("episode").shuffle(7).batches(64)
    seconds = partial(epoch_seconds, rows=rows, consume=consume)
    yield Result(
        "action chunks with two frames",
        seconds(ours.__iter__),
        {"Hugging Face": seconds(in_workers(Chunks(stored)))},
        3,
    )


def run(bench: Bench) -> Iterator[Result]:
    for name, job in [("photos", photos), ("packs", packs), ("action chunks", action_chunks)]:
        if bench.may_want(name, GROUPS):
            (bench.scratch / name).mkdir()
            yield from (result for result in job(bench.scratch / name) if bench.wants(result.case))


main(run)
