"""Writes the first inputs of each fuzz target to `corpus/TARGET/`."""

import gzip
import hashlib
import io
import itertools
import json
import pickle
import sys
import types
from collections import OrderedDict, namedtuple
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import webdataset
from PIL import Image

HERE = Path(__file__).parent
STORED = HERE.parent / "dtype-dataset/tests/v1"


def saved(save: Any, *args: Any, **options: Any) -> bytes:
    """What a function of NumPy or Pillow writes to a file."""
    file = io.BytesIO()
    save(file, *args, **options)
    return file.getvalue()


def arrays() -> Iterator[bytes]:
    """`.npy` files, and rows as `.npz`."""
    nested: Any = np.dtype([("a", "<i2", (2,)), ("b", [("c", "U2"), ("d", ">f4")], (1, 2))], align=True)
    for dtype in ["?", "u1", ">i4", "f2", "c16", "U3", "S2", "M8[5ms]", "m8", nested]:
        for shape in [(), (0, 3), (2, 3)]:
            array = np.zeros(shape, dtype, order="F")
            yield saved(np.save, array)
        members = {"a": array, "s/b": array, "l/__list__": np.array([True, False]), "l/0": array}
        yield from (saved(save, **members) for save in [np.savez, np.savez_compressed])
    yield from (path.read_bytes() for path in STORED.glob("*.npz"))


def tables() -> Iterator[tuple[Any, list[str]]]:
    """Small tables, each with the encodings that its column `a` may have."""
    ids = range(20)
    numbers = ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]
    texts = ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]
    for kind in [pa.int8(), pa.uint32(), pa.int64(), pa.timestamp("ns"), pa.duration("s")]:
        yield pa.table({"a": pa.array([id if id % 3 else None for id in ids], kind)}), numbers
    yield pa.table({"a": [f"text {id}" for id in ids]}), texts
    yield pa.table({"a": [id % 3 == 0 for id in ids]}), ["PLAIN", "RLE"]
    yield pa.table({"a": [Decimal(id) / 4 for id in ids]}), ["PLAIN", "DELTA_BYTE_ARRAY"]
    yield pa.table({"a": np.arange(20, dtype="f2")}), ["PLAIN", "BYTE_STREAM_SPLIT"]
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros((20, 2, 3), "f4").transpose(0, 2, 1))
    pairs = pa.array([[("k", id)] for id in ids], pa.map_(pa.string(), pa.int16()))
    structs = [[{"x": [id] * (id % 3), "y": None, "z": "z"}, None][: id % 3] for id in ids]
    for column in [tensor, pairs, structs, [[[id, 1]] * (id % 3) for id in ids], pa.nulls(20)]:
        yield pa.table({"a": column, "b": pa.array(["x"] * 20).dictionary_encode()}), []
    features = {"a": {"_type": "ClassLabel", "names": ["x", "y"]}, "b": {"_type": "Image"}}
    note = {"huggingface": json.dumps({"info": {"features": features}})}
    yield pa.table({"a": [0, 1], "b": [None, {"bytes": b"\x89PNG", "path": "p"}]}, metadata=note), []


def parquet_files() -> Iterator[bytes]:
    """Files of every encoding and codec, in both page versions, and our own."""
    codecs = ["none", "snappy", "none", "zstd", "none", "gzip", "none", "brotli", "lz4"]
    count = 0
    for table, encodings in tables():
        for encoding in [None, *encodings]:
            for version in ["1.0", "2.0"]:
                count += 1
                file = io.BytesIO()
                pq.write_table(
                    table,
                    file,
                    use_dictionary=encoding is None,
                    column_encoding=encoding and {"a": encoding},
                    compression=codecs[count % len(codecs)],
                    data_page_version=version,
                    data_page_size=1,
                    write_batch_size=12,
                    write_page_index=count % 3 == 0,
                    write_statistics=count % 5 == 0,
                    store_schema=not encodings,
                )
                yield file.getvalue()
    yield from (path.read_bytes() for path in STORED.glob("*/*.parquet"))


def thrift() -> Iterator[bytes]:
    """The footer and the first page header of each file."""
    for file in parquet_files():
        yield from [file[-8 - int.from_bytes(file[-8:-4], "little") : -8], file[4:64]]


def pickles() -> Iterator[bytes]:
    """A schema in each protocol, from classes that have Petastorm's names."""

    def named(module: str, made: Any) -> Any:
        for name in [module.split(".")[0], module]:
            sys.modules.setdefault(name, types.ModuleType(name))
        made.__module__ = module
        setattr(sys.modules[module], made.__name__, made)
        return made

    def instance(module: str, name: str, **state: Any) -> Any:
        made = named(module, type(name, (), {}))()
        vars(made).update(state)
        return made

    UnischemaField = namedtuple("UnischemaField", "name numpy_dtype shape codec nullable")
    field, codecs = named("petastorm.unischema", UnischemaField), "petastorm.codecs"
    digits = instance("pyspark.sql.types", "DecimalType", precision=9, scale=2)
    image = instance(codecs, "CompressedImageCodec", _image_codec=".jpeg", _quality=80)
    fields = [
        field("a", Decimal, (), instance(codecs, "ScalarCodec", _spark_type=digits), False),
        field("b", np.dtype("M8[ms]"), (None, 3), instance(codecs, "NdarrayCodec"), True),
        field("c", np.uint8, (4, 4, 3), image, False),
    ]
    by_name = OrderedDict((field.name, field) for field in fields)
    schema = instance("petastorm.unischema", "Unischema", _name="Row", _fields=by_name)
    yield from (pickle.dumps(schema, protocol) for protocol in range(6))


def schemas() -> Iterator[bytes]:
    """The fields of the stored dataset, each with and without a default."""
    for field in json.loads((STORED / "schema.json").read_text())["fields"]:
        for default in [None, 1, "clear", [[1, 2]], {"shape": [0, 5], "bytes": ""}]:
            yield json.dumps({"fields": [{**field, "default": default} if default else field]}).encode()


def images() -> Iterator[bytes]:
    """PNG files of each mode, and JPEG files of one scan and of several."""
    photo = Image.fromarray(np.random.default_rng(1).integers(256, size=(11, 19, 3), dtype=np.uint8))
    for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]:
        yield saved(photo.convert(mode).save, "PNG")
    yield saved(photo.quantize(4).save, "PNG", transparency=1)
    yield saved(Image.fromarray(np.eye(5, dtype=np.uint16)).save, "PNG")
    for mode, progressive, restart in itertools.product(["L", "RGB", "CMYK"], [False, True], [0, 1]):
        yield saved(photo.convert(mode).save, "JPEG", progressive=progressive, restart_marker_blocks=restart)
    exif = Image.Exif()
    exif[0x112] = 6
    for format, mode in itertools.product(["BMP", "GIF", "TIFF", "WEBP"], ["1", "P", "RGB", "RGBA"]):
        yield saved(photo.convert(mode).save, format, exif=exif, lossless=mode == "P")
    for compression, mode in [
        ("tiff_lzw", "F"),
        ("packbits", "CMYK"),
        ("tiff_adobe_deflate", "I"),
        ("group4", "1"),
    ]:
        yield saved(photo.convert(mode).save, "TIFF", compression=compression)


def stacked_arrays() -> Iterator[bytes]:
    yield from arrays()
    yield saved(np.savez_compressed, x=np.eye(3).T, name=np.array(["a", "b", "c"]))
    yield safetensors.numpy.save({"x": np.eye(3, dtype=np.float16), "y": np.ones(3, bool)})


def arrow_files() -> Iterator[bytes]:
    columns = {
        "x": [[1.5], None],
        "word": pa.array(["a", "b"]).dictionary_encode(),
        "s": [{"on": True}, None],
    }
    table = pa.table(columns | {"t": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 1, 2)))})
    for start, compression in itertools.product([pa.ipc.new_file, pa.ipc.new_stream], [None, "lz4", "zstd"]):
        file = io.BytesIO()
        with start(file, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
            writer.write_table(table)
        yield file.getvalue()


def csv_files() -> Iterator[bytes]:
    for text in [
        'id,x,text\n1,0.5,"a,""b"""\n-2,NA,\n',
        "sep=;\r\n;x;ok\r\n0;1,5e3;TRUE\r\n",
        "a\tb\n1.25\tinf",
    ]:
        yield from (text.encode(encoding) for encoding in ["utf-8", "utf-16"])


def shards() -> Iterator[bytes]:
    members = {
        "json": {"a": [1, None]},
        "cls": 3,
        "txt": "a",
        "npy": np.eye(2),
        "png": Image.new("L", (1, 1)),
    }
    file = io.BytesIO()
    with webdataset.TarWriter(file) as writer:
        for key in ["a", "long" * 30]:
            writer.write({"__key__": key, **members})
    yield from [file.getvalue(), gzip.compress(file.getvalue())]


def literals() -> Iterator[bytes]:
    """A 2 by 3 array of each way in which XLA stores elements, in both layouts."""
    for (kind, field, size), layout in itertools.product(
        [(1, 2, 1), (4, 4, 1), (9, 7, 1), (10, 11, 2), (11, 8, 4), (15, 12, 8)], [b"\1\0", b"\0\1"]
    ):
        shape = bytes([0x10, kind]) + b"\x1a\2\2\3\x2a\4\x0a\2" + layout
        yield bytes([0x0A, len(shape), *shape, field << 3 | 2, 6 * size]) + b"\1" * 6 * size


def rows() -> Iterator[bytes]:
    """Lines for the schema in `targets/row.json`."""
    row = {"long": -(2**63), "byte": 255, "half": 0.5, "single": 0.10000000149011612, "double": 1.5e-300}
    more = {"text": "é\n", "price": "-1.50", "at": "2024-02-29T13:05:00.250+01:00", "span": "P-1DT2H3M4.5S"}
    lists = [{"grid": grid, "items": [{"pet": "cat"}]} for grid in [[], [[0.123456], [-7]]]]
    for line in [row, more, *lists, row | more | lists[1]]:
        yield from (json.dumps(line, separators=(",", colon)).encode() for colon in [":", ": "])


def conditions() -> Iterator[bytes]:
    """Conditions on the schema in `targets/row.json`."""
    yield b"long in (-7, 2.5e0, null) and not (single >= 0.1 or text != 'it''s')"
    yield b"\"price\" between -1.5 and 1e40 or at < timestamp '2024-02-29 13:05:00Z' or grid is not null"


TARGETS = {"npy": arrays, "pages": parquet_files, "pickle": pickles, "schema_json": schemas, "thrift": thrift}
TARGETS |= {"condition": conditions, "image": images, "row_json": rows, "xla": literals}
TARGETS |= {
    "arrays": stacked_arrays,
    "arrow": arrow_files,
    "csv": csv_files,
    "json_lines": rows,
    "webdataset": shards,
}
for target, seeds in TARGETS.items():
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds():
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
