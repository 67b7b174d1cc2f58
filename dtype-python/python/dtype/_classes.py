"""`@unischema`: a dataclass with a schema."""

import dataclasses
import json
import sys
import typing
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform, get_type_hints, overload

import numpy as np

from ._annotations import Stored, split_marks, stored
from ._errors import Error
from ._marks import Skip
from ._schema import Schema

T = TypeVar("T")


class RowClass:
    """Turns the objects of one class into dicts by stored name, and back."""

    def __init__(self, cls: Any, hints: dict[str, Any]) -> None:
        self.cls = cls
        self.fields: list[tuple[str, str, Stored]] = []  # The attribute, the stored name and the type.
        self.set_later = [field.name for field in dataclasses.fields(cls) if not field.init]
        defaults = []
        for field in dataclasses.fields(cls):
            has_default = (
                field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
            )
            try:
                if any(isinstance(mark, Skip) for mark in split_marks(hints[field.name])[1]):
                    if field.init and not has_default:
                        raise Error("a field that is skipped needs a default", "schema")
                    continue
                own = stored(hints[field.name])
            except Error as error:
                raise Error(f"`{cls.__name__}.{field.name}`: {error}", error.kind, field.name) from None
            name = own.spec.get("name", field.name)
            self.fields.append((field.name, name, own))
            # An optional field that the data lacks is `None`, whatever its default.
            if has_default and not own.spec.get("nullable"):
                value = (
                    field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
                )
                defaults.append((name, own.store(value) if own.store else value))
        specs = [own.spec | {"name": name} for _, name, own in self.fields]
        plain = Schema.from_json(json.dumps({"name": cls.__name__, "fields": specs}, default=int))
        self.schema = Schema(plain._native.with_defaults(defaults))

    def store(self, row: Any) -> dict[str, Any]:
        return {
            name: own.store(getattr(row, attribute)) if own.store else getattr(row, attribute)
            for attribute, name, own in self.fields
        }

    def load(self, row: dict[str, Any]) -> Any:
        values = {}
        for attribute, name, own in self.fields:
            try:
                values[attribute] = own.load(row[name]) if own.load else row[name]
            except Error as error:
                raise in_field(error, name) from None
        later = {attribute: values.pop(attribute) for attribute in self.set_later if attribute in values}
        made = self.cls(**values)
        for attribute, value in later.items():
            object.__setattr__(made, attribute, value)
        return made


def in_field(error: Error, name: str) -> Error:
    path = f"{name}.{error.path}" if error.path else name
    return Error(f"`{path}`: {str(error).removeprefix(f'`{error.path}`: ')}", error.kind, path)


def equal(left: Any, right: Any) -> bool:
    """`==`, with arrays compared as a whole."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(value, right[key]) for key, value in left.items())
    return bool(left == right)


def equal_rows(left: Any, right: Any) -> Any:
    if type(left) is not type(right):
        return NotImplemented
    compared = (field.name for field in dataclasses.fields(left) if field.compare)
    return all(equal(getattr(left, name), getattr(right, name)) for name in compared)


@overload
def unischema(cls: type[T], /) -> type[T]: ...
@overload
def unischema(
    *, frozen: bool = False, kw_only: bool = False, slots: bool = False
) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(dataclasses.field,))
def unischema(cls: type[T] | None = None, /, **options: bool) -> Any:
    """Makes a typed class a dataclass, and gives it the schema that Rust's derive would.

    >>> from typing import Annotated
    >>> from numpy.typing import NDArray
    >>> import dtype as dt
    >>> @dt.unischema
    ... class Scan:
    ...     id: np.int64
    ...     points: Annotated[NDArray[np.float32], dt.Shape("n", 3)]
    ...     note: str | None = None
    >>> dt.schema(Scan)
    Scan
      id: int64
      points: float32[n, 3]
      note: optional str

    The options are those of `dataclass`. Objects compare their arrays as a whole.
    """
    # Annotations that are strings may name classes of the calling function.
    names = dict(sys._getframe(1).f_locals)

    def decorate(cls: Any) -> Any:
        if "__dataclass_fields__" not in vars(cls):
            has_own_equality = "__eq__" in vars(cls)
            cls = dataclasses.dataclass(cls, **options)
            if not has_own_equality:
                cls.__eq__ = equal_rows
        nested = {name: value for name, value in vars(cls).items() if isinstance(value, type)}
        cls.__unischema__ = RowClass(cls, get_type_hints(cls, localns=names | nested, include_extras=True))
        return cls

    return decorate if cls is None else decorate(cls)


def row_class(cls: type[Any] | Schema | None) -> RowClass | None:
    """`None` unless it is a class."""
    if cls is None or isinstance(cls, Schema):
        return None
    found = getattr(cls, "__dict__", {}).get("__unischema__")
    if not isinstance(found, RowClass):
        raise Error(f"expected a Schema or a class with `@dt.unischema`, found {cls!r}")
    return found


def schema(cls: type[Any] | Schema) -> Schema:
    """The schema of a class with `@unischema`."""
    found = row_class(cls)
    return found.schema if found else typing.cast(Schema, cls)
