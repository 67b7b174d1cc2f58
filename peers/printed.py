"""What the `dtype` command prints of a source."""

import json
from pathlib import Path
from typing import Any

from programs import Program


def rows_of(dtype: Program, path: Path | str, *options: object) -> list[Any]:
    """The rows that `cat` prints."""
    return [json.loads(line) for line in dtype("cat", path, *options).stdout.split("\n")[:-1]]


def converted(dtype: Program, path: Path, *options: object) -> list[Any]:
    """The rows of a source, which must be the same once it is converted to `path.dataset`."""
    rows, target = rows_of(dtype, path, *options), path.with_name(path.name + ".dataset")
    dtype("convert", path, target, "--replace", *options)
    if rows_of(dtype, target) != rows:
        raise AssertionError(f"{target} differs from its source")
    return rows


def types_of(dtype: Program, path: Path | str, *options: object) -> dict[str, str]:
    """The type of each column, as `schema` prints it."""
    header, *lines = dtype("schema", path, *options).stdout.split("\n\n")[0].splitlines()
    start = header.index("type")
    return {line[:start].rstrip(): line[start:].split("  ")[0] for line in lines}
