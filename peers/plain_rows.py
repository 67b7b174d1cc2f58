"""Rows as plain Python values, so that ours and any engine's can be compared exactly."""

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from programs import Program

Spec = dict[str, Any]


def field(name: str, dtype: str | None = None, shape: Iterable[int | str] = (), **more: Any) -> Spec:
    """A field of a schema's JSON."""
    return {"name": name, **({"dtype": dtype, "shape": list(shape)} if dtype else {}), **more}


def spelled(value: Any) -> Any:
    """`value` as JSON spells it, with floats at their exact value."""
    match value:
        case dict():
            return {name: spelled(item) for name, item in value.items()}
        case list() | tuple():
            return [spelled(item) for item in value]
        case np.ndarray():
            return spelled(list(value) if value.ndim else value[()])
        case np.datetime64() | np.timedelta64() if np.isnat(value):
            return "NaT"
        case np.datetime64():
            return str(value)
        case np.timedelta64():
            return int(value.astype(np.int64))
        case np.generic():
            return spelled(value.item())
        case complex():
            return spelled([value.real, value.imag])
        case float() if not np.isfinite(value):
            return json.dumps(value)
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case Decimal():
            return format(value, "f")
    return value


def assert_same(found: Any, expected: Any, at: str = "rows") -> None:
    """Compares what we printed with values whose NumPy types say how precise the print is."""
    if isinstance(expected, np.ndarray):
        expected = list(expected) if expected.ndim else expected[()]
    if isinstance(expected, np.complexfloating):
        expected = [expected.real, expected.imag]
    if isinstance(expected, dict):
        assert isinstance(found, dict) and found.keys() == expected.keys(), (at, found, expected)
        for name, item in expected.items():
            assert_same(found[name], item, f"{at}.{name}")
    elif isinstance(expected, list):
        assert isinstance(found, list) and len(found) == len(expected), (at, found, expected)
        for index, item in enumerate(expected):
            assert_same(found[index], item, f"{at}[{index}]")
    elif isinstance(expected, np.datetime64) and not np.isnat(expected):
        assert np.datetime64(found) == expected, (at, found, expected)
    else:
        if isinstance(found, float) and isinstance(expected, np.generic) and expected.dtype.kind in "fV":
            found = float(type(expected)(found))
        # `repr` tells 1 from 1.0 and True, and 0.0 from -0.0.
        assert repr(found) == repr(spelled(expected)), (at, found, expected)


@dataclass(frozen=True)
class Datasets:
    """Drives `src/bin/datasets.rs`."""

    program: Program
    schema_file: Path

    def _saved(self, fields: list[Spec]) -> Path:
        self.schema_file.write_text(json.dumps({"fields": fields}))
        return self.schema_file

    def write(self, path: Path, fields: list[Spec], rows: Iterable[Any], *flags: str) -> None:
        """Commits `rows`."""
        lines = "".join(json.dumps(spelled(row)) + "\n" for row in rows)
        self.program("write", path, self._saved(fields), *flags, stdin=lines)

    def read(self, path: Path, *fields: Spec) -> list[Any]:
        """All rows, with the dataset's schema unless fields are given."""
        return parse_lines(self.program("cat", path, *([self._saved(list(fields))] if fields else [])).stdout)

    def refusal(self, path: Path, *fields: Spec) -> str:
        """The error that reading ends in."""
        return self.program("cat", path, *([self._saved(list(fields))] if fields else []), status=1).stderr

    def schema(self, path: Path) -> list[str]:
        """A line for each field, then one for each column that cannot be read."""
        return self.program("schema", path).stdout.splitlines()


def parse_lines(text: str) -> list[Any]:
    """The values of JSON Lines."""
    return [json.loads(line) for line in text.split("\n") if line]
