"""The fastest ways found to make NumPy batches from what the peers give. Ragged rows are padded with zeros."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from . import Batch

LONGEST = 512
KEPT_BITS = np.tril(np.full((LONGEST + 1, LONGEST), -1, np.int32), -1)  # Row n keeps n values.


def selections(rows: int, size: int, shuffle: bool) -> Iterator[Any]:
    order = np.random.default_rng().permutation(rows) if shuffle else None
    for start in range(0, rows, size):
        yield slice(start, start + size) if order is None else order[start : start + size]


def padded_batches(
    ids: NDArray[Any], values: NDArray[Any], offsets: NDArray[Any], size: int, shuffle: bool
) -> Iterator[Batch]:
    """Copies as many values as the longest row has from each row's start, then clears those past its end.

    `values` goes on for `LONGEST` values after the last row.
    """
    from_each, starts, lengths = sliding_window_view(values, LONGEST), offsets[:-1], np.diff(offsets)
    for rows in selections(len(ids), size, shuffle):
        own = lengths[rows]
        width = own.max()
        x = from_each[starts[rows], :width]
        x &= KEPT_BITS[own, :width]
        yield {"id": ids[rows], "x": x}


def matrix_batches(ids: NDArray[Any], matrix: NDArray[Any], size: int, shuffle: bool) -> Iterator[Batch]:
    for rows in selections(len(ids), size, shuffle):
        yield {"id": ids[rows], "x": matrix.take(rows, 0) if shuffle else matrix[rows]}


def one_chunk(column: Any) -> Any:
    chunks = getattr(column, "chunks", [column])
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def arrow_batches(table: Any, size: int, shuffle: bool = False) -> Iterator[Batch]:
    ids, x = one_chunk(table["id"]).to_numpy(), one_chunk(table["x"])
    values = x.flatten().to_numpy()
    if pa.types.is_fixed_size_list(x.type):
        return matrix_batches(ids, values.reshape(len(x), -1), size, shuffle)
    offsets = x.offsets.to_numpy()
    return padded_batches(ids, np.append(values, KEPT_BITS[0]), offsets - offsets[0], size, shuffle)


def from_raw_rows(ids: Sequence[int], rows: Sequence[bytes]) -> Batch:
    """For the stores of single rows, which are fastest on raw bytes. Every element here has four."""
    width = max(map(len, rows))
    joined = bytearray().join([row.ljust(width, b"\0") for row in rows])
    return {"id": np.array(ids), "x": np.frombuffer(joined, np.uint32).reshape(len(rows), -1)}
