"""One row or one field as a file of its own."""

from typing import Any, Literal, TypeVar, overload

from . import _native
from ._classes import row_class
from ._classes import schema as schema_of
from ._limits import Limits
from ._schema import Field, Schema

R = TypeVar("R")


def encode(
    row: Any, schema: type[Any] | Schema | None = None, *, rounding: Literal["exact", "nearest"] = "exact"
) -> bytes:
    """Checks a row, and gives it as an `.npz` that `np.load` opens. A dict without a schema tells its own."""
    if schema is None and not hasattr(row, "__unischema__"):
        inference = _native.Inference()
        inference.add_row(row)
        return _native.encode(inference.schema(), row, rounding)
    return _native.encode(schema_of(type(row) if schema is None else schema)._native, row, rounding)


@overload
def decode(data: bytes, row: type[R], *, limits: Limits | None = None) -> R: ...
@overload
def decode(data: bytes, row: Schema | None = None, *, limits: Limits | None = None) -> dict[str, Any]: ...
def decode(data: bytes, row: type[Any] | Schema | None = None, *, limits: Limits | None = None) -> Any:
    """Reads and checks an `.npz`, as an object of the class `row` or else as a dict."""
    found = _native.decode(None if row is None else schema_of(row)._native, bytes(data), limits)
    return cls.load(found) if (cls := row_class(row)) else found


def encode_field(field: Field, value: Any) -> bytes:
    """Checks one value of a field, such as `schema["photo"]`, and gives the file that Petastorm's codec would."""
    return _native.encode_field(field._owner._native, field._owner.names.index(field.name), value)


def decode_field(field: Field, data: bytes, *, limits: Limits | None = None) -> Any:
    """Reads and checks what `encode_field` or one of Petastorm's codecs wrote."""
    return _native.decode_field(
        field._owner._native, field._owner.names.index(field.name), bytes(data), limits
    )
