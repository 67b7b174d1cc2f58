"""From a type annotation to a field's entry in the schema's JSON."""

import decimal
import enum
import json
import types
import typing
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Annotated, Any, TypeVar, get_args, get_origin

import numpy as np

from ._dtypes import name_of
from ._errors import Error
from ._given import Unfit, label_of
from ._images import Encoded
from ._loads import TIME_DTYPES, Convert, dict_of, time_of, uuid_of
from ._marks import Alias, Doc, DType, Mark, Rename, Shape, Variant, Zone

M = TypeVar("M", bound=Mark)

BUILTINS = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


@dataclass(frozen=True)
class Stored:
    """How the values of one annotation are stored."""

    spec: dict[str, Any]
    load: Convert | None = None  # From what a row's dict holds; `None` where that is the value itself.
    store: Convert | None = None  # The inverse.
    stacks: bool = False  # As in Rust, a list of numbers is a tensor.


def refusal(message: str) -> Error:
    return Error(message, "schema")


def split_marks(annotation: Any) -> tuple[Any, list[Mark]]:
    """The bare type and our marks on it. Those of other libraries are ignored."""
    if get_origin(annotation) is not Annotated:
        return annotation, []
    bare, *extras = get_args(annotation)
    # A mark without arguments may be given as its class.
    extras = [extra() if isinstance(extra, type) and issubclass(extra, Mark) else extra for extra in extras]
    extras = [DType(extra) if isinstance(extra, np.dtype) else extra for extra in extras]
    return bare, [extra for extra in extras if isinstance(extra, Mark)]


def stored(annotation: Any, outer: Sequence[Mark] = ()) -> Stored:
    """`outer` are the marks on the lists and options around it that concern the item."""
    bare, own = split_marks(annotation)
    marks, origin, arguments = [*own, *outer], get_origin(bare), get_args(bare)
    if hasattr(bare, "__supertype__") or hasattr(bare, "__value__"):  # A NewType, or an alias.
        return stored(getattr(bare, "__supertype__", None) or bare.__value__, marks)
    if origin in (typing.Union, types.UnionType) and types.NoneType in arguments:
        present = tuple(member for member in arguments if member is not types.NoneType)
        return optional(stored(typing.Union[present], marks))  # noqa: UP007
    if origin in (list, Sequence) and arguments:
        return listed(arguments[0], marks)
    if origin in (typing.Union, types.UnionType):
        found = variants(arguments)
    elif variant := last(Variant, marks):
        found = variants([Annotated[bare, variant]])
    elif origin in (dict, Mapping) and arguments:
        found = mapped(
            arguments[0], arguments[1], [mark for mark in marks if not isinstance(mark, Alias | Doc | Rename)]
        )
        marks = [mark for mark in marks if isinstance(mark, Alias | Doc | Rename)]
    else:
        found = item(bare, last(Shape, marks), last(Zone, marks))
    spec = found.spec | {key: value for mark in marks for key, value in mark.spec().items()}
    if aliases := [mark.name for mark in marks if isinstance(mark, Alias)]:
        spec["aliases"] = aliases
    if spec.get("dtype") in ("datetime64", "timedelta64", "decimal", "object") and not any(
        isinstance(mark, DType) for mark in marks
    ):
        raise refusal('the class does not tell the dtype; add one such as `dt.DType("datetime64[us]")`')
    if bare is Encoded and spec["dtype"] == "image" and "shape" in spec:
        spec["dtype"] = "uint8"
    return replace(found, spec=spec, stacks=found.stacks and "codec" not in spec)


def last(kind: type[M], marks: Sequence[Mark]) -> M | None:
    return next((mark for mark in reversed(marks) if isinstance(mark, kind)), None)


def variants(members: Sequence[Any]) -> Stored:
    """A union of classes is an enum with data: a label, and a nullable struct for each class that has fields."""
    labels = {}
    for cls, marks in map(split_marks, members):
        if "__unischema__" not in getattr(cls, "__dict__", {}):
            raise refusal("a union holds `None` and either one type, or classes with `@dt.unischema`")
        labels[cls] = (last(Variant, marks) or Variant(cls.__name__)).name
    if len(labels) < len(members):
        raise refusal("a class can be only one variant of a union")
    classes = {label: item(cls, None, None) for cls, label in labels.items()}
    with_data = {
        label: own.spec | {"name": label, "nullable": True}
        for label, own in classes.items()
        if own.spec["fields"]
    }

    def store(value: Any) -> Any:
        if (label := labels.get(type(value))) is None:
            return Unfit(value)
        return {"kind": label, label: value} if label in with_data else {"kind": label}

    def load(row: dict[str, Any]) -> Any:
        return (classes[row["kind"]].load or same)(row[row["kind"]] if row["kind"] in with_data else {})

    fields = [{"name": "kind", "labels": list(labels.values())}, *with_data.values()]
    return Stored(
        {"struct": "Or".join(cls.__name__ for cls in labels), "enum": True, "fields": fields}, load, store
    )


def mapped(keys: Any, values: Any, marks: Sequence[Mark]) -> Stored:
    """A list of `{key, value}`, in the dict's order. `marks` are those of the values."""
    key, value = stored(keys), stored(values, marks)
    store_key, store_value = key.store or same, value.store or same

    def store(given: Any) -> Any:
        if not isinstance(given, Mapping):
            return Unfit(given)
        return [{"key": store_key(own), "value": store_value(given[own])} for own in given]

    fields = [key.spec | {"name": "key"}, value.spec | {"name": "value"}]
    spec = {"struct": "Entry", "lists": [None], "nullable_items": [False], "fields": fields}
    return Stored(spec, dict_of(key.load or same, value.load or same), store)


def same(value: Any) -> Any:
    return value


def optional(inner: Stored) -> Stored:
    return Stored(inner.spec | {"nullable": True}, unless_none(inner.load), unless_none(inner.store))


def unless_none(convert: Convert | None) -> Convert | None:
    return convert and (lambda value: None if value is None else convert(value))


def each(convert: Convert | None) -> Convert | None:
    return convert and (lambda values: [convert(value) for value in values])


def listed(items: Any, marks: list[Mark]) -> Stored:
    """A `Shape` on a list gives its length, and may go on with the axes of its items."""
    length, *axes = (last(Shape, marks) or Shape()).axes or [None]
    inner = stored(
        items, [mark for mark in marks if not isinstance(mark, Shape)] + [Shape(*axes)] * bool(axes)
    )
    spec = dict(inner.spec)
    if inner.stacks:
        spec["shape"] = [length, *spec.get("shape", [])]
        return Stored(spec, each(inner.load) or list, each(inner.store), stacks=isinstance(length, int))
    spec["nullable_items"] = [spec.pop("nullable", False), *spec.get("nullable_items", [])]
    spec["lists"] = [length, *spec.get("lists", [])]
    return Stored(spec, each(inner.load), each(inner.store))


def item(bare: Any, shape: Shape | None, zone: Zone | None) -> Stored:
    axes = {} if shape is None else {"shape": list(shape.axes)}
    if bare is np.ndarray or get_origin(bare) is np.ndarray:
        if shape is None:
            raise refusal(
                "an array does not tell its rank; annotate it with a shape such as `dt.Shape(None, 3)`"
            )
        elements = get_args(get_args(bare)[1]) if get_args(bare) else ()
        dtype = name_of(elements[0]) if elements and is_concrete(elements[0]) else "object"
        return Stored({"dtype": dtype, **axes}, None if shape.axes else np.asarray)
    if bare is Encoded:
        return Stored({"dtype": "image", "codec": "image", "encoded": True, **axes})
    if shape is not None and shape.axes:
        raise refusal("only an array, a list or `Encoded` has a shape")
    if bare in BUILTINS:
        return Stored({"dtype": BUILTINS[bare]}, bare, stacks=True)
    if bare in (str, bytes, np.str_, np.bytes_):
        return Stored({"dtype": name_of(bare)})
    if is_concrete(bare):
        return Stored({"dtype": name_of(bare)}, stacks=True)
    if bare is decimal.Decimal:
        return Stored({"dtype": "decimal"}, stacks=True)
    if bare in TIME_DTYPES:
        return Stored({"dtype": TIME_DTYPES[bare]}, time_of(bare, zone.name if zone else None), stacks=True)
    if bare is uuid.UUID:
        return Stored({"dtype": "str"}, uuid_of)
    if isinstance(bare, type) and issubclass(bare, PurePath):
        return Stored({"dtype": "str"}, bare)
    if isinstance(bare, enum.EnumMeta):
        members: dict[str, Any] = {label_of(own): own for own in typing.cast(Any, bare)}
        return Stored({"labels": list(members)}, members.__getitem__)
    if (row := getattr(bare, "__dict__", {}).get("__unischema__")) is not None:
        return Stored(
            {"struct": row.schema.name, "fields": json.loads(row.schema.to_json())["fields"]}, row.load
        )
    raise refusal(f"`{bare!r}` cannot be stored; to leave the field out, annotate it with `dt.Skip()`")


def is_concrete(element: Any) -> bool:
    """Whether it is one of NumPy's scalar classes, and not an abstract one such as `np.floating`."""
    abstract = (
        np.generic,
        np.number,
        np.integer,
        np.signedinteger,
        np.unsignedinteger,
        np.inexact,
        np.floating,
        np.complexfloating,
    )
    return isinstance(element, type) and issubclass(element, np.generic) and element not in abstract
