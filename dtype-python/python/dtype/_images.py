"""Image files that stay encoded."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._limits import Limits


@dataclass(frozen=True, repr=False)
class Encoded:
    """An image file, kept byte for byte. A field of this type is never decoded or encoded again."""

    bytes: bytes

    def decode(self, *, limits: Limits | None = None) -> NDArray[Any]:
        """The pixels: `[height, width]` for grey, else `[height, width, channels]` in RGB order."""
        return _native.decode_image(self.bytes, limits)

    def __repr__(self) -> str:
        return f"Encoded({len(self.bytes):,} bytes)"
