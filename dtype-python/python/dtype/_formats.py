"""The arrays of other libraries, each of which is imported only when it is asked for."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from . import _native
from ._columns import converted, rows_of
from ._dtypes import SMALL_FLOATS
from ._errors import Error
from ._schema import Schema

Format = Literal["numpy", "torch", "jax", "huggingface"]


def to_torch(array: Any) -> Any:
    import torch

    if array.dtype.kind in "OMm":
        return without_tensor(array)
    if array.dtype.isbuiltin == 2 and array.dtype.name in SMALL_FLOATS:
        bits = array.view(np.int16 if array.itemsize == 2 else np.int8)
        return torch.from_numpy(bits).view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)


def to_jax(array: Any) -> Any:
    import jax

    return without_tensor(array) if array.dtype.kind in "OMm" else jax.device_put(array)


class Times(np.ndarray[Any, Any]):
    """An array of times. PyTorch's `DataLoader` leaves a subclass alone, and would fail on the plain array."""


def without_tensor(array: Any) -> Any:
    if array.dtype == object:
        return array.tolist()
    return array.view(Times) if type(array) is np.ndarray else array


def stacked_or_objects(values: list[Any]) -> Any:
    """Hugging Face's rule for a column or a list."""
    first = values[0] if values else None
    if values and all(isinstance(value, str) for value in values):
        return np.array(values)
    if isinstance(first, np.ndarray | np.generic) and all(
        isinstance(value, np.ndarray | np.generic)
        and (value.shape, value.dtype) == (first.shape, first.dtype)
        for value in values
    ):
        return np.stack(values)
    objects = np.empty(len(values), object)
    for index, value in enumerate(values):
        objects[index] = value
    return objects


def as_hugging_face(value: Any) -> Any:
    if isinstance(value, np.ma.MaskedArray):
        return (
            None if value.mask.all() else as_hugging_face(rows_of(value)) if value.mask.any() else value.data
        )
    if isinstance(value, dict):
        return {name: as_hugging_face(own) for name, own in value.items()}
    if isinstance(value, list) or isinstance(value, np.ndarray) and value.dtype == object:
        values = [as_hugging_face(own) for own in value]
        if any(isinstance(own, np.number) for own in values) and any(own is None for own in values):
            return np.array([np.nan if own is None else own for own in values], np.float32)
        return stacked_or_objects(values)
    return value


def hugging_face_column(column: Any) -> Any:
    if type(column) is np.ndarray and column.dtype != object:
        return column
    if isinstance(column, np.ma.MaskedArray) and column.ndim == 1 and column.dtype.kind in "iuf":
        return np.ma.filled(column.astype(np.float32), np.nan) if column.mask.any() else column.data
    return as_hugging_face(rows_of(column))


def hugging_face_batch(batch: dict[str, Any]) -> dict[str, Any]:
    return {name: hugging_face_column(column) for name, column in batch.items()}


def hugging_face_row(batch: dict[str, Any]) -> dict[str, Any]:
    """From a batch of one row. There, a null integer is a NaN of `float64`."""
    row = {name: column[0] for name, column in hugging_face_batch(batch).items()}
    for name, column in batch.items():
        if (
            isinstance(column, np.ma.MaskedArray)
            and column.ndim == 1
            and column.mask.any()
            and column.dtype.kind in "iuf"
        ):
            row[name] = (column.dtype.type if column.dtype.kind == "f" else np.float64)("nan")
    return row


def prepared(
    reader: _native.Reader, format: Format, for_rows: bool = False
) -> tuple[_native.Reader, Callable[[Any], Any] | None]:
    """The reader with the casts that `format` needs, and the function that converts its batches."""
    if format == "numpy":
        return reader, None
    if format == "torch":
        return reader, partial(converted, convert=to_torch)
    if format == "jax":
        import jax

        return reader if jax.config.jax_enable_x64 else reader.cast_for(
            format, reader.schema().names()
        ), partial(converted, convert=to_jax)
    if format == "huggingface":
        # In a row, though not in a batch, Hugging Face leaves a scalar's dtype as it is.
        fields = (
            own for own in Schema(reader.schema()) if not for_rows or own.shape or own.lists or own.fields
        )
        return reader.cast_for(format, [own.name for own in fields]), hugging_face_batch
    raise Error(f"expected the format `numpy`, `torch`, `jax` or `huggingface`, found {format!r}")
