"""What `Annotated[...]` can say of a field. Each is one of the derive's attributes."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ._dtypes import name_of


class Mark:
    """Adds keys to a field's entry in the schema's JSON."""

    def spec(self) -> dict[str, Any]:
        """The keys."""
        return {}


@dataclass(frozen=True, init=False)
class Shape(Mark):
    """The axes of an array, or the length of a list.

    Each is a size, `None` for any size, or a name. Axes with one name have one size within a row.
    """

    axes: tuple[int | str | None, ...]

    def __init__(self, *axes: int | str | None) -> None:
        object.__setattr__(self, "axes", axes)


@dataclass(frozen=True)
class DType(Mark):
    """The dtype where the class does not tell it: `"datetime64[ms]"`, `"decimal(10, 2)"`, or that of `Encoded`."""

    name: Any

    def spec(self) -> dict[str, Any]:
        return {"dtype": name_of(self.name)}


@dataclass(frozen=True)
class Codec(Mark):
    name: ClassVar[str]

    def spec(self) -> dict[str, Any]:
        return {"codec": self.name}


class Npy(Codec):
    """Stores each tensor as an `.npy` file, as Petastorm's `NdarrayCodec`."""

    name = "npy"


class Npz(Codec):
    """Stores each tensor as a deflated `.npz` file, as Petastorm's `CompressedNdarrayCodec`."""

    name = "npz"


class Png(Codec):
    """Stores `uint8` or `uint16` pixels as a PNG file."""

    name = "png"


class Image(Codec):
    """Stores pixels as PNG, and takes image files of other formats as they are."""

    name = "image"


@dataclass(frozen=True)
class Jpeg(Codec):
    """Stores `uint8` pixels as a JPEG file, which is lossy. The quality is from 1 to 100."""

    name = "jpeg"
    quality: int = 80

    def spec(self) -> dict[str, Any]:
        return {"codec": self.name, "quality": self.quality}


@dataclass(frozen=True)
class Rgb(Mark):
    """Reads grey and RGBA files as three channels."""

    def spec(self) -> dict[str, Any]:
        return {"convert": "rgb"}


@dataclass(frozen=True)
class Upright(Mark):
    """Turns an image as its EXIF orientation says when it is decoded."""

    def spec(self) -> dict[str, Any]:
        return {"upright": True}


@dataclass(frozen=True)
class Zone(Mark):
    """The time zone of a time, such as `"America/New_York"`. Its ticks count in UTC."""

    name: str

    def spec(self) -> dict[str, Any]:
        return {"zone": self.name}


@dataclass(frozen=True)
class Finite(Mark):
    """Refuses NaN and the infinities, in each element."""

    def spec(self) -> dict[str, Any]:
        return {"finite": True}


@dataclass(frozen=True)
class Range(Mark):
    """Refuses NaN, and elements under `min`, over `max`, or not `below` that number."""

    min: float | None = None
    max: float | None = None
    below: float | None = None

    def spec(self) -> dict[str, Any]:
        plain = {
            name: bound.item() if hasattr(bound, "item") else bound for name, bound in vars(self).items()
        }
        return {name: bound for name, bound in plain.items() if bound is not None}


@dataclass(frozen=True)
class Alias(Mark):
    """Another name under which the field is read, such as one that it had before. It may be given many times."""

    name: str


@dataclass(frozen=True)
class Variant(Mark):
    """The label of a class in a union, if it is not the class's name."""

    name: str


@dataclass(frozen=True)
class Rename(Mark):
    """The stored name, which may be any text."""

    name: str

    def spec(self) -> dict[str, Any]:
        return {"name": self.name}


@dataclass(frozen=True)
class Doc(Mark):
    """The field's description."""

    text: str

    def spec(self) -> dict[str, Any]:
        return {"description": self.text}


@dataclass(frozen=True)
class Skip(Mark):
    """The field is not stored, and is read as its default."""
