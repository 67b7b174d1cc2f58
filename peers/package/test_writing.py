"""What Python's objects become, and what is refused."""

import datetime
import decimal
import json
import subprocess
import sys
from typing import Annotated

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.typing import NDArray

import dtype as dt


def field(dtype, **more):
    return dt.Schema.from_json(json.dumps({"fields": [{"name": "x", "dtype": dtype, **more}]}))


def stored(value, schema, **options):
    return dt.decode(dt.encode({"x": value}, schema, **options), schema)["x"]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (0.1, "float32"),
        (0.1, "bfloat16"),
        (3.0, "int8"),
        (2**64 - 1, "uint64"),
        (7, "float16"),
        (2.0**70, "float32"),
        (np.float64(0.5), "float16"),
        (np.int64(200), "uint8"),
        (1 + 0.1j, "complex64"),
        (float("inf"), "float32"),
    ],
)
def test_a_number_that_fits_gets_the_fields_dtype(value, dtype):
    found = stored(value, field(dtype))
    assert found.dtype == dtype and found == np.array(value).astype(dtype)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (0.1 + 0.2, "float32"),
        (np.float64(0.1), "float32"),
        (2**24 + 1, "float32"),
        (256, "uint8"),
        (2**53 + 1, "float64"),
        (0.5, "int64"),
        (True, "int64"),
        (1, "bool"),
        (1e300, "float32"),
        ("7", "int64"),
        (None, "float32"),
        (10**5000, "int64"),
        (float("nan"), "int32"),
        (5, "datetime64[s]"),
        (np.datetime64(1500, "ms"), "datetime64[s]"),
        (b"a", "str"),
        (datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC), "datetime64[us]"),
        (decimal.Decimal("0.125"), "decimal(9, 2)"),
        ("\ud800", "str"),
        (object(), "int8"),
        (np.array([1]), "int8"),
        (np.longdouble(1) / 3, "float64"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_that_would_change_is_refused(value, dtype):
    with pytest.raises(dt.Error) as raised:
        stored(value, field(dtype))
    assert raised.value.path == "x"


def test_rounding_is_asked_for_by_name_and_never_overflows():
    assert stored(np.array([0.1]), field("float32", shape=[1]), rounding="nearest") == np.float32(0.1)
    with pytest.raises(dt.Error):
        stored(1e300, field("float32"), rounding="nearest")


def test_times_with_a_zone_are_stored_in_utc():
    noon = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.timezone(datetime.timedelta(hours=9)))
    assert stored(noon, field("datetime64[s]", zone="Asia/Tokyo")) == np.datetime64("2020-01-01T03:00")
    assert stored(pd.Timestamp(1, unit="ns"), field("datetime64[ns]")) == np.datetime64(1, "ns")


def test_arrays_are_taken_in_any_memory_order(tmp_path):
    base = np.arange(2 * 6 * 8, dtype=np.float32).reshape(2, 6, 8)
    forms = [
        np.asfortranarray(base),
        base[:, ::-1, ::2],
        base.astype(">f4"),
        np.broadcast_to(base[0], base.shape),
        base.transpose(0, 2, 1),
    ]
    for index, form in enumerate(forms):
        dt.write(tmp_path / f"columns{index}", {"x": form})
        dt.write(tmp_path / f"rows{index}", [{"x": row} for row in form])
        for kind in ("columns", "rows"):
            assert pq.read_table(tmp_path / f"{kind}{index}")["x"].to_pylist() == form.tolist()


def test_a_refused_row_is_named_and_the_others_are_kept(tmp_path):
    with dt.Writer(tmp_path, field("uint8", shape=["_"])) as writer:
        writer.write({"x": [1, 2]})
        for offer, place in [
            (lambda: writer.write({"x": [3, 300]}), ("value", 1, "x[1]")),
            (lambda: writer.write_batch({"x": np.array([[1], [2], [-1]])}), ("value", 4, "x")),
            (lambda: writer.write_batch({"x": [[1], [[2]]]}), ("shape", 6, "x[0]")),
            (lambda: writer.write({"x": [], "y": 1}), ("missing", 7, "y")),
        ]:
            with pytest.raises(dt.Error) as raised:
                offer()
            assert (raised.value.kind, raised.value.row, raised.value.path) == place
            assert raised.value.file == str(tmp_path)
        writer.write_batch({"x": [np.array([4]), (5, 6)]})
    assert pq.read_table(tmp_path)["x"].to_pylist() == [[1, 2], [4], [5, 6]]


def test_an_exception_discards_only_what_came_since_the_commit(tmp_path):
    with pytest.raises(KeyError), dt.Writer(tmp_path, field("int8"), mode="append") as writer:
        writer.write({"x": 1})
        writer.commit()
        writer.write({"x": 2})
        raise KeyError
    for _ in range(2):
        dt.write(tmp_path, [{"x": 3}], mode="append", key="third")
    assert dt.open(tmp_path)["x"].tolist() == [1, 3]
    with pytest.raises(dt.Error, match="ended"):
        writer.write({"x": 4})


def test_the_schema_is_told_by_all_rows_and_columns(tmp_path):
    rows = [{"n": 1, "tags": [], "m": {"a": None}, "x": np.zeros((2, 3), "f4")}] * 2000
    rows.append({"n": 0.5, "tags": ["a"], "m": {"a": 2}, "x": np.zeros((1, 3), "f4"), "late": b""})
    dt.write(tmp_path / "rows", rows)
    types = [own.type for own in dt.open(tmp_path / "rows").schema]
    assert types == ["float64", "list[_] of str", "struct Struct", "float32[_, 3]", "optional bytes"]

    columns = {
        "tokens": [np.arange(2, dtype="i4")] * 2,
        "text": np.array(["a", "bc"]),
        "gaps": np.ma.MaskedArray(np.ones((2, 2), "u1"), [[0, 0], [1, 1]]),
        "inner": {"a": np.arange(2, dtype="i2")},
        "ints": pd.Series([2**60 + 1, None], dtype="Int64"),
        "arrow": pa.array([None, 2**60 + 1]),
        "polars": pl.Series([1, None]),
    }
    dt.write(tmp_path / "columns", columns)
    assert [own.type for own in dt.open(tmp_path / "columns").schema][:3] == [
        "int32[_]",
        "str",
        "optional uint8[2]",
    ]
    assert pq.read_table(tmp_path / "columns").to_pylist()[1] == {
        "tokens": [0, 1],
        "text": "bc",
        "gaps": None,
        "inner": {"a": 1},
        "ints": None,
        "arrow": 2**60 + 1,
        "polars": None,
    }


def test_a_generator_may_fill_the_same_array_again(tmp_path):
    def rows(row={"x": np.zeros(2)}):  # noqa: B006, B008
        for number in range(1500):
            row["x"][:] = number
            yield row

    dt.write(tmp_path, rows())
    assert dt.open(tmp_path)["x"][:, 0].tolist() == list(range(1500))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"a": [1, 2], "b": [1]}, "expected 2 rows"),
        ({"a": 7}, "expected a column"),
        ([], "no rows"),
        ([{"a": None}], "no type"),
        ([{"a": 1}, {"a": "x"}], "row 1, `a`"),
        ([1, 2], "named fields"),
        ({"a": np.ma.MaskedArray([[1, 2]], [[0, 1]])}, "only some"),
    ],
)
def test_data_that_makes_no_dataset_leaves_nothing(tmp_path, data, words):
    with pytest.raises(dt.Error, match=words):
        dt.write(tmp_path / "out", data)
    assert not (tmp_path / "out").exists()


def test_tables_of_other_tools_keep_their_types(tmp_path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(12, dtype="f4").reshape(2, 2, 3))
    table = pa.table(
        {"id": pa.array([1, 2], pa.uint8()), "x": tensors, "ids": [[1], [2, 3]], "note": ["a", None]}
    )
    dt.write(tmp_path / "arrow", table)
    assert [own.type for own in dt.open(tmp_path / "arrow").schema] == [
        "uint8",
        "float32[2, 3]",
        "int64[_]",
        "optional str",
    ]
    plain = table.drop_columns("x")
    for name, other in [
        ("polars", pl.from_arrow(plain)),
        ("stream", plain.to_reader()),
        ("ours", dt.open(tmp_path / "arrow").select("id", "ids", "note")),
    ]:
        dt.write(tmp_path / name, other)
        assert pq.read_table(tmp_path / name).to_pylist() == plain.to_pylist()
    with pytest.raises(dt.Error, match="`x`"):
        dt.write(tmp_path / "polars", table, mode="append")


def test_a_class_that_cannot_work_names_its_field():
    for annotation, words in [
        (NDArray[np.float32], "rank"),
        (set[int], "cannot be stored"),
        (np.datetime64, "dt.DType"),
        (Annotated[NDArray[np.float32], dt.Shape(None, None), dt.Png()], "uint8 or uint16"),
    ]:
        with pytest.raises(dt.Error, match=words) as raised:
            dt.unischema(type("Bad", (), {"__annotations__": {"x": annotation}}))
        assert raised.value.path == "x"


def test_spark_tasks_write_one_dataset_and_a_retried_one_adds_its_rows_once(tmp_path):
    script = f"""
import numpy as np, pyspark, dtype as dt

def write(numbers):
    task = pyspark.TaskContext.get()
    ids = np.array(list(numbers))
    dt.write({str(tmp_path / "out")!r}, {{"id": ids}}, mode="append", key=f"task-{{task.partitionId()}}")
    open(f"{tmp_path}/ran-{{task.partitionId()}}-{{task.attemptNumber()}}", "w").close()
    if (task.partitionId(), task.attemptNumber()) == (2, 0):
        raise RuntimeError("lost after its commit")

settings = [("spark.driver.host", "127.0.0.1"), ("spark.driver.bindAddress", "127.0.0.1")]
settings.append(("spark.ui.enabled", "false"))
with pyspark.SparkContext("local[2, 2]", conf=pyspark.SparkConf().setAll(settings)) as spark:
    spark.parallelize(range(1000), 4).foreachPartition(write)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
    assert (tmp_path / "ran-2-1").exists()
    assert sorted(pq.read_table(tmp_path / "out")["id"].to_pylist()) == list(range(1000))
