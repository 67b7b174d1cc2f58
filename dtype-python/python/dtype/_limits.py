"""Bounds on what a small file may expand to."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Raises or lowers the limits of reading. One that is `None` keeps its default."""

    max_decoded_bytes: int | None = None
    max_image_bytes: int | None = None
    max_inflated_page_bytes: int | None = None
    max_metadata_bytes: int | None = None
