"""Image files that stay encoded."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._limits import Limits


@dataclass(frozen=True, repr=False)
class Encoded:
    """An image file, kept byte for byte. A field of this type is never decoded or encoded again.

    Attributes:
        bytes: The whole file.
        upright: Whether `decode` applies EXIF's orientation. A file that is read has the setting of its field.
    """

    bytes: bytes
    upright: bool = field(default=False, compare=False)

    def decode(self, *, limits: Limits | None = None) -> NDArray[Any]:
        """The pixels: `[height, width]` for grey, else `[height, width, channels]` in RGB order."""
        return _native.decode_image(self.bytes, self.upright, limits)

    def __repr__(self) -> str:
        return f"Encoded({len(self.bytes):,} bytes)"
