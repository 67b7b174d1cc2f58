"""The one exception."""

import re


class Error(Exception):
    """What went wrong, and in which file, row and field.

    Attributes:
        kind: `dtype`, `shape`, `null`, `missing`, `value`, `schema`, `format`, `unsupported`, `limit`, `io`,
            `exists`, `usage`, `callback`, `not_durable` or `unconfirmed`.
        path: The field, as in `boxes[2].corners`. It is empty if the error concerns no field.
        file: The path or URL of the file.
        row: Counted from 0 within that file, or within the rows that were given.
        line: Of a text file, counted from 1.
    """

    __module__ = "dtype"

    def __init__(
        self,
        message: str,
        kind: str = "usage",
        path: str = "",
        file: str | None = None,
        row: int | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind, self.path, self.file, self.row, self.line = kind, path, file, row, line


def from_native(message: str, kind: str, place: tuple[str, str | None, int | None, int | None]) -> Error:
    """`kind` is the name of a variant of Rust's `ErrorKind`."""
    return Error(message, re.sub("(?<=[a-z])(?=[A-Z])", "_", kind).lower(), *place)
