"""Changed datasets in five engines, conditions against DuckDB, and statistics against NumPy."""

import datetime
import decimal
import enum
import pickle
import random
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

Kind = enum.Enum("Kind", "pick place")
NewKind = enum.Enum("NewKind", "pick place push")


@dt.unischema
class Step:
    id: int
    name: str
    kind: Kind


@dt.unischema
class NewStep:
    id: Annotated[int, dt.Range(0, 1000)]
    title: Annotated[str, dt.Alias("name")]
    kind: NewKind
    force: Annotated[NDArray[np.float32], dt.Shape(3)] | None = None
    gain: float = 1.5


def record(folder, ids):
    dt.write(folder, [Step(id=id, name=f"n{id}", kind=list(Kind)[id % 2]) for id in ids], mode="append")


def test_five_engines_agree_after_each_kind_of_change(tmp_path, spark):
    folder, model = tmp_path / "steps", [{"id": id, "name": f"n{id}", "kind": id % 2} for id in range(12)]

    def check(step):
        cache = str(tmp_path / "cache")
        found = {
            "pyarrow": pq.read_table(folder).to_pylist(),
            "Polars": pl.read_parquet(folder).to_dicts(),
            "DuckDB": pa.table(duckdb.sql(f"from '{folder}/*.parquet'")).to_pylist(),
            "Hugging Face": datasets.load_dataset(str(folder), split="train", cache_dir=cache).to_list(),
            "Spark": [row.asDict() for row in spark.read.parquet(str(folder)).orderBy("id").collect()],
        }
        assert found == dict.fromkeys(found, model), step

    for start in range(0, 12, 3):
        record(folder, range(start, start + 3))
    assert dt.delete(folder, "id < 3 or kind = 'place' and id > 8") == 5
    model = [row for row in model if row["id"] not in (0, 1, 2, 9, 11)]
    check("delete")

    dt.set_note(folder, "unit", "none", field="name")
    dt.evolve(folder, NewStep)
    record(folder, [20])
    model += [{"id": 20, "name": "n20", "kind": 0}]
    model = [
        {"id": row["id"], "title": row["name"], "kind": row["kind"], "force": None, "gain": 1.5}
        for row in model
    ]
    check("evolve")

    dt.add_columns(folder, lambda batch: {"twice": batch["id"] * 2}, inputs=["id"], batch_size=2)
    dt.add_columns(folder, {"place": np.arange(2 * len(model), dtype=np.float32).reshape(-1, 2)})
    model = [row | {"twice": row["id"] * 2, "place": [2 * at, 2 * at + 1]} for at, row in enumerate(model)]
    check("add columns")

    dt.compact(folder)
    check("compact")
    data = dt.open(folder)
    assert (len(data.files), data.notes("title"), data.notes()) == (1, {"unit": "none"}, {})
    assert dt.diff(data, data) == []
    assert "+ field `gain`: float64" in dt.diff(Step, data)


def test_a_function_that_raises_changes_nothing(tmp_path):
    record(folder := tmp_path / "steps", range(5))
    with pytest.raises(ZeroDivisionError):
        dt.add_columns(
            folder, lambda batch: {"x": batch["id"] * (1 // (4 - int(batch["id"][0])))}, batch_size=2
        )
    with pytest.raises(dt.Error, match="5 rows"):
        dt.add_columns(folder, {"x": np.arange(4)})
    assert (dt.open(folder).schema.names, list(tmp_path.iterdir())) == (dt.schema(Step).names, [folder])


START = datetime.datetime(2024, 2, 28)
# The type of each column, its values, and literals to compare it with.
COLUMNS = {
    "small": (pa.int8(), [-128, -1, 0, 3, 127], ["-1", "0", "2.5", "3.0", "-0.5", "300", "null"]),
    "big": (
        pa.uint64(),
        [0, 2**53, 2**53 + 1, 2**64 - 1],
        ["9007199254740993", "18446744073709551615", "-1"],
    ),
    "u32": (pa.uint32(), [0, 7, 2**32 - 1], ["7", "4294967295", "2147483648"]),
    "x": (
        pa.float32(),
        [-0.0, 0.1, 2.5, float("inf"), float("nan")],
        ["0", "0.1", "2.5", "-1", "'nan'", "'inf'"],
    ),
    "y": (pa.float64(), [-1e300, 0.0, 0.1, 7.0], ["0.1", "7", "-1e300", "1e-9"]),
    "price": (
        pa.decimal128(9, 2),
        [decimal.Decimal(text) for text in ("-0.01", "1.10")],
        ["1.1", "-0.005", "1"],
    ),
    "a name.": (pa.string(), ["", "it's", "z", "é"], ["''", "'it''s'", "'é'", "'j'"]),
    "ok": (pa.bool_(), [False, True], ["true", "false"]),
    "day": (pa.date32(), [START.date(), datetime.date(1969, 1, 1)], ["'2024-02-28'", "date '1970-01-01'"]),
    "seen": (
        pa.timestamp("us"),
        [START, START + datetime.timedelta(hours=36, microseconds=1)],
        ["'2024-02-28'", "timestamp '2024-02-29 12:00:00'", "'2024-02-29T12:00:00.000001'"],
    ),
}


def condition(draw, depth):
    if depth and draw.random() < 0.7:
        left, right = condition(draw, depth - 1), condition(draw, depth - 1)
        return draw.choice(
            [f"{left} and {right}", f"({left} OR {right})", f"not ({left})", f"{left} or {right}"]
        )
    name = draw.choice([*COLUMNS, "meta.small"])
    one, other = draw.choices(COLUMNS[name.removeprefix("meta.")][2], k=2)
    name, operator = (
        f'"{name}"' if " " in name else name,
        draw.choice(["=", "!=", "<>", "<", "<=", ">", ">="]),
    )
    return draw.choice(
        [
            f"{name} {operator} {one}",
            f"{one} {operator} {name}",
            f"{name} {draw.choice(['in', 'not in'])} ({one}, {other})",
            f"{name} {draw.choice(['between', 'not between'])} {one} and {other}",
            f"{name} is {draw.choice(['', 'not '])}null",
            draw.choice(["ok", "meta is null", f"small {operator} meta.small", f"x {operator} y"]),
        ]
    )


def test_conditions_and_the_statistics_in_footers_agree_with_duckdb(tmp_path):
    draw, rows = random.Random(1), 600

    def column(type, values):
        # In runs, so that the extremes of row groups differ.
        return pa.array(
            [value for value in draw.choices([*values, None], k=rows // 4) for _ in range(4)], type
        )

    columns = {name: column(type, values) for name, (type, values, _) in COLUMNS.items()}
    nulls = pa.array([draw.random() < 0.2 for _ in range(rows)])
    meta = pa.StructArray.from_arrays([column(*COLUMNS["small"][:2])], ["small"], mask=nulls)
    table = pa.table({"id": np.arange(rows), **columns, "meta": meta})
    dt.write(tmp_path / "ours", table, row_group_bytes=500)
    pq.write_table(table, tmp_path / "theirs.parquet", row_group_size=7)
    sources = [dt.open(tmp_path / name) for name in ("ours", "theirs.parquet")]
    assert pq.ParquetFile(sources[0].files[0]).metadata.row_group(1).column(0).statistics.min > 0
    connection = duckdb.connect()
    connection.register("given", table)
    connection.sql("create table expected as from given")
    for _ in range(400):
        text = condition(draw, 2)
        expected = [
            id for (id,) in connection.sql(f"select id from expected where {text} order by id").fetchall()
        ]
        assert [source.query(text)["id"].tolist() for source in sources] == [expected] * 2, text
        skipping = connection.sql(f"select id from '{tmp_path}/ours/*.parquet' where {text} order by id")
        assert [id for (id,) in skipping.fetchall()] == expected, text
    assert len(pickle.loads(pickle.dumps(sources[0].query("id < 7")))) == 7


def test_stats_agree_with_numpy(tmp_path):
    random = np.random.default_rng(1)
    action = (random.normal(size=(30_000, 2, 7)) + 1e4).astype(np.float32)
    action[::1001, 0, 3] = np.nan
    ids = np.arange(30_000) + 2**60
    dt.write(tmp_path / "set", {"action": action, "id": ids, "text": np.ma.masked_equal(ids % 3, 0)})
    found = dt.open(tmp_path / "set").stats()
    exact = action.astype(np.float64)
    for name, function in {"min": np.nanmin, "max": np.nanmax, "mean": np.nanmean, "std": np.nanstd}.items():
        assert found["action"]["positions"][name] == pytest.approx(function(exact, axis=(0, 1)), rel=1e-11)
        assert found["action"][name] == pytest.approx(function(exact), rel=1e-7)
    assert (found["action"]["nans"], found["action"]["sizes"]) == (30, [[2, 2], [7, 7]])
    assert (found["id"]["min"], found["id"]["max"]) == (2**60, 2**60 + 29_999)
    assert (found["text"]["count"], found["text"]["nulls"], found["text"]["mean"]) == (
        20_000,
        10_000,
        pytest.approx(1.5),
    )
