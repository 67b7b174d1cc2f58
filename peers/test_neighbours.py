"""What lies beside a dataset, such as a card or another split, changes its meaning only where it should."""

from datetime import datetime

import datasets
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from test_meanings import cat, labelled, png


def write_card(folder, **names):
    infos = {
        config: datasets.DatasetInfo(features=datasets.Features(c=datasets.ClassLabel(names=own)))
        for config, own in names.items()
    }
    card = datasets.info.DatasetCardData()
    datasets.info.DatasetInfosDict(infos).to_dataset_card_data(card)
    (folder / "README.md").write_text(f"---\nlicense: mit\nlicense: mit\n{card.to_yaml()}\n---\n")


def tables(folder, **columns):
    for name, own in columns.items():
        (path := folder / f"{name}.parquet").parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({column: [len(name)] for column in own}), path)
    return folder


def test_names_in_a_card_stay_as_they_are_spelled(dtype, tmp_path):
    names = ["N", "n", "Y", "08", "1e3", "null", "7"]
    labelled(tmp_path / "data" / "train-00000-of-00001.parquet", list("abcdefg"), range(7))
    write_card(tmp_path, default=names)
    assert [row["c"] for row in cat(dtype, tmp_path)] == names


def test_a_card_speaks_only_of_its_own_files(dtype, tmp_path):
    names = {"de": ["cat", "dog"], "en": ["dog", "cat"]}
    write_card(tmp_path, **names)
    for config, own in names.items():
        labelled(tmp_path / config / "train-00000-of-00001.parquet", own, [0])
    assert [row["c"] for row in cat(dtype, tmp_path / "{de,en}/train-*")] == ["cat", "dog"]
    write_card(tmp_path, default=["neg", "pos"])
    labelled(tmp_path / "work" / "out" / "mine.parquet", ["pos", "neg"], [0])
    assert cat(dtype, tmp_path / "work" / "out") == [{"c": "pos"}]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"train_test_split/train": "x", "train_test_split/test": "x"}, "2 splits"),
        ({"train_val/train-00000-of-00001": "x", "train_val/val-00000-of-00001": "x"}, "2 splits"),
        ({"data/a": "ix", "meta/tasks": "i"}, "open one table"),
    ],
)
def test_different_things_are_refused(dtype, tmp_path, files, cause):
    assert cause in dtype("cat", tables(tmp_path, **files), status=1).stderr


@pytest.mark.parametrize(
    "files", [{"2024/a": "i", "2025/a": "ix"}, {"week-1-of-2024": "i", "week-1-of-2025": "i"}]
)
def test_parts_of_one_table_are_read(dtype, tmp_path, files):
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata" / "run1.metadata.json").write_text("{}")
    assert len(cat(dtype, tables(tmp_path / "table", **files))) == 2


@pytest.mark.parametrize(
    ("train", "test", "opened"),
    [
        ("train/images", "val/images", ["train/images", "val/images"]),
        (
            "seg_train/seg_train",
            "seg_test/seg_test",
            ["seg_train/seg_train", "seg_test/seg_test", "seg_test"],
        ),
        ("Training", "test_set", ["Training", "test_set"]),
    ],
)
def test_image_splits_have_one_numbering(dtype, tmp_path, train, test, opened):
    for folder in f"{train}/cat", f"{train}/dog", f"{test}/dog", "dev/unknown":
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.png").write_bytes(png("L"))
    (tmp_path / "dev" / "broken").symlink_to("nowhere")
    for folder in opened:
        assert "label (cat, dog)" in dtype("schema", tmp_path / folder).stdout


def test_rows_of_a_class_called_train_are_no_split(dtype, tmp_path):
    for name in "bus_0", "train_0":
        np.savez(tmp_path / name, x=1)
    assert len(cat(dtype, tmp_path)) == 2


def test_zones_are_kept_checked_and_never_made_up(dtype, tmp_path):
    nine = datetime(2024, 3, 1, 9)
    pq.write_table(pa.table({"t": pa.array([nine], pa.timestamp("s", "Asia/Tokyo"))}), tmp_path / "a.parquet")
    dtype("convert", tmp_path / "a.parquet", tmp_path / "zoned")
    assert pq.read_table(tmp_path / "zoned")["t"].type.tz == "Asia/Tokyo"
    np.savez(tmp_path / "naive", t=np.datetime64(nine, "ms"))
    assert (
        "Tokyo" in dtype("convert", tmp_path / "naive.npz", tmp_path / "zoned", "--append", status=1).stderr
    )
    (schema := tmp_path / "s.json").write_text(
        '{"fields": [{"name": "t", "dtype": "datetime64[s]", "zone": "New_York"}]}'
    )
    assert "New_York" in dtype("convert", "-", tmp_path / "typo", "--schema", schema, status=1).stderr


def test_duckdbs_infinite_date_is_copied(dtype, tmp_path):
    duckdb.sql(f"copy (select 'infinity'::date as d) to '{tmp_path}/a.parquet'")
    dtype("convert", tmp_path / "a.parquet", tmp_path / "out")
    assert duckdb.sql(f"select isinf(d) from '{tmp_path}/out/*.parquet'").fetchall() == [(True,)]


def test_an_empty_pipe_does_not_use_up_a_key(dtype, tmp_path):
    (schema := tmp_path / "s.json").write_text('{"fields": [{"name": "id", "dtype": "int64"}]}')
    command = "convert", "-", tmp_path / "out", "--schema", schema, "--append", "--key", "e7"
    dtype(*command, status=1)
    dtype(*command, stdin='{"id": 7}')
    assert cat(dtype, tmp_path / "out") == [{"id": 7}]
