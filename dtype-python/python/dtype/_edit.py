"""Changing a dataset that has been written. Each call changes its folder in one step or not at all."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from . import _native
from ._classes import schema as schema_of
from ._dataset import Dataset, open
from ._given import plain_columns
from ._limits import Limits
from ._schema import Schema
from ._selection import Batch, names_of

Location = str | os.PathLike[str]
Columns = Mapping[str, Any]


class EditOptions(TypedDict, total=False):
    """What every change takes.

    Attributes:
        to: Leaves the dataset as it is, and writes the result there. An object store needs this.
        durable: With `False`, the change does not wait for the disk.
        retry_for: For how many seconds an object store's outage is ridden out; by default 180.
        limits: The limits for reading the rows.
    """

    to: Location | None
    durable: bool
    retry_for: float | None
    limits: Limits | None


def edit(
    location: Location,
    to: Location | None = None,
    durable: bool = True,
    retry_for: float | None = None,
    limits: Limits | None = None,
) -> _native.Edit:
    return _native.Edit(location, to, durable, retry_for, limits)


def evolve(
    location: Location,
    schema: type[Any] | Schema,
    *,
    drop: Sequence[str] = (),
    **options: Unpack[EditOptions],
) -> None:
    """Gives the dataset a newer schema, and drops only the fields that `drop` names.

    The schema may have new fields that are optional or have a default, new labels, other constraints, and new names
    whose `Alias` is the old. A writer with the older schema can go on appending.
    """
    edit(location, **options).evolve(schema_of(schema)._native, names_of(drop))


def delete(
    location: Location, condition: str, *, dry_run: bool = False, **options: Unpack[EditOptions]
) -> int:
    """Deletes the rows for which `condition` is true, and their bytes. Gives their number."""
    return edit(location, **options).delete(condition, dry_run)


def compact(
    location: Location,
    *,
    file_bytes: int | None = None,
    upgrade: bool = False,
    **options: Unpack[EditOptions],
) -> None:
    """Merges files up to `file_bytes`, by default 256 MiB. With `upgrade`, all get the newest format version."""
    edit(location, **options).compact(file_bytes, upgrade)


def set_note(
    location: Location,
    key: str,
    text: str | None,
    *,
    field: str | None = None,
    **options: Unpack[EditOptions],
) -> None:
    """Sets a note on a field, or on the dataset if none is named. `None` removes it."""
    edit(location, **options).set_note(field, key, text)


def add_columns(
    location: Location,
    values: Columns | Callable[[Batch], Columns],
    schema: type[Any] | Schema | None = None,
    *,
    inputs: Sequence[str] | None = None,
    batch_size: int = 256,
    rounding: Literal["exact", "nearest"] = "exact",
    **options: Unpack[EditOptions],
) -> None:
    """Adds fields to all rows.

    Args:
        location: The dataset.
        values: Arrays or lists in the order of the rows, or a function that makes such columns of each batch.
        schema: That of the new fields alone. Without it the arrays tell it, or an extra call with the first batch.
        inputs: The fields that the function gets; by default all.
        batch_size: How many rows the function gets at most.
        rounding: As for `Writer`.
    """
    change = edit(location, **options)
    if callable(values):
        data = open(location, columns=inputs, retry_for=options.get("retry_for"))
        added = inferred(values(data[:batch_size])) if schema is None else schema_of(schema)._native
        change.add_columns(
            data._reader.schema(), added, lambda batch: plain_columns(values(batch)), batch_size, rounding
        )
        return

    def part(start: int, end: int) -> tuple[dict[str, Any], int]:
        return plain_columns({name: column[start:end] for name, column in values.items()})

    added = inferred(values) if schema is None else schema_of(schema)._native
    change.add_values(added, plain_columns(values)[1], part, rounding)


def inferred(columns: Columns) -> _native.Schema:
    inference = _native.Inference()
    inference.add_columns(dict(columns))
    return inference.schema()


def diff(old: Dataset[Any] | type[Any] | Schema, new: Dataset[Any] | type[Any] | Schema) -> list[str]:
    """The lines of `dtype diff`: how two schemas differ, or the whole files of two datasets."""
    if isinstance(old, Dataset) and isinstance(new, Dataset):
        return old._files.diff(new._files)
    before, after = (side.schema if isinstance(side, Dataset) else schema_of(side) for side in (old, new))
    return _native.diff_schemas(before._native, after._native)
