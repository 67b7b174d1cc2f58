"""Seeded tables to time datasets on. Each has an `id`, and most have one tensor column `x`."""

import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray
from skimage import data

BYTES = int(os.environ.get("DTYPE_BENCH_BYTES", 250_000_000))


def random() -> np.random.Generator:
    return np.random.default_rng(1)


def elements(count: int, dtype: DTypeLike) -> NDArray[Any]:
    if np.dtype(dtype).kind == "f":
        return random().standard_normal(count, np.float32).astype(dtype)
    return np.frombuffer(random().bytes(count * np.dtype(dtype).itemsize), dtype)


def fixed(values: Any, *sizes: int) -> pa.Array:
    array = pa.array(values)
    for size in reversed(sizes):
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def lists(items: Any, lengths: NDArray[Any], nulls: NDArray[Any] | None = None) -> pa.Array:
    offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items, mask=None if nulls is None else pa.array(nulls))


def with_id(x: pa.Array) -> pa.Table:
    return pa.table({"id": np.arange(len(x)), "x": x})


def tensors(dtype: DTypeLike, *shape: int, size: int = BYTES) -> pa.Table:
    count = int(np.prod(shape))
    rows = max(size // (count * np.dtype(dtype).itemsize), 2)
    return with_id(fixed(elements(rows * count, dtype), *shape))


def tokens(vocabulary: int = 50_000) -> pa.Table:
    lengths = random().integers(16, 513, BYTES // (264 * 4))
    return with_id(lists(random().integers(0, vocabulary, lengths.sum(), np.int32), lengths))


def lidar() -> pa.Table:
    lengths = random().integers(2_000, 20_001, BYTES // (11_000 * 12))
    return with_id(lists(fixed(elements(3 * lengths.sum(), np.float32), 3), lengths))


def photos() -> pa.Table:
    """224x224 crops of real photos as JPEG files, about `BYTES` of pixels."""
    sources = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket(), data.stereo_motorcycle()[0]]
    rng, files = random(), []
    for index in range(BYTES // (224 * 224 * 3)):
        photo = sources[index % len(sources)]
        top, left = (rng.integers(0, side - 224) for side in photo.shape[:2])
        crop = photo[top : top + 224, left : left + 224, ::-1]
        files.append(cv2.imencode(".jpeg", crop, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
    return with_id(pa.array(files))


def large_photos(count: int, height: int, width: int) -> list[bytes]:
    """Crops of real photos as JPEG files."""
    sources = [data.astronaut(), data.coffee(), data.rocket(), data.stereo_motorcycle()[0]]
    rng, files = random(), []
    for index in range(count):
        photo = sources[index % len(sources)]
        top, left = rng.integers(0, photo.shape[0] - height), rng.integers(0, photo.shape[1] - width)
        crop = photo[top : top + height, left : left + width, ::-1]
        files.append(cv2.imencode(".jpeg", crop, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())
    return files


def words(count: int, prefix: str, distinct: int, seed: int) -> pa.Array:
    vocabulary = pa.array([f"{prefix}{number * 7919 % 1_000_003}" for number in range(distinct)])
    return vocabulary.take(np.random.default_rng(seed).integers(0, distinct, count))


def table() -> pa.Table:
    """40 scalar and short text columns, of which 8 have nulls."""
    rng, rows = random(), BYTES // 240
    columns: dict[str, Any] = {
        "id": np.arange(rows),
        "time": 1_700_000_000_000 + rng.integers(0, 2_000, rows).cumsum(),
        "user": rng.integers(0, 10**12, rows),
        "views": rng.geometric(0.001, rows),
    }
    bounds = [10, 100, 1_000, 50_000, 1_000_000, 2**31 - 1, 365, 10_000]
    columns |= {f"i{index}": rng.integers(0, bound, rows, np.int32) for index, bound in enumerate(bounds)}
    columns |= {f"f{index}": rng.standard_normal(rows, np.float32) for index in range(12)}
    columns |= {f"d{index}": rng.standard_normal(rows) for index in range(4)}
    columns |= {"price": rng.integers(1, 2_000, rows) / 100, "d5": rng.random(rows)}
    columns |= {"b0": rng.random(rows) < 0.5, "b1": rng.random(rows) < 0.01}
    columns |= {
        "small": rng.integers(0, 200, rows, np.uint8),
        "medium": rng.integers(-999, 999, rows, np.int16),
    }
    distinct = {"country": 50, "device": 5, "city": 2_000, "tag": 300, "name": 900_000, "note": 200_000}
    columns |= {name: words(rows, name[0], count, count) for name, count in distinct.items()}

    nullable = ("views", "i6", "i7", "f10", "f11", "d5", "tag", "note")
    arrays = {name: pa.array(values) for name, values in columns.items()}
    for name in nullable:
        arrays[name] = arrays[name].take(pa.array(np.arange(rows), mask=rng.random(rows) < 0.1))
    fields = [pa.field(name, array.type, name in nullable) for name, array in arrays.items()]
    return pa.table(list(arrays.values()), pa.schema(fields))


TENSORS: dict[str, Callable[[], pa.Table]] = {
    "embeddings": lambda: tensors(np.float32, 768),
    "tokens": tokens,
    "lidar": lidar,
    "pixels": lambda: tensors(np.uint8, 32, 32, 3),
}
