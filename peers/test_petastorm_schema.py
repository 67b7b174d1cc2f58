"""Petastorm's schema pickle, both ways."""

import json

PICKLE_ALL_PROTOCOLS = """
import decimal, pickle, sys
import numpy as np
from petastorm.codecs import *
from petastorm.unischema import Unischema, UnischemaField as F
from pyspark.sql import types as spark

class Audio(NdarrayCodec):
    def __init__(self):
        self.window, self.load, self.rate, self.bands = np.hanning(4), np.load, 1.5, {1 << 70}

schema = Unischema("Frame", [
    F("id", np.int64, (), ScalarCodec(spark.LongType()), False),
    F("größe\\\\ 𐐀\\n", np.bool_, ()),
    F("price", decimal.Decimal, (), ScalarCodec(spark.DecimalType(10, 2)), True),
    F("bare_price", decimal.Decimal, ()),
    F("text", str, None, ScalarCodec(spark.StringType()), np.True_),
    F("time", np.datetime64, (), ScalarCodec(spark.TimestampType())),
    F("times", np.dtype(">M8[10ms]"), [None], NdarrayCodec()),
    F("span", np.dtype("m8"), (), NdarrayCodec()),
    F("words", np.dtype("U5"), (2,), NdarrayCodec()),
    F("points", np.dtype("f4"), (0, np.int64(3), np.uint8(200), 70000, 1 << 33), CompressedNdarrayCodec()),
    F("photo", np.uint8, (None, None, 3), CompressedImageCodec("jpg", 90)),
    F("depth", np.uint16, (12, 16), CompressedImageCodec()),
    F("sound", np.int16, (None,), Audio()),
    F("records", np.dtype([("x", "f4")]), (None,), NdarrayCodec()),
    *[F(f"c{index}", "complex64", (index + 1,), NdarrayCodec()) for index in range(1000)],
])
for protocol in range(6):
    with open(f"{sys.argv[1]}/{protocol}.pkl", "wb") as file:
        pickle.dump(schema, file, protocol)
"""

READ_ONE_ROW = """
import decimal, io, json, sys
import numpy as np, pyarrow as pa, pyarrow.parquet as pq
from petastorm import make_reader
from petastorm.codecs import ScalarCodec
from petastorm.etl.legacy import restricted_loads

folder, pickled = sys.argv[1], sys.stdin.read()
schema = restricted_loads(pickled.encode("ascii"))
row = {
    "größe𐐀": np.uint64(2**64 - 1),
    "count": np.array(2**53 + 1),
    "blob": b"a\\0",
    "price": decimal.Decimal("1.50"),
    "time": np.array(1, "M8[ns]"),
    "points": np.ones((2, 3), np.float32),
    "photo": np.zeros((8, 8, 3), np.uint8),
    "weather": "Rain",
}
assert list(schema.fields) == list(row)
schema.as_spark_schema()

def column(field):
    cell = row[field.name]
    if not isinstance(field.codec, ScalarCodec):
        cell = bytes(field.codec.encode(field._replace(numpy_dtype=cell.dtype.type), cell))
    return [cell, None if field.nullable else cell]

table = pa.table({name: column(field) for name, field in schema.fields.items()})
pq.write_table(table, f"{folder}/a.parquet")
pq.write_metadata(table.schema.with_metadata({
    "dataset-toolkit.unischema.v1": pickled,
    "dataset-toolkit.num_row_groups_per_file.v1": json.dumps({"a.parquet": 1}),
}), f"{folder}/_common_metadata")
with make_reader(f"file://{folder}", reader_pool_type="dummy", shuffle_row_groups=False) as reader:
    first, second = reader
for name, value in first._asdict().items():
    assert np.array_equal(value, row[name]) and type(value) in (type(row[name]), np.str_), name
assert second.count is None and second.blob is None
for field in schema.fields.values():
    print(getattr(field.numpy_dtype, "__name__", field.numpy_dtype), field.shape, field.codec, field.nullable)
"""


def test_we_read_every_protocol(rust, petastorm_python, tmp_path):
    petastorm_python("-c", PICKLE_ALL_PROTOCOLS, tmp_path)
    expected = [
        "id: int64",
        "größe\\ 𐐀\\n: bool",
        "price: optional decimal(10, 2)",
        "bare_price: decimal(38, 0)",
        "text: optional str",
        "time: datetime64",
        "times: datetime64[10ms][_], npy",
        "span: timedelta64, npy",
        "words: str[2], npy",
        "points: float32[_, 3, 200, 70000, 8589934592], npz",
        "photo: uint8[_, _, 3], jpeg(quality = 90)",
        "depth: uint16[12, 16], png",
        *[f"c{index}: complex64[{index + 1}], npy" for index in range(1000)],
        "sound is left out: its codec is the Python class `__main__.Audio`, which only Python can run",
        "records is left out: its dtype `V4` has no counterpart outside Python",
    ]
    for protocol in range(6):
        assert rust("petastorm_schema")("read", tmp_path / f"{protocol}.pkl").stdout.splitlines() == expected


def test_petastorm_reads_exact_values_by_our_pickle(rust, petastorm_python, tmp_path):
    fields = [
        {"name": "größe𐐀", "dtype": "uint64"},
        {"name": "count", "dtype": "int64", "nullable": True},
        {"name": "blob", "dtype": "bytes", "nullable": True},
        {"name": "price", "dtype": "decimal(3, 2)"},
        {"name": "time", "dtype": "datetime64[ns]"},
        {"name": "points", "dtype": "float32", "shape": ["n", 3]},
        {"name": "photo", "dtype": "uint8", "shape": [None, None, 3], "codec": "jpeg", "quality": 90},
        {"name": "weather", "labels": ["Clear", "Rain"]},
    ]
    (tmp_path / "schema.json").write_text(json.dumps({"name": "no name", "fields": fields}))
    pickled = rust("petastorm_schema")("write", tmp_path / "schema.json").stdout
    (folder := tmp_path / "data").mkdir()
    printed = petastorm_python("-c", READ_ONE_ROW, folder, stdin=pickled).stdout.splitlines()
    assert printed[-len(fields) :] == [
        "uint64 () ScalarCodec(DecimalType()) False",
        "int64 () NdarrayCodec() True",
        "bytes () ScalarCodec(BinaryType()) True",
        "Decimal () ScalarCodec(DecimalType()) False",
        "datetime64[ns] () NdarrayCodec() False",
        "float32 (None, 3) NdarrayCodec() False",
        "uint8 (None, None, 3) CompressedImageCodec('jpeg', 90) False",
        "str_ () ScalarCodec(StringType()) False",
    ]
