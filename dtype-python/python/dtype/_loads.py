"""From stored values to the standard library's types. Each fails where the type cannot hold the value."""

import datetime
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np

from ._errors import Error

Convert = Callable[[Any], Any]

TIME_DTYPES = {
    datetime.datetime: "datetime64[us]",
    datetime.date: "datetime64[D]",
    datetime.timedelta: "timedelta64[us]",
}


def time_of(cls: type, zone: str | None) -> Convert:
    tzinfo = zone and (
        datetime.datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else zoneinfo.ZoneInfo(zone)
    )

    def load(stored: Any) -> Any:
        usual = stored.astype(TIME_DTYPES[cls])
        if usual.astype(stored.dtype) != stored or not isinstance(found := usual.item(), cls):
            raise Error(
                f"expected a time that a `{cls.__name__}` can hold, found {np.array(stored)}", "value"
            )
        return found.replace(tzinfo=datetime.UTC).astimezone(tzinfo) if tzinfo else found  # type: ignore[attr-defined]

    return load


def uuid_of(text: str) -> uuid.UUID:
    try:
        return uuid.UUID(text)
    except ValueError:
        raise Error(f"expected a UUID, found {text[:50]!r}", "value") from None


def dict_of(load_key: Convert, load_value: Convert) -> Convert:
    def load(entries: list[dict[str, Any]]) -> dict[Any, Any]:
        found = {load_key(entry["key"]): load_value(entry["value"]) for entry in entries}
        if len(found) < len(entries):
            raise Error("two entries of the map have the same key", "value")
        return found

    return load
