"""What pandas and Polars write in their own ways, through the `dtype` command."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from PIL import Image

from plain_rows import field


def column(dtype, path, name):
    return [json.loads(line)[name] for line in dtype("cat", path).stdout.splitlines()]


def fields(dtype, path):
    found = json.loads(dtype("schema", path, "--json").stdout)["fields"]
    return {each.pop("name"): each for each in found}


def schema_file(folder, *fields):
    (folder / "schema.json").write_text(json.dumps({"fields": fields}))
    return folder / "schema.json"


def test_a_named_index_is_a_column_however_pandas_stores_it(dtype, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    indexes = [range(101, 106), range(9, -4, -3), [7, 9, 20], range(0)]
    for number, index in enumerate(indexes):
        frame = pd.DataFrame({"v": 0.5}, pd.Index(index, name="id"))
        frame.to_parquet(frames / f"{number}.parquet", row_group_size=2)
    assert pq.read_schema(frames / "0.parquet").names == ["v"]
    ids = [id for index in indexes for id in index]
    assert column(dtype, frames / "1.parquet", "id") == list(indexes[1])
    assert column(dtype, frames, "id") == ids
    assert fields(dtype, frames)["id"] == {"dtype": "int64"}

    dtype("convert", frames, tmp_path / "ours")
    assert pq.read_table(tmp_path / "ours")["id"].to_pylist() == ids
    report = dtype("check", frames, "--schema", schema_file(tmp_path, field("id", "uint8")), status=1)
    assert "1 violation\n" in report.stdout and "1.parquet, row 4, `id`" in report.stdout


def test_an_index_that_pandas_would_not_restore_is_no_column(dtype, tmp_path):
    pd.DataFrame({"v": [1, 2]}).to_parquet(tmp_path / "unnamed")
    pd.DataFrame({"v": [1, 2]}, pd.RangeIndex(5, 7, name="id")).to_parquet(tmp_path / "whole")
    pq.write_table(pq.read_table(tmp_path / "whole")[1:], tmp_path / "cut")
    for name in ["unnamed", "cut"]:
        assert pd.read_parquet(tmp_path / name).index.name is None
        assert list(fields(dtype, tmp_path / name)) == ["v"]


@pytest.mark.parametrize("freq", ["Y", "M", "D", "h", "min", "s", "ms", "us", "ns"])
def test_a_period_is_its_start(dtype, tmp_path, freq):
    periods = pd.period_range("1968-11-30 13:05", periods=3, freq=freq)
    pd.DataFrame({"at": periods}).to_parquet(tmp_path / "a")
    found = [np.datetime64(text) for text in column(dtype, tmp_path / "a", "at")]
    assert found == list(periods.start_time.to_numpy())


def test_durations_in_json_keep_their_length(dtype, tmp_path):
    spans = np.array([1_500_000, -1_500_000, 0, 86_400_000_000, -90_061_000_001, 7], "timedelta64[us]")
    frame = pd.DataFrame({"span": spans})
    frame.to_json(tmp_path / "pandas.jsonl", orient="records", lines=True, date_format="iso", date_unit="us")
    pl.from_pandas(frame).write_ndjson(tmp_path / "polars.jsonl")
    schema = schema_file(tmp_path, field("span", "timedelta64[ns]"))
    for name in ["pandas", "polars"]:
        dtype("convert", tmp_path / f"{name}.jsonl", tmp_path / name, "--schema", schema)
        assert list(pq.read_table(tmp_path / name)["span"].to_numpy()) == list(spans)


def test_a_column_with_nothing_but_nulls_is_appended_as_the_stored_type(dtype, tmp_path):
    days = [{"note": ["x", None], "tags": [["a"], []]}, {"note": [None], "tags": [[]]}]
    for day in days:
        pd.DataFrame(day).to_parquet(tmp_path / "day")
        dtype("convert", tmp_path / "day", tmp_path / "all", "--append")
    assert pq.read_table(tmp_path / "all").to_pydict() == {"note": ["x", None, None], "tags": [["a"], [], []]}


@pytest.mark.parametrize("kind", [pl.List(pl.List(pl.Int8)), pl.Array(pl.Int8, (1, 2))], ids=str)
@pytest.mark.parametrize("odd", [None, [None], [[1, None]]], ids=str)
def test_polars_counts_a_null_at_any_depth(dtype, tmp_path, kind, odd):
    columns = {"whole": [[[1, 2]], [[3, 4]]], "holed": [[[1, 2]], odd]}
    pl.DataFrame(columns, dict.fromkeys(columns, kind)).write_parquet(tmp_path / "a")
    assert "nullable" not in json.dumps(fields(dtype, tmp_path / "a")["whole"])
    assert column(dtype, tmp_path / "a", "holed") == columns["holed"]


def test_preview_draws_lists_of_pixels_and_a_named_column_of_files(dtype, tmp_path):
    pixels = np.full((1, 8, 8, 3), (200, 30, 60), np.uint8)
    Image.fromarray(pixels[0]).save(tmp_path / "a.png")
    frame = pl.DataFrame({"pixels": pixels, "file": [(tmp_path / "a.png").read_bytes()]})
    frame.write_parquet(tmp_path / "a", statistics=False)
    for options in [[], ["--column", "file"]]:
        dtype("preview", tmp_path / "a", tmp_path / "sheet.png", "--size", 8, *options)
        assert Image.open(tmp_path / "sheet.png").getpixel((8, 8)) == (200, 30, 60)
