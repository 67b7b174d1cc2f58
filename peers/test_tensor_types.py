"""The tensor types of Arrow, Ray, Daft and Lance, and Arrow's own files."""

import json

import daft
import datasets
import lance.arrow
import ml_dtypes
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from PIL import Image
from ray.data.extensions import ArrowTensorArray

from printed import converted, rows_of, types_of

RAGGED = [
    np.arange(6, dtype="u1").reshape(2, 3),
    np.arange(4, dtype="u1").reshape(1, 4),
    np.zeros((0, 2), "u1"),
]


def stream(table, path, **options):
    with pa.ipc.new_stream(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=2)


@pytest.fixture(params=[pq.write_table, stream], ids=["parquet", "arrow"])
def read(request, dtype, tmp_path):
    """Saves a column, and gives its type and its values."""

    def read(column):
        request.param(column if isinstance(column, pa.Table) else pa.table({"t": column}), tmp_path / "file")
        return types_of(dtype, tmp_path / "file")["t"], [
            row["t"] for row in converted(dtype, tmp_path / "file")
        ]

    return read


def test_rays_tensors(read):
    fixed = np.arange(18, dtype="f4").reshape(3, 2, 3)
    assert read(ArrowTensorArray.from_numpy(fixed)) == ("float32[2, 3]", fixed.tolist())
    assert read(ArrowTensorArray.from_numpy(RAGGED)) == ("uint8[_, _]", [array.tolist() for array in RAGGED])


def test_dafts_tensors_and_images(dtype, tmp_path):
    photos = [np.arange(18, dtype="u1").reshape(2, 3, 3), np.arange(12, dtype="u1").reshape(4, 1, 3), None]
    frame = daft.from_pydict({"ragged": [*RAGGED[:2], None], "photo": photos, "same": [photos[0]] * 3})
    frame.select(
        frame["ragged"],
        frame["photo"].cast(daft.DataType.image("RGB")),
        frame["same"].cast(daft.DataType.image("RGB", 2, 3)).alias("tile"),
        frame["same"].cast(daft.DataType.tensor(daft.DataType.uint8(), (2, 3, 3))),
    ).write_parquet(str(tmp_path / "out"))
    types = {name: kind.removeprefix("optional ") for name, kind in types_of(dtype, tmp_path / "out").items()}
    assert types == {
        "ragged": "uint8[_, _]",
        "photo": "uint8[_, _, 3]",
        "tile": "uint8[2, 3, 3]",
        "same": "uint8[2, 3, 3]",
    }
    rows = converted(dtype, tmp_path / "out")
    assert [row["ragged"] for row in rows] == [RAGGED[0].tolist(), RAGGED[1].tolist(), None]
    assert [row["photo"] for row in rows] == [photos[0].tolist(), photos[1].tolist(), None]
    assert rows[2]["tile"] == rows[2]["same"] == photos[0].tolist()


def variable_shape(rows, **note):
    kind = pa.struct({"data": pa.list_(pa.float32()), "shape": pa.list_(pa.int32(), 2)})
    metadata = {
        "ARROW:extension:name": "arrow.variable_shape_tensor",
        "ARROW:extension:metadata": json.dumps(note),
    }
    return pa.table([pa.array(rows, kind)], pa.schema([pa.field("t", kind, metadata=metadata)]))


def test_arrows_variable_shape_tensor(read, dtype, tmp_path):
    rows = [{"data": range(6), "shape": [2, 3]}, {"data": range(2), "shape": [2, 1]}]
    turned = [[[0, 3], [1, 4], [2, 5]], [[0, 1]]]
    assert read(variable_shape(rows, permutation=[1, 0], uniform_shape=[2, None])) == (
        "float32[_, 2]",
        turned,
    )
    members = [
        {"name": "data", "dtype": "float32", "shape": [None]},
        {"name": "shape", "dtype": "int32", "shape": [2]},
    ]
    (schema := tmp_path / "schema.json").write_text(
        json.dumps({"fields": [{"name": "t", "fields": members}]})
    )
    dtype("convert", tmp_path / "file", tmp_path / "parts", "--schema", schema)
    assert rows_of(dtype, tmp_path / "parts")[1] == {"t": {"data": [0, 1], "shape": [2, 1]}}
    with pytest.raises(RuntimeError, match=r"row 2, `t`.*5 elements with the shape \[2, 3\]"):
        read(variable_shape([*rows, {"data": range(5), "shape": [2, 3]}]))


def test_lances_bfloat16(read):
    values = lance.arrow.BFloat16Array.from_numpy(np.array([1.5, -2, 0.25, 8, 3, 4], ml_dtypes.bfloat16))
    assert read(pa.FixedSizeListArray.from_arrays(values, 2)) == (
        "bfloat16[2]",
        [[1.5, -2], [0.25, 8], [3, 4]],
    )


@pytest.mark.parametrize("kind", [pa.ListViewArray, pa.LargeListViewArray])
def test_list_views(read, kind):
    views = kind.from_arrays(
        [2, 0, 1, 0], [2, 3, 0, 1], pa.array([1, 2, 3, 4], pa.int16()), mask=pa.array([False] * 3 + [True])
    )
    assert read(views) == ("optional int16[_]", views.to_pylist())


def test_any_negative_class_label_is_no_label(dtype, tmp_path):
    features = datasets.Features({"tags": datasets.List(datasets.ClassLabel(names=["O", "B"]))})
    pq.write_table(pa.table({"tags": [[0, -100, 1, -1]]}, features.arrow_schema), tmp_path / "tags.parquet")
    assert converted(dtype, tmp_path / "tags.parquet") == [{"tags": ["O", None, "B", None]}]


TABLE = pa.table(
    {
        "id": range(5),
        "late_null": [1.5, 2, 3, 4, None],
        "word": pa.array(list("ababc")).dictionary_encode(),
        "nested": [{"x": [index] * index} for index in range(5)],
    }
)


@pytest.mark.parametrize(
    "write",
    [
        stream,
        lambda table, path: stream(table, path, compression="zstd"),
        lambda table, path: pyarrow.feather.write_feather(table, path, chunksize=2),
        lambda table, path: pl.from_arrow(table).write_ipc(path),
        lambda table, path: pl.from_arrow(table).write_ipc_stream(path, compression="lz4"),
    ],
)
def test_arrow_files_and_streams(dtype, tmp_path, write):
    write(TABLE, path := tmp_path / "table.arrow")
    assert converted(dtype, path) == TABLE.to_pylist()
    assert types_of(dtype, path)["id"] == "int64" and types_of(dtype, path)["late_null"] == "optional float64"
    whole = path.read_bytes()
    for length in (7, len(whole) // 2 + 1, len(whole) - 21):
        path.write_bytes(whole[:length])
        assert "table.arrow" in dtype("convert", path, tmp_path / "cut", status=1).stderr


def test_a_folder_of_save_to_disk(dtype, tmp_path):
    Image.new("RGB", (1, 1), (1, 2, 3)).save(tmp_path / "dot.png")
    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(names=["a", "b"]),
        "x": datasets.Array2D((1, 2), "int8"),
    }
    columns = {
        "image": [str(tmp_path / "dot.png")] * 4,
        "label": [0, 1, -1, 1],
        "x": [[[row, 7]] for row in range(4)],
    }
    train = datasets.Dataset.from_dict(columns, datasets.Features(features))
    datasets.DatasetDict(train=train, test=train.select([0, 1])).save_to_disk(
        tmp_path / "saved", num_shards={"train": 2, "test": 1}
    )
    # This leaves a cache among the data files.
    datasets.load_from_disk(tmp_path / "saved" / "train").filter(lambda row: row["label"] == 1)
    expected = [
        {"image": [[[1, 2, 3]]], "label": label, "x": [[row, 7]]}
        for row, label in enumerate(["a", "b", None, "b"])
    ]
    assert converted(dtype, tmp_path / "saved" / "train") == expected
    assert pq.read_table(tmp_path / "saved" / "train.dataset")["image"][0]["path"].as_py() == "dot.png"
    assert "train" in dtype("cat", tmp_path / "saved", status=1).stderr
    (tmp_path / "saved" / "train" / "data-00001-of-00002.arrow").unlink()
    assert "data-00001-of-00002.arrow" in dtype("cat", tmp_path / "saved" / "train", status=1).stderr
