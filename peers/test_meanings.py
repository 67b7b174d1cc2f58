"""Values mean the same after `dtype convert`, and as the tools that wrote them have them."""

import io
from datetime import date

import datasets
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from plain_rows import field, parse_lines


def cat(dtype, path):
    return parse_lines(dtype("cat", path).stdout)


def png(mode):
    Image.new(mode, (3, 2), 7 if mode == "L" else (7, 7, 7)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_pandas_gets_its_times_back(dtype, tmp_path):
    nine = pd.to_datetime(["2024-03-01 09:00", None])
    frame = pd.DataFrame(
        {
            "nanos": nine.as_unit("ns") + pd.Timedelta(1, "ns"),
            "millis": nine.as_unit("ms"),
            "zoned": nine.tz_localize("America/New_York"),
            "day": [date(2024, 3, 1), None],
            "took": pd.to_timedelta(["1.5s", None]),
        }
    )
    frame.to_parquet(tmp_path / "a.parquet")
    dtype("convert", tmp_path / "a.parquet", tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), frame)


def test_nat_is_null_for_others(ours, spark, tmp_path):
    fields = [field("at", "datetime64[ms]"), field("all", "datetime64[D]", ["_"])]
    ours.write(tmp_path, fields, [{"at": "NaT", "all": ["NaT", "2024-03-01"]}])
    expected = [(None, [None, date(2024, 3, 1)])]
    assert duckdb.sql(f"from '{tmp_path}/*.parquet'").fetchall() == expected
    assert pl.read_parquet(tmp_path).rows() == expected
    assert [tuple(row) for row in spark.read.parquet(str(tmp_path)).collect()] == expected
    assert [tuple(row.values()) for row in datasets.load_dataset(str(tmp_path), split="train")] == expected


def test_spark_takes_nanoseconds_only_as_integers(ours, spark, tmp_path):
    ours.write(tmp_path, [field("at", "datetime64[ns]")], [{"at": np.datetime64(1_000_000_001, "ns")}])
    with pytest.raises(Exception, match="Illegal Parquet type"):
        spark.read.parquet(str(tmp_path))
    spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", "true")
    try:
        assert spark.read.parquet(str(tmp_path)).first().at == 1_000_000_001
    finally:
        spark.conf.unset("spark.sql.legacy.parquet.nanosAsLong")


@pytest.mark.parametrize("value", ["date '1500-01-01'", "timestamp '1000-01-01 00:00:00'"])
def test_sparks_old_calendar_is_refused_where_it_differs(dtype, spark, tmp_path, value):
    modes = [f"spark.sql.parquet.{kind}RebaseModeInWrite" for kind in ("datetime", "int96")]
    try:
        for mode in modes:
            spark.conf.set(mode, "LEGACY")
        spark.sql(f"select {value} as at").write.parquet(str(tmp_path / "old"))
        spark.sql(
            f"select {value.replace('00-', '99-').replace('15', '19').replace('10', '19')} as at"
        ).write.parquet(str(tmp_path / "new"))
    finally:
        for mode in modes:
            spark.conf.unset(mode)
    assert "legacy calendar" in dtype("cat", tmp_path / "old", status=1).stderr
    assert cat(dtype, tmp_path / "new")[0]["at"].startswith("1999-01-01")


def test_convert_keeps_an_images_path_and_mode(dtype, tmp_path):
    files = [{"bytes": png(mode), "path": f"{mode}.png"} for mode in ("L", "RGB")] + [None]
    features = datasets.Features(image=datasets.Image(mode="RGB"), all=[datasets.Image()])
    table = pa.table({"image": files, "all": [files[:2], [], None]}).cast(features.arrow_schema)
    pq.write_table(table, tmp_path / "a.parquet")
    assert np.shape(cat(dtype, tmp_path / "a.parquet")[0]["image"]) == (2, 3, 3)
    dtype("convert", tmp_path / "a.parquet", tmp_path / "once")
    dtype("convert", tmp_path / "once", tmp_path / "twice")
    assert pq.read_table(tmp_path / "twice").to_pylist() == table.to_pylist()
    assert datasets.load_dataset(str(tmp_path / "twice"), split="train")[0]["image"].mode == "RGB"


def labelled(path, names, numbers):
    features = datasets.Features(c=datasets.ClassLabel(names=names))
    datasets.Dataset.from_dict({"c": numbers}, features).to_parquet(path)


def test_labels_as_integers_have_one_numbering(ours, tmp_path):
    labelled(tmp_path / "a.parquet", ["cat", "dog"], [0, 1])
    labelled(tmp_path / "b.parquet", ["dog", "cow", "cat"], [0, 1, 2, -1])
    assert [row["c"] for row in ours.read(tmp_path, field("c", "int8"))] == [0, 1, 1, 2, 0, -1]


@pytest.mark.parametrize("inner", ["", "data", "data/train-*", "data/train-00000-of-00001.parquet"])
def test_a_dataset_card_names_the_labels(dtype, tmp_path, inner):
    labelled(tmp_path / "data" / "train-00000-of-00001.parquet", ["cat", "dog", "no"], [0, 1, 2])
    features = datasets.Features(c=datasets.ClassLabel(names=["dog", "cat", "no"]))
    card = datasets.info.DatasetCardData()
    datasets.info.DatasetInfosDict(default=datasets.DatasetInfo(features=features)).to_dataset_card_data(card)
    (tmp_path / "README.md").write_text(f"---\n{card.to_yaml()}\n---\nPets.\n")
    theirs = datasets.load_dataset(str(tmp_path), split="train")
    expected = theirs.features["c"].int2str(list(theirs["c"]))
    assert [row["c"] for row in cat(dtype, tmp_path / inner)] == expected == ["dog", "cat", "no"]


@pytest.mark.parametrize("writer", ["polars", "duckdb"])
def test_a_long_text_that_repeats_is_read(dtype, tmp_path, writer):
    prompts = pl.Series([f"{number} " + "word " * 600 for number in range(20)]).gather(
        np.arange(100_000) % 20
    )
    frame, path = pl.DataFrame({"prompt": prompts}), tmp_path / "a.parquet"
    frame.write_parquet(path) if writer == "polars" else duckdb.from_arrow(frame.to_arrow()).write_parquet(
        str(path)
    )
    dtype("convert", path, tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out").equals(frame)


def test_a_null_column_as_old_writers_marked_it(dtype, tmp_path):
    pq.write_table(
        pa.table({"id": [1], "gap": pa.nulls(1)}), path := tmp_path / "a.parquet", store_schema=False
    )
    file = path.read_bytes()
    length = int.from_bytes(file[-8:-4], "little")
    # The logical type UNKNOWN becomes the converted type 24.
    old = file[:-8].replace(b"gap\x6c\xbc\x00\x00", b"gap\x25\x30")
    assert len(old) == len(file) - 10
    path.write_bytes(old + (length - 2).to_bytes(4, "little") + b"PAR1")
    assert cat(dtype, path) == pq.read_table(path).to_pylist() == [{"id": 1, "gap": None}]


def test_preview_takes_members_at_any_offset(dtype, tmp_path):
    for name in ("dist", "depth"):
        np.savez(tmp_path / f"{name}.npz", **{name: np.zeros((8, 8), np.uint16)})
        assert "Drew 1 tile" in dtype("preview", tmp_path / f"{name}.npz", tmp_path / f"{name}.png").stdout


def test_hugging_face_reads_a_tensor_as_an_array_on_request(ours, tmp_path):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 2, 2, 3)
    ours.write(tmp_path, [field("pixels", "uint8", [2, 2, 3])], [{"pixels": each} for each in pixels])
    theirs = datasets.load_dataset(str(tmp_path), split="train")
    theirs = theirs.cast_column("pixels", datasets.Array3D((2, 2, 3), "uint8"))
    assert np.array_equal(theirs.with_format("numpy")[:]["pixels"], pixels)
