"""Writing rows, columns and Arrow tables."""

import copy
import itertools
import os
import threading
from collections.abc import Iterable, Mapping, Sequence, Sized
from types import TracebackType
from typing import Any, Literal, Self, TypedDict, Unpack

from . import _native
from ._classes import schema as schema_of
from ._dataset import Dataset
from ._errors import Error
from ._given import plain_columns
from ._schema import Schema
from ._selection import Selection

Mode = Literal["create", "append", "replace"]

# How much of an iterator or a stream tells its schema.
SAMPLE_ROWS = 1000
SAMPLE_BYTES = 64 << 20


class WriteOptions(TypedDict, total=False):
    """See `Writer`."""

    zstd: int | None
    petastorm: bool
    durable: bool
    row_group_bytes: int | None
    evolve: bool
    allow_gaps: bool
    retry_for: float | None


def native_options(mode: Mode, given: WriteOptions) -> dict[str, Any]:
    defaults = WriteOptions(
        zstd=None,
        petastorm=False,
        durable=True,
        row_group_bytes=None,
        evolve=False,
        allow_gaps=False,
        retry_for=None,
    )
    if unknown := given.keys() - defaults.keys():
        raise TypeError(f"there is no option {min(unknown)!r}")
    return {"mode": mode, **defaults, **given}


class Writer:
    """Writes a dataset. No reader sees its rows before a commit.

    A `with` block commits at its end, and on an exception discards what came since the last commit. A value that
    would change raises `Error`; its row is left out, and the writer goes on.

    Python's own numbers fit a field as their JSON would, so `0.1` fits `float32`. NumPy's must fit exactly.

    Args:
        location: A folder or a URL.
        schema: A class with `@unischema`, or a `Schema`. Without it, an append takes the dataset's, and otherwise the
            first rows tell it.
        mode: `create` refuses a folder that holds anything. `append` adds a file, and several processes may at
            once. `replace` swaps the old dataset for the new in one step.
        rounding: With `nearest`, numbers are rounded to fit. One that is out of range is still an error.
        zstd: Compresses at this level; 1 is fast, and 3 is usual.
        petastorm: Writes Petastorm's layout.
        durable: With `False`, a commit does not wait for the disk.
        row_group_bytes: About how many bytes make a row group; by default 8 MiB.
        evolve: An append with a newer schema first evolves the dataset to it.
        allow_gaps: Appends to a dataset that lacks some of its files.
        retry_for: For how many seconds an object store's outage is ridden out; by default 180.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        schema: type[Any] | Schema | None = None,
        *,
        mode: Mode = "create",
        rounding: Literal["exact", "nearest"] = "exact",
        **options: Unpack[WriteOptions],
    ) -> None:
        self._location, self._options, self._rounding = (
            os.fspath(location),
            native_options(mode, options),
            rounding,
        )
        self._lock, self._has_ended = threading.RLock(), False
        self._native: _native.Writer | None = None
        if schema is not None:
            self._open(schema_of(schema)._native)

    def _open(self, schema: _native.Schema) -> _native.Writer:
        self._native = _native.Writer(self._location, schema, self._options, self._rounding)
        return self._native

    def _opened(self, example: Any = None) -> _native.Writer | None:
        """The writer, if the schema is known, or told by the class of `example` or by the dataset."""
        if self._has_ended:
            raise Error("the writer has ended")
        if self._native is not None:
            return self._native
        if hasattr(example, "__unischema__"):
            return self._open(schema_of(type(example))._native)
        if self._options["mode"] == "append":
            try:
                return self._open(
                    _native.Dataset(self._location, self._options | {"limits": None}, None).select(None)
                )
            except Error as error:
                # There is no dataset yet. Any other cause comes up again when the writer opens.
                if error.kind not in ("missing", "io"):
                    raise
        return None

    def _infer_from_rows(self, rows: Iterable[Any]) -> _native.Writer:
        inference = _native.Inference()
        for row in rows:
            inference.add_row(row)
        return self._open(inference.schema())

    def write(self, row: Any) -> None:
        """Checks one row, a dict or an object of a class with a schema, and takes a copy."""
        with self._lock:
            (self._native or self._opened(row) or self._infer_from_rows([row])).write(row)

    def write_batch(self, columns: Mapping[str, Any]) -> None:
        """Checks whole columns, and takes a copy of all their rows or of none.

        A column is a NumPy, PyTorch or JAX array whose first axis is the rows, a list with a value for each row, or
        any column of a batch.
        """
        plain, rows = plain_columns(columns)
        with self._lock:
            if (writer := self._opened()) is None:
                inference = _native.Inference()
                inference.add_columns(dict(columns))
                writer = self._open(inference.schema())
            writer.write_columns(plain, rows)

    def write_all(self, data: Any) -> None:
        """Writes rows, a dict of columns, a `Dataset`, or a table or stream of Arrow, Polars or pandas."""
        with self._lock:
            if isinstance(data, Mapping):
                self.write_batch(data)
            elif isinstance(data, Dataset):
                (self._opened() or self._open(data.schema._native)).write_reader(data._reader)
            elif (table := arrow_table(data)) is not None:
                stream = _native.ArrowStream(table.__arrow_c_stream__())
                if (writer := self._opened()) is None:
                    inference = _native.Inference()
                    stream.sample(inference, 1 << 62 if isinstance(table, Sized) else SAMPLE_BYTES)
                    writer = self._open(inference.schema())
                writer.write_arrow(stream)
            else:
                if isinstance(data, Selection) and self._opened() is None:
                    self._open(data.schema._native)
                self._write_rows(data)

    def _write_rows(self, data: Iterable[Any]) -> None:
        rows = iter(data)
        first = list(itertools.islice(rows, 1))
        if (writer := self._opened(*first)) is None:
            if isinstance(data, Sequence):
                writer = self._infer_from_rows(data)
            else:
                # A generator may fill the same dict or array again.
                first = copy.deepcopy(first)
                first += map(copy.deepcopy, itertools.islice(rows, sample_rows(first)))
                writer = self._infer_from_rows(first)
        for row in itertools.chain(first, rows):
            writer.write(row)

    def commit(self, key: str | None = None) -> bool:
        """Publishes the rows so far as one file, and goes on.

        If the dataset has a commit with this `key`, the rows are dropped and the result is false. So a task that is
        run again adds its rows once. Only an append takes a key.
        """
        with self._lock:
            return (self._opened() or self._infer_from_rows([])).commit(key)

    def finish(self) -> None:
        """Commits, and ends the writer."""
        with self._lock:
            writer, self._has_ended = self._opened() or self._infer_from_rows([]), True
            writer.finish()

    def abort(self) -> None:
        """Discards the rows since the last commit, and ends the writer."""
        with self._lock:
            self._has_ended = True
            if self._native is not None:
                self._native.abort()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if kind is None and not self._has_ended:
            self.finish()
        else:
            self.abort()


def sample_rows(first: list[Any]) -> int:
    """How many more rows like the first make a sample."""
    values = first[0].values() if first and isinstance(first[0], Mapping) else ()
    size = sum(
        len(value) if isinstance(value, bytes | str) else getattr(value, "nbytes", 8) for value in values
    )
    return max(min(SAMPLE_ROWS, SAMPLE_BYTES // max(size, 1)) - 1, 1)


def arrow_table(data: Any) -> Any:
    """`data` as something with Arrow's stream interface, if it is a table."""
    if hasattr(data, "with_format") and hasattr(data, "features") and hasattr(data, "num_rows"):
        return data.with_format("arrow")[:]  # Hugging Face's, with its selection applied.
    return data if hasattr(data, "__arrow_c_stream__") else None


def write(
    location: str | os.PathLike[str],
    data: Any,
    schema: type[Any] | Schema | None = None,
    *,
    mode: Mode = "create",
    key: str | None = None,
    rounding: Literal["exact", "nearest"] = "exact",
    **options: Unpack[WriteOptions],
) -> None:
    """Writes `data` in one commit, or nothing if any of it does not fit.

    `data` is what `Writer.write_all` takes, `key` is that of `Writer.commit`, and the rest is as for `Writer`. Without
    a schema, a list's is told by all of its rows, and an iterator's by its first thousand.
    """
    with Writer(location, schema, mode=mode, rounding=rounding, **options) as writer:
        writer.write_all(data)
        if key is not None:
            writer.commit(key)
