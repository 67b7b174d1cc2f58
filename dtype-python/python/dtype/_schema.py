"""Schemas and their fields."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any

from . import _native


@dataclass(frozen=True)
class Field:
    """One named part of a row: a tensor, image, label or struct inside zero or more lists.

    Attributes:
        name: The stored name.
        type: All of the type in words, such as `list[_] of optional float32[n, 3]`.
        dtype: NumPy's name for a tensor's elements, or `str`, `bytes`, `decimal(p, s)` or `image`.
        shape: A tensor's axes: sizes, names, and `None` for any size.
        lists: The lengths of the lists around it, outermost first.
        nullable: Whether the whole value may be `None`.
        labels: A label's names. A batch holds positions among them.
        fields: A struct's schema.
        codec: How tensors are stored, if not as plain columns.
        zone: A time's zone.
        finite: Whether NaN and the infinities are refused.
        min: The least element that is admitted.
        max: The largest.
        below: An upper bound that is not admitted itself.
        description: What the field's author says of it.
    """

    name: str
    type: str
    dtype: str | None = field(repr=False)
    shape: tuple[int | str | None, ...] = field(repr=False)
    lists: tuple[int | str | None, ...] = field(repr=False)
    nullable: bool = field(repr=False)
    labels: tuple[str, ...] | None = field(repr=False)
    fields: "Schema | None" = field(repr=False)
    codec: str | None = field(repr=False)
    zone: str | None = field(repr=False)
    finite: bool = field(repr=False)
    min: float | None = field(repr=False)
    max: float | None = field(repr=False)
    below: float | None = field(repr=False)
    description: str = field(repr=False)
    _owner: "Schema" = field(repr=False, compare=False)


class Schema:
    """The fields of a row, in order. `dt.schema(cls)` gives a class's, and `data.schema` a dataset's."""

    def __init__(self, native: _native.Schema) -> None:
        self._native = native

    @staticmethod
    def from_json(text: str) -> "Schema":
        """Reads a schema file, as `dtype schema --json` prints it."""
        return Schema(_native.Schema(text))

    def to_json(self) -> str:
        """The schema file."""
        return self._native.to_json()

    def to_python(self) -> str:
        """The source of a class `Row` that reads such rows."""
        return self._native.python_source()

    def to_rust(self) -> str:
        """The source of a Rust struct `Row` that reads such rows."""
        return self._native.rust_source()

    @property
    def name(self) -> str:
        """That of the class or struct. It has no bearing on what data fits."""
        return str(self._spec["name"])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the fields."""
        return tuple(self._native.names())

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """The fields."""
        return tuple(self._field(index, spec) for index, spec in enumerate(self._spec["fields"]))

    def select(self, *names: str) -> "Schema":
        """The schema of these fields alone, in this order."""
        return Schema(self._native.select(names))

    @cached_property
    def _spec(self) -> Any:
        return json.loads(self.to_json())

    def _field(self, index: int, spec: dict[str, Any]) -> Field:
        shape, lists = (
            tuple(None if axis == "_" else axis for axis in spec.get(key, ())) for key in ("shape", "lists")
        )
        inner = self._native.inner(index)
        return Field(
            name=spec["name"],
            type=self._native.field_type(index),
            dtype=spec.get("dtype"),
            shape=shape,
            lists=lists,
            nullable=spec.get("nullable", False),
            labels=tuple(spec["labels"]) if "labels" in spec else None,
            fields=None if inner is None else Schema(inner),
            codec=spec.get("codec"),
            zone=spec.get("zone"),
            finite=spec.get("finite", False),
            min=spec.get("min"),
            max=spec.get("max"),
            below=spec.get("below"),
            description=spec.get("description", ""),
            _owner=self,
        )

    def __getitem__(self, name: str) -> Field:
        """The field called `name`."""
        return self.select(name).fields[0]

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self._native == other._native

    def __hash__(self) -> int:
        return hash(self.names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema.from_json, (self.to_json(),)

    def __repr__(self) -> str:
        return self._native.text()

    def _repr_html_(self) -> str:
        return (
            f"<table><tr><th>field</th><th>type</th><th>codec</th><th></th></tr>{self._html_rows('')}</table>"
        )

    def _html_rows(self, prefix: str) -> str:
        rows = []
        for own in self:
            cells = (prefix + own.name, own.type, own.codec or "", own.description)
            rows += [
                "<tr>",
                *(f'<td style="text-align: left">{escape(cell)}</td>' for cell in cells),
                "</tr>",
            ]
            if own.fields is not None:
                rows.append(own.fields._html_rows(f"{prefix}{own.name}."))
        return "".join(rows)
