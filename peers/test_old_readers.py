"""Our files in readers of early 2025 and in fastparquet, and the files of writers of that time in ours."""

import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from environments import interpreter
from plain_rows import field, parse_lines
from programs import Program

ENGINES = ["pyarrow", "polars", "duckdb", "datafusion", "datasets"]
ROWS = 3000


@pytest.fixture(scope="module")
def old():
    return Program(interpreter("old"))


def read(old, folder, *readers):
    return json.loads(old(Path(__file__).with_name("old_readers.py"), folder, *readers).stdout)


def write(ours, folder, columns):
    rows = [
        dict(zip([spec["name"] for spec, _ in columns], row, strict=True))
        for row in zip(*(values for _, values in columns), strict=True)
    ]
    ours.write(folder, [spec for spec, _ in columns], rows)
    return {spec["name"]: values for spec, values in columns}


def test_scalars_in_every_encoding(old, ours, tmp_path):
    random = np.random.default_rng(1)
    steps = {
        f"steps_{bits}": random.integers(0, 2**bits, ROWS).cumsum().tolist() for bits in (3, 27, 28, 29, 30)
    }
    columns = [(field(name, "int64"), values) for name, values in steps.items()] + [
        (field("wide", "int32"), random.integers(-(2**28), 2**28, ROWS).tolist()),
        (field("narrow", "int32"), random.integers(-(2**20), 2**20, ROWS).tolist()),
        (field("unsigned", "uint64"), [2**63 + 7 * row for row in range(ROWS)]),
        (field("byte", "uint8"), [row % 256 for row in range(ROWS)]),
        (field("short", "int16"), [row % 40 - 20 for row in range(ROWS)]),
        (field("gaps", "int64", nullable=True), [row if row % 3 else None for row in range(ROWS)]),
        (field("single", "float32"), [row / 4 for row in range(ROWS)]),
        (field("double", "float64"), random.random(ROWS).tolist()),
        (field("flag", "bool"), [row % 3 == 0 for row in range(ROWS)]),
        (field("name", "str"), [f"name {row}" for row in range(ROWS)]),
        (field("kind", "str"), [f"kind {row % 5}" for row in range(ROWS)]),
    ]
    expected = write(ours, tmp_path, columns)
    for reader, found in read(old, tmp_path, *ENGINES, "fastparquet").items():
        for name, values in expected.items():
            assert found[name] == values, (reader, name)
        assert type(found["steps_3"][0]) is int, reader


def test_times(old, ours, tmp_path):
    columns = [
        (field("day", "datetime64[D]"), ["2024-03-01", "NaT"]),
        (field("second", "datetime64[s]"), ["2024-03-01T09:00:01", "NaT"]),
        (field("nanos", "datetime64[ns]", nullable=True), ["2024-03-01T09:00:01", "NaT"]),
        (field("zoned", "datetime64[us]", zone="America/New_York"), ["2024-03-01T09:00-05:00", "NaT"]),
    ]
    write(ours, tmp_path, columns)
    for reader, found in read(old, tmp_path, *ENGINES, "fastparquet").items():
        assert [found[name][1] for name in found] == [None] * 4, reader
        assert found["day"][0][:10] == "2024-03-01", reader
        assert found["second"][0] == found["nanos"][0] == "2024-03-01T09:00:01", reader
        if reader != "fastparquet":  # It knows zones only from pandas' own note, and shows UTC.
            assert datetime.fromisoformat(found["zoned"][0]) == datetime(2024, 3, 1, 14, tzinfo=UTC), reader


def test_tensors_and_lists_of_labelled_structs(old, ours, tmp_path):
    box = [field("corners", "float32", [2]), field("kind", labels=["car", "bus"])]
    boxes = [[{"corners": [0.5, row], "kind": "bus"}] * 2 for row in range(3)]
    columns = [
        (field("points", "float32", ["_", 2]), [[[0.5, row]] * row for row in range(3)]),
        (field("pixels", "uint8", [2, 3]), [[[row, 1, 2]] * 2 for row in range(3)]),
        (field("boxes", fields=box, lists=["_"]), boxes),
        (field("pair", fields=box, lists=[2]), boxes),
    ]
    expected = json.loads(json.dumps(write(ours, tmp_path, columns)).replace('"bus"', "1"))
    found = read(old, tmp_path, *ENGINES, "features")
    assert [found["features"][name][0]["kind"]["names"] for name in ("boxes", "pair")] == [["car", "bus"]] * 2
    for reader in ENGINES:
        assert found[reader] == expected, reader


def test_we_read_their_files(old, dtype, tmp_path):
    old(
        "-c",
        f"""
import duckdb, pyarrow as pa, pyarrow.parquet as pq
texts = pa.array(["a", "b"]).dictionary_encode()
names = pa.StructArray.from_arrays([texts], ["a"], mask=pa.array([False, True]))
pq.write_table(pa.table({{"items": [[{{"a": 1}}], None], "names": names}}), "{tmp_path}/nulls.parquet")
duckdb.sql("copy (select 1 i, unnest([2020, null]) k) to '{tmp_path}/parts' (format parquet, partition_by k)")
""",
    )
    assert parse_lines(dtype("cat", tmp_path / "nulls.parquet").stdout)[1] == {"items": None, "names": None}
    assert [row["k"] for row in parse_lines(dtype("cat", tmp_path / "parts").stdout)] == [2020, None]
