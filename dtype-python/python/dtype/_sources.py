"""Converting, exporting and checking any format that the command reads."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from . import _native
from ._classes import schema as schema_of
from ._errors import Error
from ._limits import Limits
from ._schema import Schema
from ._writer import Mode, WriteOptions, native_options


def convert(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    schema: type[Any] | Schema | None = None,
    *,
    columns: Sequence[str] = (),
    condition: str | None = None,
    format: str | None = None,
    skip_other_files: bool = False,
    unstack: bool = False,
    rounding: Literal["exact", "nearest"] = "exact",
    limits: Limits | None = None,
    mode: Mode = "create",
    key: str | None = None,
    **options: Unpack[WriteOptions],
) -> int | None:
    """Does what `dtype convert` does, and gives the number of rows; `None` if a commit had the `key` already."""
    writing = native_options(mode, options)
    reading = writing | {"limits": limits}, choices(format, skip_other_files, unstack, rounding, condition)
    fields = None if schema is None else schema_of(schema)._native, columns
    return _native.convert((source, destination), fields, key, reading, writing)


def export(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    *,
    columns: Sequence[str] = (),
    condition: str | None = None,
    replace: bool = False,
    format: str | None = None,
    skip_other_files: bool = False,
    unstack: bool = False,
    allow_gaps: bool = False,
    retry_for: float | None = None,
    limits: Limits | None = None,
) -> int:
    """Does what `dtype export` does: saves columns in an `.npz` or a safetensors file. Gives the number of rows."""
    reading = {"allow_gaps": allow_gaps, "retry_for": retry_for, "limits": limits}
    chosen = choices(format, skip_other_files, unstack, "exact", condition)
    return _native.export((source, destination), columns, replace, (reading, chosen))


def choices(
    format: str | None, skip_other_files: bool, unstack: bool, rounding: str, condition: str | None
) -> dict[str, Any]:
    """What the native module takes of how a source is opened."""
    return {
        "format": format,
        "skip_other_files": skip_other_files,
        "unstack": unstack,
        "rounding": rounding,
        "condition": condition,
    }


@dataclass(frozen=True)
class Report:
    """What `check` has found. It is true if all is well.

    Attributes:
        rows: How many were checked.
        faults: How many values were refused, and how many parts of files were damaged.
        errors: The first few of each field and file.
    """

    rows: int
    faults: int
    errors: list[Error]

    def __bool__(self) -> bool:
        return not self.faults


def check(
    source: str | os.PathLike[str],
    schema: type[Any] | Schema | None = None,
    *,
    format: str | None = None,
    skip_other_files: bool = False,
    unstack: bool = False,
    rounding: Literal["exact", "nearest"] = "exact",
    allow_gaps: bool = False,
    retry_for: float | None = None,
    limits: Limits | None = None,
) -> Report:
    """Does what `dtype check` does: reads every row, and lists all that is wrong."""
    reading = (
        {"allow_gaps": allow_gaps, "retry_for": retry_for, "limits": limits},
        choices(format, skip_other_files, unstack, rounding, None),
    )
    return Report(*_native.check(source, None if schema is None else schema_of(schema)._native, reading))
