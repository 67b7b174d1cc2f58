"""CSV, JSON Lines, WebDataset and arrays from the tools that write them, and arrays on the way out."""

import gzip
import io
import json
import subprocess
import tarfile

import datasets
import duckdb
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
import webdataset
from PIL import Image

from printed import converted, rows_of, types_of

RANDOM = np.random.default_rng(0)
COUNT = 20_000
TABLE = pa.table(
    {
        "id": [2**53 + 1 + row for row in range(COUNT)],
        "code": [str(row) for row in range(COUNT - 1)] + ["007"],
        "score": [*RANDOM.standard_normal(COUNT - 1) * 10.0 ** RANDOM.integers(-30, 30, COUNT - 1), None],
        "ok": RANDOM.random(COUNT) < 0.5,
        "text": [['a, "b"\nc', " größe ", "NA"][row % 3] for row in range(COUNT)],
    }
)


def duck(path, options):
    duckdb.from_arrow(TABLE).query("rows", f"copy rows to '{path}' ({options})")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda path: TABLE.to_pandas().to_csv(path, index=False)),
        (
            "a.csv.gz",
            lambda path: TABLE.to_pandas().to_csv(
                path, index=False, sep=";", decimal=",", encoding="utf-8-sig"
            ),
        ),
        (
            "a.tsv",
            lambda path: TABLE.to_pandas().to_csv(
                path, index=False, sep="\t", encoding="utf-16", lineterminator="\r\n"
            ),
        ),
        ("a.csv", lambda path: pl.from_arrow(TABLE).write_csv(path)),
        ("a.csv.zst", lambda path: duck(path, "format csv, compression zstd")),
        ("a.jsonl", lambda path: pl.from_arrow(TABLE).write_ndjson(path)),
        ("a.json.gz", lambda path: duck(path, "format json, compression gzip")),
        ("a.jsonl.zst", lambda path: duck(path, "format json, compression zstd")),
    ],
)
def test_text_gets_the_types_of_all_its_rows_and_keeps_every_value(dtype, tmp_path, name, write):
    write(tmp_path / name)
    dtype("convert", tmp_path / name, tmp_path / "out")
    assert types_of(dtype, tmp_path / "out") == {
        "id": "int64",
        "code": "str",
        "score": "optional float64",
        "ok": "bool",
        "text": "str",
    }
    assert pq.read_table(tmp_path / "out").to_pylist() == TABLE.to_pylist()


def test_polars_spelling_of_a_float32_fits(dtype, tmp_path):
    values = (RANDOM.random(2000) * 10.0 ** RANDOM.integers(5, 16, 2000)).astype("f4")
    pl.DataFrame({"x": values}).write_ndjson(tmp_path / "a.jsonl")
    (schema := tmp_path / "schema.json").write_text('{"fields": [{"name": "x", "dtype": "float32"}]}')
    dtype("convert", tmp_path / "a.jsonl", tmp_path / "out", "--schema", schema)
    np.testing.assert_array_equal(pq.read_table(tmp_path / "out")["x"], values, strict=True)


def test_pandas_index_and_a_lone_column_with_nulls(dtype, tmp_path):
    frame = pd.DataFrame({"x": [1.5, None, 2]})
    frame.to_csv(tmp_path / "a.csv")
    assert rows_of(dtype, tmp_path / "a.csv")[1] == {"index": 1, "x": None}
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert [row["x"] for row in rows_of(dtype, tmp_path / "a.csv")] == [1.5, None, 2]


def samples(folder, name="%d.tar"):
    folder.mkdir()
    with webdataset.ShardWriter(str(folder / name), maxcount=2, verbose=0) as writer:
        for row in range(5):
            writer.write(
                {
                    "__key__": f"{'long' * 40}/{row:03}",
                    "seg.png": Image.new("L", (1, 1), row),
                    "cls": row,
                    "txt": f"caption {row}",
                    "json": {"width": row + 0.5 * (row == 4), "tags": ["a"] * row},
                    "npy": np.full((row, 2), row, "i2"),
                    "bin": b"\xff\xfb",
                }
            )
    return folder


@pytest.mark.parametrize("name", ["%d.tar", "%d.tar.gz"])
def test_webdataset_is_decoded_as_hugging_face_decodes_it(dtype, tmp_path, name):
    folder = samples(tmp_path / "shards", name)
    theirs = datasets.load_dataset(
        "webdataset", data_files=sorted(map(str, folder.iterdir())), split="train", streaming=True
    )
    ours = converted(dtype, folder)
    for row, other in zip(ours, theirs, strict=True):
        assert all(row[name] == other[name] for name in ("__key__", "cls", "txt"))
        assert (
            row["seg.png"] == np.array(other["seg.png"]).tolist()
            and row["npy"] == np.array(other["npy"]).tolist()
        )
    assert ours[4]["json"] == {"width": 4.5, "tags": ["a"] * 4}
    assert types_of(dtype, folder).items() >= {"npy": "int16[_, 2]", "bin": "bytes", "cls": "int64"}.items()


def test_a_shard_that_is_cut_or_out_of_order_is_refused_and_joined_ones_are_read(dtype, tmp_path):
    shards = [path.read_bytes() for path in sorted(samples(tmp_path / "shards").iterdir())]
    (path := tmp_path / "all.tar").write_bytes(b"".join(shards))
    assert len(rows_of(dtype, path)) == 5
    piped = subprocess.run(
        [dtype.path, "cat", "-", "-c", "cls"],
        input=gzip.compress(path.read_bytes()),
        capture_output=True,
        check=True,
    )
    assert len(piped.stdout.splitlines()) == 5
    with tarfile.open(path) as archive:
        boundary = archive.getmembers()[6].offset
    for length in (boundary, boundary + 700):
        path.write_bytes(shards[0][:length])
        assert "cut off" in dtype("convert", path, tmp_path / "out", status=1).stderr
    with tarfile.open(path, "w") as archive:
        for name in ("a.txt", "b.txt", "a.cls"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    assert "--sort=name" in dtype("cat", path, status=1).stderr


ARRAYS = {
    "x": RANDOM.standard_normal((3000, 8, 25)).astype(">f4"),
    "columns_first": np.asfortranarray(RANDOM.integers(0, 99, (3000, 2, 3))),
    "word": np.array([str(row) for row in range(3000)]),
}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_the_arrays_of_an_npz_become_rows(dtype, tmp_path, save):
    save(path := tmp_path / "a.npz", **ARRAYS, note=np.array([None]), other=np.arange(7))
    assert types_of(dtype, path)["note"] == types_of(dtype, path, "--unstack")["note"] == "unsupported"
    assert rows_of(dtype, path, "-c", "other") == [{"other": list(range(7))}]
    assert "3000 rows" in dtype("cat", path, "--unstack", "-c", "x,other", status=1).stderr
    dtype("convert", path, tmp_path / "out", "--unstack", "-c", ",".join(ARRAYS))
    assert pq.read_table(tmp_path / "out").to_pydict() == {
        name: array.tolist() for name, array in ARRAYS.items()
    }
    damaged = bytearray(path.read_bytes())
    damaged[100_000] ^= 1
    path.write_bytes(damaged)
    assert (
        "`x`: the member is damaged"
        in dtype("convert", path, tmp_path / "bad", "--unstack", "-c", "x", status=1).stderr
    )


def test_npy_files_are_joined_and_a_structured_array_is_a_table(dtype, tmp_path):
    (tmp_path / "parts").mkdir()
    for part in range(2):
        np.save(tmp_path / "parts" / f"x{part}.npy", np.asfortranarray(np.arange(6).reshape(3, 2) + 6 * part))
    assert [row["array"] for row in converted(dtype, tmp_path / "parts", "--unstack")] == np.arange(
        12
    ).reshape(6, 2).tolist()
    np.save(tmp_path / "parts" / "y0.npy", np.arange(6).reshape(3, 2))
    assert "y0.npy" in dtype("cat", tmp_path / "parts", "--unstack", status=1).stderr
    np.save(tmp_path / "table.npy", np.array([(1, "a"), (2, "b")], [("id", "i2"), ("name", "U1")]))
    assert converted(dtype, tmp_path / "table.npy", "--unstack") == [
        {"id": 1, "name": "a"},
        {"id": 2, "name": "b"},
    ]


def test_a_number_that_would_change_is_named_by_its_row(dtype, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(300_000) // 1000)
    (schema := tmp_path / "schema.json").write_text('{"fields": [{"name": "x", "dtype": "uint8"}]}')
    said = dtype(
        "convert", tmp_path / "a.npy", tmp_path / "out", "--unstack", "--schema", schema, status=1
    ).stderr
    assert "a.npy, row 256000, `x`" in said


def test_safetensors_in_and_out(dtype, tmp_path):
    kinds = ["bool", "u1", "i2", "u4", "i8", "f2", "f4", "f8", "c8", ml_dtypes.bfloat16]
    arrays = {f"a.{np.dtype(kind).name}": RANDOM.integers(0, 9, (5, 3)).astype(kind) for kind in kinds}
    safetensors.numpy.save_file(arrays, tmp_path / "in.safetensors")
    assert converted(dtype, tmp_path / "in.safetensors")[0]["a.int16"] == arrays["a.int16"].tolist()
    assert len(converted(dtype, tmp_path / "in.safetensors", "--unstack")) == 5
    dtype("export", tmp_path / "in.safetensors.dataset", tmp_path / "out.safetensors")
    found = safetensors.numpy.load_file(tmp_path / "out.safetensors")
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        assert (found[name].dtype, found[name].shape, found[name].tobytes()) == (
            array.dtype,
            array.shape,
            array.tobytes(),
        )


def test_columns_are_exported_as_arrays_that_numpy_loads(dtype, tmp_path):
    rows = [
        {
            "x": [[row, 0.5]],
            "meta": {"name": "é" * (row % 9)},
            "ragged": [1] * (row // 9999),
            "gap": row or None,
        }
        for row in range(COUNT)
    ]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    dtype("export", path, out := tmp_path / "out.npz", "-c", "x,meta")
    with np.load(out) as found:
        assert found["x"].tolist() == [row["x"] for row in rows]
        assert found["meta.name"].tolist() == [row["meta"]["name"] for row in rows]
    before = out.read_bytes()
    assert "--replace" in dtype("export", path, out, status=1).stderr
    assert "line 1, `gap`" in dtype("export", path, out, "--replace", "-c", "gap", status=1).stderr
    assert "line 10000, `ragged`" in dtype("export", path, out, "--replace", "-c", "ragged", status=1).stderr
    assert out.read_bytes() == before and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("format", ["csv", "json"])
def test_duckdbs_partitions_keep_their_columns(dtype, tmp_path, format):
    duck(tmp_path / "parts", f"format {format}, partition_by (ok)")
    rows = sorted(rows_of(dtype, tmp_path / "parts", "-c", "id,ok"), key=lambda row: row["id"])
    assert [row["ok"] == "true" for row in rows] == TABLE["ok"].to_pylist()


def test_rows_of_only_nulls_are_rows(dtype, tmp_path):
    for frame in [
        pl.DataFrame({"x": [None, 1, None, 2, None]}),
        pl.DataFrame({"x": [None, 1], "y": [None, 2]}),
    ]:
        frame.write_csv(tmp_path / "a.csv")
        assert rows_of(dtype, tmp_path / "a.csv") == frame.to_dicts()


def test_feather_keeps_a_named_range_index_and_refuses_a_repeated_name(dtype, tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3]}, pd.RangeIndex(10, 16, 2, name="step"))
    frame.to_feather(path := tmp_path / "a.feather", chunksize=2)
    assert rows_of(dtype, path) == frame.reset_index().to_dict("records")
    with pa.ipc.new_file(path, (table := pa.table([[1], [2], [3]], ["a", "a", "b"])).schema) as writer:
        writer.write(table)
    assert "several columns" in dtype("cat", path, status=1).stderr
    assert rows_of(dtype, path, "-c", "b") == [{"b": 3}]
