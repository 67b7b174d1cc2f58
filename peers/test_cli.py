"""The `dtype` command on what pyarrow, Hugging Face, NumPy and Pillow write, and the reverse."""

import datetime
import decimal
import json
import os
import re
import subprocess
from unittest.mock import patch

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import s3_server
from environments import ROOT
from pasted_rust import rows_read

NAMES = [
    "type",
    "Self",
    "self",
    "a b",
    "a-b",
    "a_b",
    "A_B",
    "1st",
    "größe",
    "名前",
    "",
    "_",
    'x"\\\n*/',
    "Vec",
]


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Datasets of two rows each."""
    folder = tmp_path_factory.mktemp("samples")
    pq.write_table(pa.table({name: [index, None] for index, name in enumerate(NAMES)}), folder / "names")
    nested = {
        "Row": [{"fn": 1.5, "Option": {"x y": "a"}}, None],
        "boxes": [[{"corners": [[1, 2], [3]]}], []],
        "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
        "day": [datetime.date(2020, 2, 29)] * 2,
        "at": [datetime.datetime(2020, 1, 1, 1, 2, 3), None],
        "price": [decimal.Decimal("1.50"), decimal.Decimal("-0.01")],
        "half": np.array([0.1, np.inf], np.float16),
        "blob": [b"\0\xff", b""],
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 3), np.float32)),
    }
    pq.write_table(pa.table(nested), folder / "nested")
    pq.write_to_dataset(pa.table({"id": [1, 2], "my part": ["a", "b"]}), folder / "hive", ["my part"])
    features = {
        "image": datasets.Image(),
        "class": datasets.ClassLabel(names=["tabby cat", "Tabby-Cat", "0", "Self"]),
        "grid": datasets.Array2D((None, 2), "int16"),
    }
    photos = [Image.new("RGB", (3, 2), "red"), Image.new("L", (1, 1), 7)]
    columns = {"image": photos, "class": [1, 3], "grid": [[[1, 2]], [[3, 4], [5, 6]]]}
    datasets.Dataset.from_dict(columns, datasets.Features(features)).to_parquet(folder / "hub")
    twice = pa.Table.from_arrays([pa.array([1, 2])] * 3, ["id", "twice\n", "twice\n"])
    pq.write_table(twice, folder / "unsupported")
    return folder


def test_printed_rust_compiles_and_reads_all_rows(samples):
    assert rows_read(sorted(samples.iterdir())) == [2] * 5


@pytest.mark.parametrize("name", ["names", "nested", "hive", "hub"])
def test_a_converted_dataset_has_the_same_values(dtype, samples, tmp_path, name):
    dtype("convert", samples / name, tmp_path / "out")
    assert dtype("cat", tmp_path / "out").stdout == dtype("cat", samples / name).stdout
    assert pq.read_table(tmp_path / "out").num_rows == 2
    dtype("check", tmp_path / "out")


@pytest.mark.parametrize("name", ["names", "nested", "hive"])
def test_json_lines_reproduce_a_dataset(dtype, samples, tmp_path, name):
    (tmp_path / "schema").write_text(dtype("schema", samples / name, "--json").stdout)
    lines = dtype("cat", samples / name).stdout
    dtype("convert", "-", tmp_path / "out", "--schema", tmp_path / "schema", stdin=lines)
    assert dtype("cat", tmp_path / "out").stdout == lines


def test_an_unsupported_column_blocks_only_itself(dtype, samples, tmp_path):
    path = samples / "unsupported"
    for args in [("cat", path), ("convert", path, tmp_path / "out")]:
        refused = dtype(*args, status=1)
        assert "`twice\\n`" in refused.stderr and "--columns" in refused.stderr and not refused.stdout
    assert rows(dtype("cat", path, "--columns", "id").stdout) == [{"id": 1}, {"id": 2}]
    assert re.search(r"twice\\n +unsupported", dtype("schema", path).stdout)
    assert dtype("schema", path, "--rust").stdout.startswith("// The column `twice\\n` is left out")
    assert "left out" in dtype("schema", path, "--json").stderr
    assert json.loads(dtype("check", path, "--json", status=1).stdout)["violations"][0]["field"] == "twice\n"


def test_numpy_archives_become_columns(dtype, tmp_path):
    (tmp_path / "rows").mkdir()
    for index in range(3):
        points, boxes = np.full((index, 3), index, np.float32), np.ones(index, [("x", "i2")])
        np.savez_compressed(tmp_path / "rows" / f"{index}", id=index, points=points, boxes=boxes)
    dtype("convert", tmp_path / "rows", tmp_path / "out")
    expected = [{"id": n, "points": [[n] * 3] * n, "boxes": [{"x": 1}] * n} for n in range(3)]
    assert pq.read_table(tmp_path / "out").to_pylist() == expected


def test_row_groups_can_be_sized(dtype, tmp_path):
    pq.write_table(pa.table({"id": np.arange(100_000)}), tmp_path / "ids")
    dtype("convert", tmp_path / "ids", tmp_path / "ours", "--row-group-bytes", "128KiB")
    [file] = (tmp_path / "ours").iterdir()
    assert pq.read_metadata(file).num_row_groups in range(5, 9)


def test_an_unreadable_member_blocks_only_itself(dtype, tmp_path):
    np.savez(tmp_path / "0.npz", id=1, pickled=None, boxes=np.ones((2, 4), np.float32))
    np.savez(tmp_path / "1.npz", id=2, pickled=None, boxes=[])
    assert rows(dtype("cat", tmp_path, "--columns", "id").stdout) == [{"id": 1}, {"id": 2}]
    message = "1.npz, `boxes`: expected float32[2, 4], as before, found float64[0]"
    assert message in dtype("cat", tmp_path, "--columns", "id,boxes", status=1).stderr


def test_a_schema_stores_plain_pixels_as_images(dtype, tmp_path):
    pixels = np.arange(6, dtype=np.uint8).reshape(2, 3)
    np.savez(tmp_path / "row", mask=pixels)
    field = {"name": "mask", "dtype": "uint8", "shape": [2, 3], "codec": "png"}
    (tmp_path / "schema").write_text(json.dumps({"fields": [field]}))
    dtype("convert", tmp_path / "row.npz", tmp_path / "plain")
    for source in ["row.npz", "plain"]:
        dtype("convert", tmp_path / source, tmp_path / "out", "--schema", tmp_path / "schema", "--replace")
        assert np.array_equal(datasets.Dataset.from_parquet(f"{tmp_path}/out/*")[0]["mask"], pixels)


def test_hugging_face_opens_a_converted_image_folder(dtype, tmp_path):
    for name, mode in [("cat/a.jpg", "RGB"), ("dog/b.png", "RGBA"), ("dog/c.png", "P")]:
        (tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new(mode, (5, 4)).save(tmp_path / "pets" / name)
    dtype("convert", tmp_path / "pets", tmp_path / "out")
    pets = datasets.Dataset.from_parquet(f"{tmp_path}/out/*")
    assert pets.features["label"].names == ["cat", "dog"]
    assert [(row["image"].mode, row["label"]) for row in pets] == [("RGB", 0), ("RGBA", 1), ("P", 1)]
    dtype("preview", tmp_path / "out", tmp_path / "sheet.png")
    assert Image.open(tmp_path / "sheet.png").size == (268, 268)


def test_commands_take_urls(dtype, samples, tmp_path):
    url = f"s3://{s3_server.BUCKET}/hub"
    with s3_server.start(tmp_path) as port, patch.dict(os.environ, s3_server.environment(port), clear=True):
        dtype("convert", samples / "hub", url)
        assert dtype("cat", f"{url}/part-*").stdout == dtype("cat", samples / "hub").stdout
        assert dtype("check", url).stdout == "Checked 2 rows, and all is well\n"
        assert "this is the source" in dtype("convert", url, f"{url}/inner", status=1).stderr
        dtype("convert", url, f"{url}2")
        dtype("preview", f"{url}2", tmp_path / "sheet.png")


def test_pyarrow_opens_what_the_quickstart_writes(tmp_path):
    cargo = ["cargo", "run", "--manifest-path", ROOT / "Cargo.toml", "-p", "dtype-examples"]
    subprocess.run(cargo, cwd=tmp_path, check=True)
    scans = pq.read_table(tmp_path / "target" / "scans")
    assert (len(scans), np.shape(scans["points"][0].as_py())) == (100, (2, 3))
