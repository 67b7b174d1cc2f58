"""The columns of a batch that are more than one array."""

import enum
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Error


def masked(values: NDArray[Any], nulls: NDArray[np.bool_]) -> Any:
    """`nulls` has an entry for each tensor of `values`."""
    mask = np.zeros(values.shape, bool)
    if values.size and nulls.any():
        mask.reshape(len(nulls), -1)[nulls] = True
        if values.dtype == object:
            values[mask] = None
    # NumPy has no default fill for the types of ml_dtypes.
    return np.ma.MaskedArray(
        values, mask, fill_value=0 if values.dtype.kind in "Vf" and values.itemsize <= 2 else None
    )


class Masked(NamedTuple):
    """A column with nulls in the formats `torch` and `jax`. NumPy's is an `np.ma.MaskedArray`."""

    values: Any
    """A null is zeros."""
    mask: Any
    """Of the same shape, and true for the elements of a null."""


class Struct(dict[str, Any]):
    """The columns of a struct that may be null. The fields of a null one are null too.

    Attributes:
        mask: True for each null struct.
    """

    def __init__(self, columns: Any = (), mask: Any = None) -> None:
        super().__init__(columns)
        self.mask = mask


class Labels(np.ndarray[Any, np.dtype[np.int64]]):
    """The positions of labels among their `names`. `==`, `!=` and `np.isin` also take names and enum members.

    Attributes:
        names: The field's labels.
    """

    names: tuple[str, ...] = ()

    def __array_finalize__(self, source: Any) -> None:
        self.names = getattr(source, "names", ())

    def _positions(self, other: Any) -> Any:
        if isinstance(other, enum.Enum):
            other = other.value if isinstance(other.value, str) else other.name
        if isinstance(other, str):
            if other not in self.names:
                raise Error(f"there is no label {other!r}", "value")
            return self.names.index(other)
        if (
            isinstance(other, list | tuple | set)
            or isinstance(other, np.ndarray)
            and other.dtype.kind in "OU"
        ):
            return [self._positions(one) for one in other]
        return np.asarray(other)

    def __eq__(self, other: object) -> Any:
        return np.asarray(self) == self._positions(other)

    def __ne__(self, other: object) -> Any:
        return np.asarray(self) != self._positions(other)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # What is computed from labels is no label.
        return np.asarray(result)[()]

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.isin and args[0] is self:
            return np.isin(np.asarray(self), self._positions(args[1]), *args[2:], **kwargs)
        return super().__array_function__(function, types, args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return labels, (np.asarray(self), self.names)


def labels(positions: NDArray[np.int64], names: tuple[str, ...]) -> Labels:
    column = positions.view(Labels)
    column.names = names
    return column


class MaskedLabels(np.ma.MaskedArray[Any, Any]):
    """`Labels` with nulls."""

    def __eq__(self, other: object) -> Any:
        return np.ma.MaskedArray(self.data == other, np.ma.getmaskarray(self))

    def __ne__(self, other: object) -> Any:
        return np.ma.MaskedArray(self.data != other, np.ma.getmaskarray(self))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.isin and args[0] is self:
            return np.ma.MaskedArray(np.isin(self.data, *args[1:], **kwargs), np.ma.getmaskarray(self))
        return super().__array_function__(function, types, args, kwargs)


def converted(column: Any, convert: Callable[[Any], Any]) -> Any:
    """`column` with another library's arrays in place of NumPy's."""
    if type(column) is np.ndarray:
        return convert(column)
    if isinstance(column, np.ma.MaskedArray):
        is_number = column.dtype.kind not in "OMm"
        return Masked(convert(column.data), convert(column.mask)) if is_number else convert(column)
    if isinstance(column, Ragged):
        return Ragged(column._values, column.offsets, column.shapes, column.mask, column._least, convert)
    if isinstance(column, dict):
        columns = {name: converted(own, convert) for name, own in column.items()}
        return Struct(columns, column.mask) if isinstance(column, Struct) else columns
    if isinstance(column, tuple | list):
        return type(column)(converted(own, convert) for own in column)
    return convert(np.asarray(column)) if isinstance(column, np.ndarray | np.generic) else column


def sliced(column: Any, start: int, end: int) -> Any:
    if isinstance(column, dict):
        columns = {name: sliced(own, start, end) for name, own in column.items()}
        return Struct(columns, column.mask[start:end]) if isinstance(column, Struct) else columns
    return column[start:end]


def rows_of(column: Any) -> list[Any]:
    """The column cut along its first axis, with `None` for a null."""
    if isinstance(column, Ragged):
        return column.tolist()
    if isinstance(column, np.ma.MaskedArray) and column.ndim == 1:
        return with_nulls(list(column.data), np.ma.getmaskarray(column))
    if isinstance(column, dict):
        return zipped({name: rows_of(own) for name, own in column.items()}, getattr(column, "mask", None))
    return list(column)


def zipped(fields: dict[str, Any], mask: Any) -> list[Any]:
    """A dict for each row of `fields`. `mask` is that of a `Struct`."""
    rows = list(map(dict, map(zip, repeat(list(fields)), zip(*fields.values(), strict=True))))
    if mask is None:
        return rows
    return with_nulls(rows, mask) if mask.ndim == 1 else list(map(Struct, rows, mask))


def with_nulls(rows: list[Any], nulls: Any) -> list[Any]:
    for row in np.flatnonzero(nulls):
        rows[row] = None
    return rows


class Ragged:
    """A column whose rows each have their own shape: tensors with wildcard axes, or lists.

    >>> tokens = Ragged(np.array([5, 6, 7]), np.array([0, 2, 3]), np.array([[2], [1]]))
    >>> tokens[1]
    array([7])
    >>> tokens.padded(0)[0].tolist()
    [[5, 6], [7, 0]]

    Attributes:
        offsets: Row `i` has the values `offsets[i]:offsets[i + 1]`.
        shapes: The sizes of each row. A list has one, its length. A null has sizes of 0.
        mask: True for each null row; `None` if the field has no nulls.
    """

    __slots__ = ("_convert", "_least", "_values", "mask", "offsets", "shapes")

    def __init__(
        self,
        values: Any,
        offsets: NDArray[np.int64],
        shapes: NDArray[np.int64],
        mask: NDArray[np.bool_] | None = None,
        _least: Sequence[int] | None = None,
        _convert: Callable[[Any], Any] | None = None,
    ) -> None:
        self._values, self.offsets, self.shapes, self.mask = values, offsets, shapes, mask
        self._least, self._convert = _least, _convert  # The declared sizes of a tensor, and the format.

    @property
    def values(self) -> Any:
        """All elements in one flat array. For lists, the column of all their items."""
        return self._in_format(self._values)

    def _in_format(self, column: Any) -> Any:
        return column if self._convert is None else converted(column, self._convert)

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int | slice) -> Any:
        """A view of one row, or `None` for a null. A slice gives a `Ragged`."""
        if isinstance(index, slice):
            start, end, step = index.indices(len(self))
            if step != 1:
                raise Error("a slice of a Ragged has the step 1")
            offsets, rows = self.offsets[start : max(start, end) + 1], slice(start, end)
            values, mask = (
                sliced(self._values, offsets[0], offsets[-1]),
                None if self.mask is None else self.mask[rows],
            )
            return Ragged(values, offsets - offsets[0], self.shapes[rows], mask, self._least, self._convert)
        return self._in_format(self._row(range(len(self))[operator.index(index)]))

    def _row(self, row: int) -> Any:
        if self.mask is not None and self.mask[row]:
            return None
        values = sliced(self._values, self.offsets[row], self.offsets[row + 1])
        return values if self.shapes.shape[1] == 1 else values.reshape(self.shapes[row])

    def __iter__(self) -> Iterator[Any]:
        return (self._in_format(self._row(row)) for row in range(len(self)))

    def tolist(self) -> list[Any]:
        """Each row in NumPy's format: an array for a tensor, a list for a list, and `None` for a null."""
        is_list = self._least is None and self.shapes.shape[1] == 1 and type(self._values) is not np.ndarray
        rows: Iterable[Any] = map(self._row, range(len(self)))
        return [None if row is None else rows_of(row) for row in rows] if is_list else list(rows)

    def padded(self, fill: Any = 0) -> tuple[Any, Any]:
        """One array in which each row is filled up to the largest size of each axis, and the sizes of each row.

        A null is all `fill`. A list of structs gives a dict of arrays.
        """
        padded = self._padded(self._values, fill)
        return padded if self._convert is None else converted(padded, self._convert)

    def _padded(self, values: Any, fill: Any) -> tuple[Any, Any]:
        shapes = self.shapes
        if type(values) is np.ndarray and values.ndim == 1 and values.dtype != object:
            return _native.pad(values, shapes, self._least or [0] * shapes.shape[1], fill), shapes
        if isinstance(values, dict):
            return {name: self._padded(own, fill)[0] for name, own in values.items()}, shapes
        if isinstance(values, Ragged):
            items, item_shapes = values._padded(values._values, fill)
            largest = self._padded(item_shapes, 0)[0].max(axis=1, initial=0)
            return self._padded(items, fill)[0], np.hstack([shapes, largest])
        if isinstance(values, np.ma.MaskedArray):
            data, shapes = self._padded(values.data, fill)
            mask = self._padded(values.mask, False)[0]
            return masked(data, mask.ravel()), shapes
        inner = values.shape[1:]
        shapes = np.hstack([shapes, np.tile(np.array(inner, np.int64), (len(self), 1))])
        least = [*(self._least or [0] * self.shapes.shape[1]), *inner]
        if values.dtype != object:
            return _native.pad(values.ravel(), shapes, least, fill), shapes
        positions = _native.pad(np.arange(values.size), shapes, least, -1)
        return np.append(values, np.array([fill], object))[positions], shapes

    def pin_memory(self) -> "Ragged":
        """A copy whose values are in pinned memory. PyTorch's `DataLoader` calls it."""
        if self._convert is None or type(self._values) is not np.ndarray or self._values.dtype.kind in "OMm":
            return self
        import torch

        pinned = torch.from_numpy(self._values.view(np.uint8)).pin_memory().numpy().view(self._values.dtype)
        return Ragged(pinned, self.offsets, self.shapes, self.mask, self._least, self._convert)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self._values, self.offsets, self.shapes, self.mask, self._least, self._convert)

    def __repr__(self) -> str:
        kind = getattr(self._values, "dtype", type(self._values).__name__.lower())
        return f"Ragged({len(self)} rows of {kind}, up to {self.shapes.max(axis=0, initial=0).tolist()})"
