"""Maps, enums with data, times, constraints and other crates' types, in other engines and in Python's classes."""

import datetime
import json
import uuid
from pathlib import Path
from typing import Annotated

import datasets
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.typing import NDArray

import dtype as dt
import pasted_rust

TICKS = {"taken_at": 1_700_000_000_123_456_000, "took": 1_500_000_000, "stamp": 0}
EVENTS = [
    {"kind": 0, "Moved": None, "Said": None},
    {"kind": 1, "Moved": {"x": 1.5}, "Said": None},
    {"kind": 2, "Moved": None, "Said": {"text": "hi"}},
]
SAME = TICKS | {
    "robotId": 65535,
    "shift": -1,
    "letter": "é",
    "name": "arm",
    "samples": [-1, 2],
    "queue": [1, 2],
    "pair": {"_0": 1, "_1": "b"},
    "path": "a/b.png",
    "gains": [{"key": "d", "value": 2.0}, {"key": "p", "value": 0.5}],
    "counts": [{"key": -2, "value": 3}, {"key": 10, "value": 1}],
    "peers": ["10.0.0.1"],
    "action": [-1.0, 0.25],
    "percent": 99,
    "id": str(uuid.UUID(int=10)),
    "day": datetime.date(2024, 2, 29),
    "matrix": [[1.0, 2.0], [3.0, 4.0]],
    "grey": [[7, 8]],
}
ROWS = [SAME | {"index": index, "event": event} for index, event in enumerate(EVENTS)]


@pytest.fixture(scope="module")
def folder(rust, tmp_path_factory):
    rust("everyday")(path := tmp_path_factory.mktemp("everyday") / "steps")
    return path


def with_ticks(table):
    for name in TICKS:
        column = table[name]
        if pa.types.is_timestamp(column.type):  # DuckDB gives microseconds.
            column = column.cast(pa.timestamp("ns", "UTC"))
        table = table.set_column(table.column_names.index(name), name, column.cast(pa.int64()))
    return table.to_pylist()


@pytest.mark.parametrize(
    "read",
    [
        pq.read_table,
        lambda folder: pl.read_parquet(folder).to_arrow(),
        lambda folder: pa.table(duckdb.sql(f"from '{folder}/*.parquet'")),
        lambda folder: datasets.load_dataset(str(folder), split="train").data.table,
    ],
    ids=["pyarrow", "Polars", "DuckDB", "Hugging Face"],
)
def test_an_engine_has_the_values(folder, read):
    assert with_ticks(read(folder)) == ROWS


def test_spark_has_the_values(folder, spark):
    spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")
    try:
        frame = spark.read.parquet(str(folder))
        assert [row.asDict(recursive=True) for row in frame.collect()] == ROWS
        assert frame.where("event.Moved.x > 1").count() == 1
    finally:
        spark.conf.unset("spark.sql.legacy.parquet.nanosAsLong")


def test_parquets_own_maps_and_uuids_are_read(folder, rust, tmp_path):
    duckdb.sql(f"""
        copy (select * replace (map_from_entries(gains) as gains, map_from_entries(counts) as counts, id::uuid as id)
        from '{folder}/*.parquet') to '{tmp_path}/theirs.parquet'
    """)
    schema = str(pq.read_metadata(tmp_path / "theirs.parquet").schema)
    assert "(Map)" in schema and "(UUID)" in schema
    rust("everyday")(tmp_path / "ours", tmp_path / "theirs.parquet")


@dt.unischema
class Idle:
    pass


@dt.unischema
class Moved:
    x: np.float32


@dt.unischema
class Speech:
    text: str


@dt.unischema
class Step:
    place: Annotated[Path, dt.Alias("path")]
    taken_at: Annotated[datetime.datetime, dt.DType("datetime64[ns]"), dt.Zone("UTC")]
    took: Annotated[datetime.timedelta, dt.DType("timedelta64[ns]")]
    gains: dict[str, np.float32]
    event: Idle | Moved | Annotated[Speech, dt.Variant("Said")]
    action: Annotated[NDArray[np.float32], dt.Shape(2), dt.Finite(), dt.Range(-1, 1)]
    percent: Annotated[np.uint8, dt.Range(0, below=100)]
    id: uuid.UUID
    day: datetime.date


def step(**changes):
    taken_at = datetime.datetime(2023, 11, 14, 22, 13, 20, 123456, datetime.UTC)
    times = {"taken_at": taken_at, "took": datetime.timedelta(seconds=1.5), "day": SAME["day"]}
    others = {"place": Path("a/b.png"), "gains": {"d": 2, "p": 0.5}, "event": Idle(), "id": uuid.UUID(int=10)}
    return Step(**times | others | {"action": np.float32([-1, 0.25]), "percent": 99} | changes)


def test_a_class_reads_and_writes_what_the_struct_does(folder, tmp_path):
    steps = [step(event=event) for event in (Idle(), Moved(1.5), Speech("hi"))]
    assert list(dt.open(folder, Step)) == steps == [dt.decode(dt.encode(own), Step) for own in steps]
    dt.write(tmp_path, steps)
    ours, theirs = pq.read_table(tmp_path).drop("place"), pq.read_table(folder)
    assert ours.equals(theirs.select(ours.column_names))
    for name in ("action", "percent"):
        assert (
            dt.open(tmp_path).schema.select(name).to_json().splitlines()[2:]
            == dt.open(folder).schema.select(name).to_json().splitlines()[2:]
        )


@pytest.mark.parametrize(
    ("changes", "path", "cause"),
    [
        (
            {"action": np.float32([0, np.nan])},
            "action[1]",
            "expected a finite number in -1.0..=1.0, found NaN",
        ),
        ({"percent": 100}, "percent", "in 0..=99, found 100"),
        ({"event": 7}, "event", "the class `int`"),
        ({"gains": [1]}, "gains", "the class `list`"),
        ({"taken_at": datetime.datetime(3000, 1, 1, tzinfo=datetime.UTC)}, "taken_at", "cannot cast"),
    ],
)
def test_python_names_the_row_and_the_field_of_a_bad_value(tmp_path, changes, path, cause):
    with pytest.raises(dt.Error) as raised:
        dt.write(tmp_path, [step(), step(**changes)])
    assert (raised.value.row, raised.value.path) == (1, path) and cause in str(raised.value)


def test_a_value_that_pythons_type_cannot_hold_is_an_error():
    stored = dt.decode(dt.encode(step()), dt.schema(Step))
    for name, value, cause in [
        ("took", np.timedelta64(1, "ns"), "a `timedelta` can hold"),
        ("day", np.datetime64("NaT", "D"), "a `date` can hold"),
        ("gains", [{"key": "a", "value": 1}] * 2, "same key"),
        ("id", "7", "expected a UUID"),
    ]:
        with pytest.raises(dt.Error, match=cause) as raised:
            dt.decode(dt.encode(stored | {name: value}, dt.schema(Step)), Step)
        assert raised.value.path == name


def test_the_command_enforces_constraints_and_enums(folder, dtype, tmp_path):
    (tmp_path / "schema.json").write_text(dtype("schema", folder, "--json").stdout)
    row = json.loads(dtype("cat", folder).stdout.splitlines()[1])
    for change, cause in [({"action": [0, 2]}, "`action[1]`"), ({"event": {"kind": "Said"}}, "`event.Said`")]:
        (tmp_path / "rows.jsonl").write_text(json.dumps(row | change))
        done = dtype(
            "convert",
            tmp_path / "rows.jsonl",
            tmp_path / "out",
            "--schema",
            tmp_path / "schema.json",
            status=1,
        )
        assert f"line 1, {cause}" in done.stderr


def test_generated_source_has_the_constraints_and_enums(folder, dtype):
    source = dtype("schema", folder, "--rust").stdout
    assert "finite, range = -1.0..=1.0" in source and "Moved {" in source
    assert pasted_rust.rows_read([folder]) == [3]
    exec(dtype("schema", folder, "--python").stdout, names := {"__name__": __name__})
    assert [type(row.event).__name__ for row in dt.open(folder, names["Row"])] == ["Idle", "Moved", "Said"]
    assert (dt.schema(names["Row"])["action"].min, dt.schema(names["Row"])["percent"].max) == (-1, 99)
