"""Checked casts against pyarrow's and NumPy's unchecked `astype`, and XLA literals against `memcpy`."""

from collections.abc import Iterator
from functools import partial

import ml_dtypes  # noqa: F401 (gives NumPy the names of its types)
import numpy as np
import pyarrow as pa

from harness import Bench, Result, best

COUNT = 1 << 18
CASTS = [
    ("uint8", "float32", "exact"),
    ("int32", "int64", "exact"),
    ("int64", "int32", "exact"),
    ("float64", "float32", "nearest"),
    ("float32", "uint8", "nearest"),
    ("float32", "float16", "nearest"),
    ("float16", "float32", "exact"),
    ("float32", "bfloat16", "nearest"),
    ("float32", "float8_e4m3fn", "nearest"),
]


def run(bench: Bench) -> Iterator[Result]:
    numbers = np.random.default_rng(0).random(COUNT)
    path = bench.scratch / "elements"
    for source, target, rounding in CASTS:
        if bench.wants(case := f"cast {source} to {target}, 256k"):
            array = (numbers * 255).astype(source)
            array.tofile(path)
            ours = bench.rust(path, source, target, rounding)["cast"]
            times = {"NumPy": best(partial(array.astype, target))}
            if rounding == "exact" and source != "float16":  # pyarrow checks no rounded float.
                times["pyarrow"] = best(partial(pa.array(array).cast, target, safe=True))
            yield Result(case, ours, times)
    for dtype in ["float32", "int32"]:  # Stored as they lie in memory, and as varints.
        for step in ["encode", "decode"]:
            if bench.wants(case := f"xla {step}, 256k {dtype}"):
                (numbers * 50_000).astype(dtype).tofile(path)
                rust = bench.rust(path, dtype)
                yield Result(case, rust[step], {"memcpy": rust["memcpy"]})
