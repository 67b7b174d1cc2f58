"""Seeded rows for any schema, with every bit pattern, and a comparison by bits."""

import dataclasses
from decimal import Decimal
from typing import Any

import cv2
import numpy as np

import dtype as dt

TEXTS = ["", "a", "naïve", "\0x", "二\n'\"", "x" * 70]


def elements(rng: np.random.Generator, name: str, shape: list[int]) -> Any:
    count = int(np.prod(shape))
    objects: list[Any]
    if name in ("str", "bytes"):
        objects = [
            text if name == "str" else text.encode()
            for text in (TEXTS[at] for at in rng.integers(0, len(TEXTS), count))
        ]
    elif name.startswith("decimal"):
        objects = [Decimal(int(number)).scaleb(-2) for number in rng.integers(-(10**9), 10**9, count)]
    elif name == "bool":
        return (rng.random(shape) < 0.5) if shape else np.bool_(rng.random() < 0.5)
    else:
        return np.frombuffer(rng.bytes(count * np.dtype(name).itemsize), name).reshape(shape)[()]
    return np.array(objects, object).reshape(shape)[()]


def value(rng: np.random.Generator, field: dt.Field, words: list[str], named: dict[str, int]) -> Any:
    """`words` are those of the field's type that are still to come."""

    def size(axis: Any) -> int:
        least = 1 if field.codec in ("png", "image") else 0
        found = axis if isinstance(axis, int) else int(rng.integers(least, 4))
        return named.setdefault(axis, found) if isinstance(axis, str) else found

    if words[0] == "optional":
        return None if rng.random() < 0.3 else value(rng, field, words[1:], named)
    if words[0].startswith("list["):
        length = field.lists[-sum(word.startswith("list[") for word in words)]
        return [value(rng, field, words[2:], named) for _ in range(size(length))]
    if field.fields is not None:
        return row(rng, field.fields)
    if field.labels is not None:
        return field.labels[rng.integers(len(field.labels))]
    if field.dtype == "image":
        return dt.Encoded(cv2.imencode(".png", elements(rng, "uint8", [2, 3]))[1].tobytes())
    return elements(rng, str(field.dtype), [size(axis) for axis in field.shape])


def row(rng: np.random.Generator, schema: dt.Schema) -> dict[str, Any]:
    named: dict[str, int] = {}
    return {field.name: value(rng, field, field.type.split(), named) for field in schema}


def schema_spec(rng: np.random.Generator, depth: int = 0) -> list[dict[str, Any]]:
    dtypes = "bool int8 uint64 bfloat16 float32 complex128 float8_e5m2 datetime64[ns] timedelta64[us] str bytes".split()
    axes: list[Any] = [0, 1, 3, "_", "_", "n"]
    fields = []
    for name in rng.permutation(["x", "class", "np", "two words", "é", "list", "9"])[: rng.integers(1, 6)]:
        spec: dict[str, Any] = {"name": str(name), "nullable": bool(rng.random() < 0.3)}
        if (kind := rng.random()) < 0.15 and depth < 2:
            spec |= {"struct": "Inner", "fields": schema_spec(rng, depth + 1)}
        elif kind < 0.3:
            spec["labels"] = ["a", "A", "no way", "None", "_x_", "1"][: rng.integers(1, 7)]
        else:
            spec["dtype"] = [*dtypes, "decimal(12, 2)"][rng.integers(len(dtypes) + 1)]
            spec["shape"] = [axes[at] for at in rng.integers(0, len(axes), rng.integers(3))]
        spec["lists"] = [[2, "_"][at] for at in rng.integers(0, 2, rng.choice([0, 0, 1, 2]))]
        fields.append(spec | {"nullable_items": [bool(rng.random() < 0.3) for _ in spec["lists"]]})
    return fields


def bits(found: Any) -> Any:
    """Plain data that is equal where dtypes, shapes and bits are."""
    if dataclasses.is_dataclass(found) and not isinstance(found, dt.Encoded):
        return bits(vars(found))
    if isinstance(found, dict):
        return {name: bits(own) for name, own in found.items()}
    if isinstance(found, list):
        return [bits(own) for own in found]
    if isinstance(found, np.ndarray | np.generic):
        return str(found.dtype), found.shape, found.tolist() if found.dtype == object else found.tobytes()
    return found
