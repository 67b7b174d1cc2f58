"""Opening a dataset, and its rows by their indices."""

import json
import operator
import os
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from . import _native, _torch
from ._classes import row_class, schema
from ._errors import Error
from ._formats import prepared
from ._limits import Limits
from ._schema import Schema
from ._selection import Batch, R, Selection, columns_of, names_of


class Dataset(Selection[R]):
    """Rows in stored order. `dt.open` makes one. It is a snapshot: rows that are committed later are no part of it."""

    _files: _native.Dataset

    def __len__(self) -> int:
        return self._reader.len()

    @property
    def files(self) -> list[str]:
        """The path or URL of each data file, in the order of their rows."""
        return [name for name, _ in self._files.files()]

    def notes(self, field: str | None = None) -> dict[str, str]:
        """Your own notes on a field, or on the dataset if none is named. `dt.set_note` changes them."""
        notes = json.loads(self._files.notes())
        return dict(notes["dataset"] if field is None else notes["fields"].get(field, {}))

    @property
    def unsupported(self) -> list[Error]:
        """Why each column that the schema leaves out cannot be read."""
        return self._files.unsupported()

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> R: ...
    @overload
    def __getitem__(self, index: str) -> Any: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> Batch: ...
    def __getitem__(self, index: Any) -> Any:
        """A row by its index, a column by its name, or a batch by a slice, a list of indices or a mask."""
        if isinstance(index, str):
            reader, convert = prepared(
                self._reader.keys([index]) if index not in self.schema else self._reader.select([index]),
                self._format,
            )
            return (convert(reader.take_batch(None)) if convert else columns_of(reader))[index]
        if isinstance(index, slice):
            return self._batch(np.arange(*index.indices(len(self))))
        if np.ndim(index) == 0:
            return self.__getitems__([index])[0]
        indices = np.asarray(index)
        if indices.dtype == bool and indices.shape == (len(self),):
            return self._batch(np.flatnonzero(indices))
        if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
            raise TypeError(
                f"expected indices or a mask of {len(self)} rows, found {indices.dtype}{list(indices.shape)}"
            )
        if indices.size:
            self._index(indices.min()), self._index(indices.max())
        return self._batch(indices.astype(np.int64) % max(len(self), 1))

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """Several rows, read on all cores. PyTorch's `DataLoader` calls it."""
        reader, convert = prepared(self._reader, self._format, for_rows=True)
        rows = [self._index(index) for index in indices]
        if self._format == "huggingface":
            return [
                self._from_batch_of_one(convert)(reader.take_batch(np.array([row], np.uint64)))
                for row in rows
            ]
        return (
            list(map(finish, reader.take(rows)))
            if (finish := self._finish_row(convert))
            else reader.take(rows)
        )

    def _index(self, index: Any) -> int:
        if not -len(self) <= (row := operator.index(index)) < len(self):
            raise IndexError(f"there is no row {row} among {len(self)}")
        return row % len(self)

    def _batch(self, indices: NDArray[Any]) -> Any:
        reader, convert = prepared(self._reader, self._format)
        batch = reader.take_batch(indices.astype(np.uint64))
        return convert(batch) if convert else batch

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Hands the rows to pyarrow, Polars or DuckDB, as in `pa.table(data)`."""
        return self._reader.arrow_stream()

    def _summary(self) -> str:
        files = self._files.files()
        size = sum(size for _, size in files) / 1e6
        return f"{super()._summary()}, from {len(files):,} file{'s' * (len(files) != 1)} of {size:,.1f} MB"


@overload
def open(
    location: str | os.PathLike[str],
    row: type[R],
    *,
    columns: Sequence[str] | None = None,
    decode: bool = True,
    allow_gaps: bool = False,
    retry_for: float | None = None,
    limits: Limits | None = None,
) -> Dataset[R]: ...
@overload
def open(
    location: str | os.PathLike[str],
    row: Schema | None = None,
    *,
    columns: Sequence[str] | None = None,
    decode: bool = True,
    allow_gaps: bool = False,
    retry_for: float | None = None,
    limits: Limits | None = None,
) -> Dataset[dict[str, Any]]: ...
def open(
    location: str | os.PathLike[str],
    row: type[Any] | Schema | None = None,
    *,
    columns: Sequence[str] | None = None,
    decode: bool = True,
    allow_gaps: bool = False,
    retry_for: float | None = None,
    limits: Limits | None = None,
) -> Dataset[Any]:
    """Opens Parquet that dtype or any other tool wrote.

    Args:
        location: A file, a folder, a glob, or an `s3://`, `gs://` or `az://` URL.
        row: A class whose objects the rows become, or a schema to read them as. Other columns are not fetched.
            Without it, rows are dicts of all columns.
        columns: Without `row`, the only columns to read. A column that cannot be read blocks the others otherwise.
        decode: Without `row`: with `False`, images that have no declared shape stay `Encoded`.
        allow_gaps: Takes a dataset that lacks some of its files.
        retry_for: For how many seconds an object store's outage is ridden out; by default 180.
        limits: Other limits than the defaults.
    """
    path = os.fspath(location)
    options = {"allow_gaps": allow_gaps, "retry_for": retry_for, "limits": limits}
    return opened(path, row, columns, decode, options, None)


def opened(
    path: str, row: Any, columns: Any, decode: bool, options: dict[str, Any], snapshot: str | None
) -> Dataset[Any]:
    data: Dataset[Any] = Dataset.__new__(Dataset)
    data._files = files = _native.Dataset(path, options, snapshot)
    wanted = (
        Schema(files.select(None if columns is None else names_of(columns))) if row is None else schema(row)
    )
    data._reader, data._class = files.read(wanted._native, decode and row is None), row_class(row)
    data._is_workers_own = snapshot is None and _torch.worker() is not None
    place = path if "://" in path else os.path.abspath(path)
    data._recipe = opened, (place, row, wanted.names, decode, options, files.snapshot())
    return data
