"""Datasets, and the calls that say which rows come in which order."""

import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import Any, Generic, Literal, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _torch
from ._classes import row_class, schema
from ._columns import MaskedLabels, labels
from ._dtypes import name_of
from ._errors import Error
from ._formats import Format, hugging_face_row, prepared
from ._limits import Limits
from ._loader import Loader
from ._schema import Schema

R = TypeVar("R")
S = TypeVar("S", bound="Selection[Any]")
Batch = dict[str, Any]
Key = str | Sequence[str]


def names_of(key: Key) -> list[str]:
    return [key] if isinstance(key, str) else list(key)


class Selection(Generic[R]):
    """What a `Dataset` and a `Reader` share. No call changes it; each gives a new one."""

    _reader: _native.Reader
    _files: _native.Dataset
    _recipe: tuple[Any, ...]  # The call that made it, which is what a pickle holds.
    _class: Any = None
    _format: Format = "numpy"
    _epoch = 0
    _is_sharded = False
    _is_windowed = False
    _is_workers_own = False  # A DataLoader's worker has chosen these rows itself.

    def _made(self, cls: type[S], native: _native.Reader, call: tuple[Any, ...], **changes: Any) -> S:
        made = cls.__new__(cls)
        kept = {name: value for name, value in vars(self).items() if name != "schema"}
        vars(made).update(kept, _reader=native, _recipe=(replay, (self, *call)), **changes)
        return made

    def _with(self, native: _native.Reader, call: tuple[Any, ...], **changes: Any) -> Self:
        return self._made(type(self), native, call, **changes)

    def _ordered(self, native: _native.Reader, call: tuple[Any, ...], **changes: Any) -> "Reader[R]":
        native.check()
        return self._made(Reader, native, call, **changes)

    def _chosen(self) -> dict[str, bool]:
        return {"_is_workers_own": self._is_workers_own or _torch.worker() is not None}

    def _worker_part(self) -> tuple[int, int] | None:
        return None if self._is_workers_own else _torch.worker()

    @cached_property
    def schema(self) -> Schema:
        """The schema of the rows."""
        return Schema(self._reader.schema())

    def select(self, *names: str) -> Any:
        """Reads only these fields. Rows are dicts then."""
        return self._with(self._reader.select(names), ("select", *names), _class=None)

    def cast(self, name: str, dtype: Any, rounding: Literal["exact", "nearest"] = "exact") -> Any:
        """Has the workers cast a field. A value that would change, or with `nearest` overflow, fails at its row."""
        return self._with(
            self._reader.cast(name, name_of(dtype), rounding), ("cast", name, dtype, rounding), _class=None
        )

    def with_format(self, format: Format) -> Self:
        """Gives arrays of `numpy`, `torch` or `jax`, or what Hugging Face's `with_format("numpy")` gives.

        With `huggingface`, integers are `int64`, floats are rounded to `float32`, a null number is NaN, and a
        column is stacked wherever its rows happen to have one shape.
        """
        prepared(self._reader, format)
        return self._with(self._reader, ("with_format", format), _format=format)

    def filter(self, key: Key, predicate: Callable[..., ArrayLike]) -> Self:
        """Keeps the rows for which `predicate` is true.

        It is called once, now, with the whole column of each name in `key`, and returns a `bool` for each row. A
        masked entry counts as false. Later reads skip the pages that hold no match.
        """
        keys = self._reader.keys(names_of(key))
        found = predicate(*columns_of(keys).values())
        mask = np.ma.filled(found, False) if isinstance(found, np.ma.MaskedArray) else np.asarray(found)
        if (mask.dtype != bool and mask.size) or mask.shape != (keys.len(),):
            raise Error(
                f"expected the predicate to give bool[{keys.len()}], found {mask.dtype}{list(mask.shape)}"
            )
        return self._masked(np.packbits(mask.astype(bool, copy=False)), len(mask))

    def _masked(self, bits: NDArray[np.uint8], rows: int) -> Self:
        return self._with(self._reader.filter(bits, rows), ("_masked", bits, rows), **self._chosen())

    def split(self, key: Key, fraction: float, seed: int = 0) -> tuple[Self, Self]:
        """Training and validation rows, where validation gets about `fraction` of the distinct keys.

        Rows of one key stay together, and no row changes sides as the dataset grows.
        """
        rest, held = (
            self._with(side, ("_side", key, fraction, seed, index))
            for index, side in enumerate(self._reader.split(names_of(key), fraction, seed))
        )
        return rest, held

    def _side(self, key: Key, fraction: float, seed: int, index: int) -> Self:
        return self.split(key, fraction, seed)[index]

    def threads(self, count: int) -> Self:
        """Sets how many threads read and decode. The default is one a core, and more on an object store."""
        return self._with(self._reader.threads(count), ("threads", count))

    def shuffle(self, seed: int, window_bytes: int | None = None) -> "Reader[R]":
        """Shuffles, in the same order as Rust does, holding up to `window_bytes` of rows; by default 256 MiB."""
        return self._ordered(self._reader.shuffle(seed, window_bytes), ("shuffle", seed, window_bytes))

    def epoch(self, epoch: int) -> "Reader[R]":
        """Picks the epoch, each of which has its own shuffled order. A loader has `set_epoch`."""
        return self._ordered(self._reader.epoch(epoch), ("epoch", epoch), _epoch=epoch)

    def shard(self, rank: int, world: int) -> "Reader[R]":
        """Takes the share of `rank` among `world`. Each row goes to one rank, and all get as many batches."""
        return self._ordered(
            self._reader.shard(rank, world), ("shard", rank, world), _is_sharded=True, **self._chosen()
        )

    def drop_remainder(self) -> "Reader[R]":
        """Gives only full batches, and leaves out the rest of the epoch."""
        return self._ordered(self._reader.drop_remainder(), ("drop_remainder",))

    def windows(self, length: int, stride: int = 1) -> "Reader[Any]":
        """Groups the rows into runs of `length` neighbours, one at every `stride`th row. A batch gets that axis."""
        return self._ordered(
            self._reader.windows(length, stride), ("windows", length, stride), _is_windowed=True
        )

    def within(self, key: Key) -> "Reader[R]":
        """Lets no window cross a change in `key`."""
        return self._ordered(self._reader.within(names_of(key)), ("within", key))

    def batches(
        self, size: int, *, format: Format | None = None, pad: Mapping[str, Any] | None = None
    ) -> Loader[Batch]:
        """A loader of dicts of `size` rows. The last may be shorter.

        A field of fixed shape is an array, and one with wildcards a `Ragged`. Arrays are writable, and no later
        batch changes them.

        Args:
            size: The rows of a batch.
            format: See `with_format`. With `jax`, a value that 32 bits cannot hold is an error, unless
                `jax_enable_x64` is set.
            pad: The fill for each field that the workers pad. Its column is then what `Ragged.padded` gives.
        """
        return Loader(self, size, format or self._format, pad or {})

    def __iter__(self) -> Iterator[R]:
        """The rows, or with `windows` a batch for each window."""
        if not self._is_sharded:
            _torch.warn_if_distributed()
        reader, convert = prepared(self._reader, self._format, for_rows=not self._is_windowed)
        resume = None, self._worker_part() or (0, 1), 0
        if self._is_windowed or self._format == "huggingface":
            return map(self._from_batch_of_one(convert), reader.singles(resume))
        rows = reader.rows(resume)
        return map(finish, rows) if (finish := self._finish_row(convert)) else rows

    def _finish_row(self, convert: Any) -> Any:
        return self._class.load if self._class else convert

    def _from_batch_of_one(self, convert: Any) -> Callable[[Batch], Any]:
        if self._is_windowed:
            return convert or (lambda window: window)
        return hugging_face_row

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def _summary(self) -> str:
        return f"{type(self).__name__} of {self._reader.len():,} {'windows' if self._is_windowed else 'rows'}"

    def __repr__(self) -> str:
        return "\n".join([self._summary(), *repr(self.schema).splitlines()[1:]])

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self._summary())}</b></p>{self.schema._repr_html_()}"


def replay(selection: Selection[Any], method: str, *arguments: Any) -> Any:
    return getattr(selection, method)(*arguments)


def columns_of(reader: _native.Reader) -> Batch:
    """Whole columns, in which a label knows its names."""
    columns = reader.take_batch(None)
    for field in Schema(reader.schema()):
        if field.labels is not None and not field.lists:
            own = columns[field.name]
            named = labels(np.ma.getdata(own), field.labels)
            columns[field.name] = MaskedLabels(named, own.mask) if field.nullable else named
    return columns


class Reader(Selection[R], _torch.IterableDataset):
    """Rows in the order of an epoch. It has no indices: iterate it, or ask for `batches`."""

    def __len__(self) -> int:
        """The rows, or windows, that this rank gets."""
        return self._reader.singles((None, (0, 1), 0)).__length_hint__()


class Dataset(Selection[R]):
    """Rows in stored order. `dt.open` makes one. It is a snapshot: rows that are committed later are no part of it."""

    def __len__(self) -> int:
        return self._reader.len()

    @property
    def files(self) -> list[str]:
        """The path or URL of each data file, in the order of their rows."""
        return [name for name, _ in self._files.files()]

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
