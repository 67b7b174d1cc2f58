"""Between NumPy's dtypes and dtype's names for them."""

from functools import cache
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy the names of bfloat16 and float8.
import numpy as np

# torch and NumPy exchange these as unsigned integers of their size.
SMALL_FLOATS = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(name)


def name_of(dtype: Any) -> str:
    """For a name, or for anything that `np.dtype` takes."""
    if isinstance(dtype, str):
        return dtype
    found = np.dtype(dtype)
    return {"U": "str", "T": "str", "S": "bytes"}.get(found.kind, found.name)
