"""Converting and checking any format that the command reads."""

import os
import warnings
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
    format: str | None = None,
    skip_other_files: bool = False,
    rounding: Literal["exact", "nearest"] = "exact",
    limits: Limits | None = None,
    mode: Mode = "create",
    key: str | None = None,
    **options: Unpack[WriteOptions],
) -> int | None:
    """Does what `dtype convert` does, and gives the number of rows; `None` if a commit had the `key` already."""
    writing = native_options(mode, options)
    reading = writing | {"limits": limits}, (format, skip_other_files, rounding)
    fields = None if schema is None else schema_of(schema)._native, columns
    rows, skipped = _native.convert((source, destination), fields, key, reading, writing)
    for file in skipped:
        warnings.warn(f"{file}, and is left out", stacklevel=2)
    return rows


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
    allow_gaps: bool = False,
    retry_for: float | None = None,
    limits: Limits | None = None,
) -> Report:
    """Does what `dtype check` does: reads every row, and lists all that is wrong."""
    reading = (
        {"allow_gaps": allow_gaps, "retry_for": retry_for, "limits": limits},
        (format, skip_other_files, "exact"),
    )
    return Report(*_native.check(source, None if schema is None else schema_of(schema)._native, reading))
