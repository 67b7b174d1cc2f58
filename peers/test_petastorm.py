"""Petastorm reads what we write in its layout, and we read what it writes."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from plain_rows import assert_same, field

# Prints the rows, and the dtype that Petastorm gives each field.
PRINT_ROWS = f"""
import json, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
import numpy as np
from petastorm import make_reader
from plain_rows import spelled

with make_reader("file://" + sys.argv[1], reader_pool_type="dummy") as reader:
    rows = sorted((row._asdict() for row in reader), key=lambda row: row["id"])
cells = [cell for row in rows for cell in row.items() if cell[1] is not None]
dtypes = {{name: str(np.asarray(value).dtype) for name, value in cells}}
print(json.dumps([spelled(rows), dtypes]))
"""

WRITE = """
import os, sys
from decimal import Decimal
import numpy as np
from petastorm.codecs import *
from petastorm.etl.dataset_metadata import materialize_dataset
from petastorm.unischema import Unischema, UnischemaField as F, dict_to_spark_row
from pyspark.sql import SparkSession, types

schema = Unischema("Frame", [
    F("id", np.int32, (), ScalarCodec(types.LongType())),
    F("place", np.str_, (), ScalarCodec(types.StringType())),
    F("small", np.uint8, (), ScalarCodec(types.ShortType())),
    F("flag", np.bool_, (), ScalarCodec(types.BooleanType())),
    F("ratio", np.float64, (), ScalarCodec(types.DoubleType())),
    F("price", Decimal, (), ScalarCodec(types.DecimalType(10, 2))),
    F("note", np.str_, (), ScalarCodec(types.StringType()), True),
    F("points", np.float64, (None, 3), NdarrayCodec()),
    F("turned", np.uint64, (2, 3), NdarrayCodec(), True),
    F("words", np.str_, (None,), NdarrayCodec()),
    F("wave", np.complex128, (None,), CompressedNdarrayCodec()),
    F("rgb", np.uint8, (None, None, 3), CompressedImageCodec("png")),
    F("depth", np.uint16, (4, 5), CompressedImageCodec("png"), True),
    F("photo", np.uint8, (16, 16, 3), CompressedImageCodec("jpeg", 95)),
])
random = np.random.default_rng(3)
rows = [{
    "id": id, "place": "ab"[id % 2], "small": 255 - id, "flag": id % 3 == 0, "ratio": id / 7,
    "price": Decimal(id) + Decimal("0.25"), "note": None if id % 4 else "é",
    "points": random.random((id % 3, 3)),
    "turned": None if id % 5 == 0 else random.integers(2**64, size=(3, 2), dtype=np.uint64).T,
    "words": np.array(["a", "bé"][: 1 + id % 2]), "wave": random.random(id % 4) * (1 + 2j),
    "rgb": random.integers(256, size=(1 + id % 3, 2, 3), dtype=np.uint8),
    "depth": None if id % 3 else random.integers(65536, size=(4, 5), dtype=np.uint16),
    "photo": np.full((16, 16, 3), [200, 10 * id, 30], np.uint8),
} for id in range(20)]

os.environ["PYSPARK_PYTHON"] = sys.executable
spark = (
    SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1").getOrCreate()
)
url = "file://" + sys.argv[1]
with materialize_dataset(spark, url, schema):
    frame = spark.createDataFrame([dict_to_spark_row(schema, row) for row in rows], schema.as_spark_schema())
    frame.write.partitionBy("place").parquet(url)
spark.stop()
"""


def run(python, script, folder):
    """What `script` printed last, since Petastorm prints too."""
    return json.loads(python("-c", script, folder).stdout.splitlines()[-1])


def take_photos(rows):
    return np.array([row.pop("photo") for row in rows])


def test_we_read_what_petastorm_writes(ours, petastorm_python, tmp_path):
    expected, _ = run(petastorm_python, WRITE + PRINT_ROWS, tmp_path / "set")
    found = sorted(ours.read(tmp_path / "set"), key=lambda row: row["id"])
    assert len(found) == 20
    assert np.abs(take_photos(found) - take_photos(expected)).max() <= 2
    assert_same(found, expected)
    assert {
        "id: int32",
        "small: uint8",
        "place: str",
        "points: float64[_, 3], npy",
        "wave: complex128[_], npz",
        "depth: optional uint16[4, 5], png",
        "photo: uint8[16, 16, 3], jpeg(quality = 95)",
    } <= set(ours.schema(tmp_path / "set"))


NUMBERS = ["int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"]
FIELDS = [
    field("id", "int64"),
    *(field(dtype, dtype) for dtype in [*NUMBERS, "complex64", "bool", "str", "bytes"]),
    field("exact", "int64", nullable=True),
    field("maybe", "bool", nullable=True),
    field("note", "str", nullable=True),
    field("price", "decimal(20, 2)", nullable=True),
    field("at", "datetime64[ns]"),
    field("weather", labels=["clear", "rain"]),
    field("points", "float32", ["_", 3]),
    field("words", "str", ["_"]),
    field("mask", "bool", [2, 2], codec="npz", nullable=True),
    field("rgb", "uint8", ["_", "_", 3], codec="png"),
    field("depth", "uint16", ["_", "_"], codec="png"),
    field("photo", "uint8", [8, 8, 3], codec="jpeg", quality=95),
]


def row(id):
    def sometimes(value):
        return None if id % 3 == 1 else value

    return {
        "id": id,
        **{dtype: np.iinfo(dtype).max - id % 50 if "int" in dtype else id / 4 for dtype in NUMBERS},
        "complex64": [id / 2, -1.5],
        "bool": id % 2 == 0,
        "str": f"row é {id}",
        "bytes": b"a\0" * (id % 3),
        "exact": sometimes(2**53 + 1),
        "maybe": sometimes(True),
        "note": sometimes("a"),
        "price": sometimes(Decimal("123456789012345678.25")),
        "at": np.datetime64(1_700_000_000_000_000_001 + id, "ns"),
        "weather": ["clear", "rain"][id % 2],
        "points": np.full((id % 3, 3), id / 8),
        "words": ["a", "bé"][: id % 3],
        "mask": sometimes(np.eye(2, dtype=bool)),
        "rgb": np.arange(12).reshape(2, 2, 3) + id % 200,
        "depth": np.arange(6).reshape(2, 3) * 10_000,
        "photo": np.full((8, 8, 3), [200, id % 256, 30]),
    }


@pytest.mark.parametrize("flags", [[], ["zstd"]])
def test_petastorm_reads_what_we_write(ours, petastorm_python, tmp_path, flags):
    rows = [row(id) for id in range(200)]
    ours.write(tmp_path / "set", FIELDS, rows, "petastorm", *flags)
    theirs, dtypes = run(petastorm_python, PRINT_ROWS, tmp_path / "set")
    photos = take_photos(rows)
    for found in [theirs, ours.read(tmp_path / "set"), ours.read(tmp_path / "set", *FIELDS)]:
        assert np.abs(take_photos(found) - photos).max() <= 3
        assert_same(found, rows)
    for spec in FIELDS:
        if spec.get("dtype") not in (None, "str", "bytes", "decimal(20, 2)"):
            assert dtypes[spec["name"]] == spec["dtype"]


def test_a_field_that_petastorm_cannot_hold_is_refused_before_any_file(ours, tmp_path):
    with pytest.raises(RuntimeError, match="`brain`: Petastorm cannot hold bfloat16"):
        ours.write(tmp_path / "set", [field("brain", "bfloat16")], [], "petastorm")
    assert not (tmp_path / "set").exists()
