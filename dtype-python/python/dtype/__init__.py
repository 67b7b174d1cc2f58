"""Checked tensors in Parquet, and a fast loader for NumPy, PyTorch and JAX.

>>> import numpy as np, tempfile, dtype as dt
>>> folder = tempfile.mkdtemp()
>>> dt.write(folder, {"id": np.arange(100), "x": np.ones((100, 3), np.float32)})
>>> next(iter(dt.open(folder).shuffle(7).batches(25)))["x"].shape
(25, 3)
"""

from ._classes import schema, unischema
from ._codecs import decode, decode_field, encode, encode_field
from ._columns import Labels, Masked, Ragged, Struct
from ._dataset import Dataset, open
from ._edit import add_columns, compact, delete, diff, evolve, set_note
from ._errors import Error
from ._images import Encoded
from ._limits import Limits
from ._loader import Loader
from ._marks import (
    Alias,
    Doc,
    DType,
    Finite,
    Image,
    Jpeg,
    Npy,
    Npz,
    Png,
    Range,
    Rename,
    Rgb,
    Shape,
    Skip,
    Upright,
    Variant,
    Zone,
)
from ._native import VERSION as __version__
from ._schema import Field, Schema
from ._selection import Reader, mix
from ._sources import Report, check, convert, export
from ._writer import Writer, write

__all__ = [
    "Alias",
    "DType",
    "Dataset",
    "Doc",
    "Encoded",
    "Error",
    "Field",
    "Finite",
    "Image",
    "Jpeg",
    "Labels",
    "Limits",
    "Loader",
    "Masked",
    "Npy",
    "Npz",
    "Png",
    "Ragged",
    "Range",
    "Reader",
    "Rename",
    "Report",
    "Rgb",
    "Schema",
    "Shape",
    "Skip",
    "Struct",
    "Variant",
    "Upright",
    "Writer",
    "Zone",
    "__version__",
    "add_columns",
    "check",
    "compact",
    "convert",
    "decode",
    "decode_field",
    "delete",
    "diff",
    "encode",
    "encode_field",
    "evolve",
    "export",
    "mix",
    "open",
    "schema",
    "set_note",
    "unischema",
    "write",
]
