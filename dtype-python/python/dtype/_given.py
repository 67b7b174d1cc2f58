"""The objects of other libraries, as the few kinds that the extension converts."""

import datetime
import enum
import json
import sys
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import numpy as np

from . import _native
from ._columns import Labels, Masked, Ragged, rows_of, with_nulls, zipped
from ._dtypes import SMALL_FLOATS, name_of, numpy_dtype
from ._errors import Error
from ._images import Encoded

# Pillow's other modes, such as a palette, have pixels that mean something else than their numbers.
PLAIN_IMAGE_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "F")


@dataclass
class Unfit:
    """A value that its annotation does not admit. The extension refuses it, and so names its row and field."""

    value: Any


def label_of(member: enum.Enum) -> str:
    """Its value if that is text, and else its name."""
    return member.value if isinstance(member.value, str) else member.name


def simplified(value: Any) -> tuple[str, Any]:
    """What kind of value it is, and its plain form. The kind `other` comes with words for an error."""
    match value:
        case Unfit():
            value = value.value
        case enum.Enum():
            return "plain", label_of(value)
        case np.ma.MaskedArray() if (mask := np.ma.getmaskarray(value)).any():
            return ("plain", None) if mask.all() else ("other", "an array with only some elements masked")
        case str() | PurePath() | uuid.UUID():
            return "plain", str.__str__(value) if isinstance(value, str) else str(value)
        case bytes() | bytearray():
            return "plain", bytes(value)
        case Encoded():
            return "image", value.bytes
        case Decimal():
            return "decimal", format(value, "f" if abs(value.adjusted()) < 100 else "")
        case datetime.date() | datetime.timedelta():
            return simplified_time(value)
        case Mapping():
            return "plain", dict(value)
        case tuple() if hasattr(value, "_asdict"):
            return "plain", value._asdict()
        case _ if hasattr(value, "getbands") and value.mode not in PLAIN_IMAGE_MODES:
            return "other", f"an image of the mode {value.mode}; convert it first"
        case _ if (array := as_array(value)) is not None:
            if array.dtype.kind in "OSTU":
                return (
                    ("objects", (array.ravel().tolist(), array.shape))
                    if array.ndim
                    else simplified_item(array.item())
                )
            return "plain", array
        case Sequence():
            return "plain", list(value)
    return "other", f"an object of the class `{type(value).__name__}`"


def simplified_item(value: Any) -> tuple[str, Any]:
    return ("plain", value) if value is None or type(value) in (bool, int, float) else simplified(value)


def simplified_time(value: Any) -> tuple[str, Any]:
    is_aware = isinstance(value, datetime.datetime) and value.tzinfo is not None
    # pandas' classes have nanoseconds.
    if exact := getattr(value, "to_datetime64", None) or getattr(value, "to_timedelta64", None):
        return "instant" if is_aware else "plain", exact()
    if is_aware:
        return "instant", np.datetime64(value.replace(tzinfo=None), "us") - np.timedelta64(
            value.utcoffset(), "us"
        )
    if isinstance(value, datetime.date):
        return "plain", np.datetime64(value)
    ticks = value // datetime.timedelta(microseconds=1)
    return ("plain", np.timedelta64(ticks, "us")) if abs(ticks) < 2**63 else ("other", "over 292,000 years")


def as_array(value: Any) -> Any:
    """A contiguous NumPy array in this machine's byte order; `None` if it is no array."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        name = str(value.dtype).removeprefix("torch.")
        if name not in SMALL_FLOATS:
            return as_array(value.numpy(force=True))
        bits = value.detach().view(torch.int16 if value.itemsize == 2 else torch.int8)
        return as_array(bits.numpy(force=True).view(numpy_dtype(name)))
    if not (
        hasattr(value, "__array__") or hasattr(value, "__array_interface__") or isinstance(value, memoryview)
    ):
        return None
    array = np.asarray(value)
    if not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder("="), order="C")
    return array if array.flags.forc else array.copy()


def plain_column(column: Any) -> Any:
    """An array whose first axis is the rows, a flat `Ragged`, or a list of the rows' values."""
    match column:
        case Labels():
            return np.array(column.names, object)[np.asarray(column)].tolist()
        case np.ma.MaskedArray():
            return rows_of(column) if np.ma.is_masked(column) else plain_column(column.data)
        case Masked():
            return plain_column(np.ma.MaskedArray(as_array(column.values), as_array(column.mask)))
        case Ragged():
            return flat(column) or column.tolist()
        case Mapping():
            return zipped(plain_columns(column)[0], getattr(column, "mask", None))
        case str() | bytes():
            pass
        case list() | tuple() | range():
            return column
        # Arrow's, Polars' and pandas' own types would give NaN for a null, and floats for the integers beside it.
        case _ if hasattr(column, "__arrow_c_array__") or hasattr(column, "to_pylist"):
            return plain_or_listed(column, column.null_count, column.to_pylist)
        case _ if hasattr(column, "null_count") and hasattr(column, "to_list"):
            return plain_or_listed(column, column.null_count(), column.to_list)
        case _ if hasattr(column, "isna") and not (
            isinstance(column.dtype, np.dtype) and column.dtype != object
        ):
            return with_nulls(column.tolist(), np.asarray(column.isna()))
        case _ if (array := as_array(column)) is not None and array.ndim:
            return array
    raise Error(f"expected a column, found a `{type(column).__name__}`", "shape")


def flat(column: Ragged) -> Ragged | None:
    """The column in NumPy's format, if it is numbers without nulls, which need not be cut into rows."""
    values, shapes = column._values, np.ascontiguousarray(column.shapes, np.int64)
    if (
        type(values) is not np.ndarray
        or values.ndim != 1
        or values.dtype.kind in "OSTU"
        or np.any(column.mask)
    ):
        return None
    if not np.array_equal(np.diff(column.offsets), shapes.prod(axis=1)):
        raise Error("the offsets of a Ragged disagree with its shapes", "shape")
    values = as_array(values[column.offsets[0] : column.offsets[-1]])
    return Ragged(values, column.offsets - column.offsets[0], shapes)


def stacked_items(value: Any) -> list[Any] | None:
    """The items of a list, if it comes as a batch holds it: as a masked array, or a dict of columns."""
    if isinstance(value, np.ma.MaskedArray) and value.ndim or isinstance(value, dict | Ragged):
        return list(plain_column(value))
    return None


def plain_or_listed(column: Any, nulls: int, listed: Any) -> Any:
    array = None if nulls else np.asarray(column)
    return array if array is not None and array.dtype.kind in "biuf" and array.ndim == 1 else listed()


def plain_columns(columns: Mapping[str, Any]) -> tuple[dict[str, Any], int]:
    """Each column as `plain_column` gives it, and the number of rows."""
    plain: dict[str, Any] = {}
    for name, column in columns.items():
        try:
            plain[name] = plain_column(column)
        except Error as error:
            raise Error(f"`{name}`: {error}", error.kind, name) from None
        first = next(iter(plain))
        if len(plain[name]) != len(plain[first]):
            raise Error(
                f"`{name}`: expected {len(plain[first])} rows, as in `{first}`, found {len(plain[name])}",
                "shape",
                name,
            )
    return plain, len(next(iter(plain.values()), ()))


def schema_or_rows(column: Any) -> Any:
    """A schema of one field if the column has a type of its own, and else its rows."""
    is_masked = isinstance(column, np.ma.MaskedArray)
    plain = column.data if is_masked else plain_column(column)
    spec: dict[str, Any]
    if isinstance(column, Labels):
        spec = {"labels": column.names}
    elif isinstance(plain, np.ndarray) and plain.dtype != object:
        spec = {"dtype": name_of(plain.dtype), "shape": plain.shape[1:], "nullable": is_masked}
    elif isinstance(plain, Ragged):
        inner = [int(sizes[0]) if np.all(sizes == sizes[0]) else "_" for sizes in plain.shapes.T[1:]]
        spec = {"dtype": name_of(plain.values.dtype), "shape": ["_", *inner]}
    else:
        return plain_column(column) if is_masked else plain
    return _native.Schema(json.dumps({"fields": [{"name": "", **spec}]}))
