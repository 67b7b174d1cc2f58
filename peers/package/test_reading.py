"""Rows, columns and batches, beside what pyarrow and Hugging Face give."""

import enum
import gc
import pickle
from typing import Annotated

import cv2
import datasets
import duckdb
import ml_dtypes
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.typing import NDArray
from random_rows import bits

import dtype as dt


class Weather(enum.Enum):
    CLEAR = "clear"
    RAIN = "rain"


@dt.unischema
class Box:
    size: np.float32
    name: str


@dt.unischema
class Scan:
    id: np.int64
    x: Annotated[NDArray[ml_dtypes.bfloat16], dt.Shape(2)] | None
    points: Annotated[NDArray[np.int16], dt.Shape("n", 3)]
    weather: Weather
    sky: Weather | None
    boxes: list[Box]
    tracks: list[list[np.int32]]
    best: Box | None


def scan(id):
    x = None if id % 3 == 0 else np.full(2, id % 7, ml_dtypes.bfloat16)
    weather, boxes = list(Weather)[id % 2], [Box(np.float32(id), "b")] * (id % 3)
    tracks = [[id] * length for length in range(id % 3)]
    return Scan(
        np.int64(id),
        x,
        np.full((id % 4, 3), id, np.int16),
        weather,
        weather if id % 4 else None,
        boxes,
        tracks,
        next(iter(boxes), None),
    )


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    dt.write(folder, map(scan, range(100)))
    return folder


def test_a_dataset_gives_rows_batches_and_columns(drive):
    data = dt.open(drive, Scan)
    assert (len(data), data[3], data[-1], list(data)[50]) == (100, scan(3), scan(99), scan(50))
    assert dt.open(drive)[1]["weather"] == "rain"
    for index, ids in [
        (slice(2, 5), [2, 3, 4]),
        (slice(None, None, -40), [99, 59, 19]),
        ([7, -1, 7], [7, 99, 7]),
        ([], []),
        (np.arange(100) == 5, [5]),
    ]:
        assert data[index]["id"].tolist() == ids
    assert data["id"].tolist() == list(range(100))
    for index in (100, -101, [0, 100], np.array([2**64 - 1], np.uint64)):
        with pytest.raises(IndexError):
            data[index]
    with pytest.raises(dt.Error, match="no such"):
        data["ID"]
    assert "100 rows" in repr(data) and "int16[n, 3]" in data._repr_html_()


def test_a_batch_has_the_same_kinds_of_columns_whatever_its_rows(drive):
    batch = dt.open(drive)[0:4]
    assert batch["x"].dtype == ml_dtypes.bfloat16 and batch["x"].mask[:, 0].tolist() == [
        True,
        False,
        False,
        True,
    ]
    assert "--" in repr(batch["x"])
    assert batch["best"].mask.tolist() == [True, False, False, True] and batch["best"]["name"].tolist() == [
        None,
        "b",
        "b",
        None,
    ]
    points, shapes = batch["points"].padded(-1)
    assert (points.dtype, points[:, :, 0].tolist()) == (
        np.int16,
        [[-1] * 3, [1, -1, -1], [2, 2, -1], [3] * 3],
    )
    assert shapes.tolist() == [[length, 3] for length in range(4)] and batch["points"].offsets.tolist() == [
        0,
        0,
        3,
        9,
        18,
    ]
    assert batch["boxes"][2]["size"].tolist() == [2, 2] and batch["boxes"].padded(0)[0]["name"][
        1
    ].tolist() == ["b", 0]
    tracks, shapes = batch["tracks"].padded(9)
    assert (tracks[2].tolist(), shapes.tolist()) == ([[9], [2]], [[0, 0], [1, 0], [2, 1], [0, 0]])
    for other in (dt.open(drive)[1:2], dt.open(drive)[[]], pickle.loads(pickle.dumps(batch))):
        assert [type(column) for column in other.values()] == [type(column) for column in batch.values()]
    with pytest.raises(dt.Error, match="out of its range"):
        batch["points"].padded(2**20)


def test_the_workers_pad_and_cast_as_the_consumer_would(drive):
    data = dt.open(drive).select("points", "tracks").shuffle(1)
    on_workers = data.cast("points", np.float32).batches(7, pad={"points": -1, "tracks": 5})
    for ours, plain in zip(on_workers, data.batches(7), strict=True):
        points, shapes = plain["points"].padded(-1)
        assert bits(list(ours["points"])) == bits([points.astype(np.float32), shapes])
        assert bits(list(ours["tracks"])) == bits(list(plain["tracks"].padded(5)))


def test_a_cast_that_would_change_a_value_names_its_file_and_row(tmp_path):
    dt.write(tmp_path, {"x": np.arange(300)})
    loader = dt.open(tmp_path).cast("x", "uint8").batches(100)
    with pytest.raises(dt.Error) as raised:
        list(loader)
    assert (raised.value.row, raised.value.path, raised.value.file) == (256, "x", dt.open(tmp_path).files[0])
    assert loader.state_dict()["batches"] == 2
    assert pickle.loads(pickle.dumps(raised.value)).row == 256


def test_filters_take_masks_and_know_labels(drive):
    data = dt.open(drive)
    for key, predicate, count in [
        ("id", lambda ids: ids != 13, 99),
        ("weather", lambda own: own == "rain", 50),
        ("weather", lambda own: own != Weather.RAIN, 50),
        ("sky", lambda own: own == "clear", 25),
        ("sky", lambda own: np.isin(own, ["clear", "rain"]), 75),
        ("sky", lambda own: own.mask, 25),
        (["id", "points"], lambda ids, points: (ids < 8) & (points.shapes[:, 0] > 1), 4),
    ]:
        assert len(data.select("id").filter(key, predicate)) == count
    for predicate in (lambda ids: True, lambda ids: ids % 2, lambda ids: ids[1:] > 0):
        with pytest.raises(dt.Error, match="predicate"):
            data.filter("id", predicate)
    with pytest.raises(dt.Error, match="no label"):
        data.filter("weather", lambda own: own == "rian")
    training, validation = data.split("id", 0.2)
    assert sorted([*training["id"], *validation["id"]]) == list(range(100)) and 5 < len(validation) < 40


def test_windows_add_an_axis(drive):
    windows = dt.open(drive).filter("id", lambda ids: ids != 4).windows(3)
    batch = next(iter(windows.batches(3)))
    assert batch["id"].tolist() == [[0, 1, 2], [1, 2, 3], [5, 6, 7]] and batch["x"].shape == (3, 3, 2)
    assert batch["points"].padded(0)[0].shape == (3, 3, 3, 3)
    assert (len(windows), next(iter(windows))["id"].tolist()) == (95, [0, 1, 2])


@pytest.mark.parametrize("size", [1, 7, 64])
@pytest.mark.parametrize("seed", [None, 3])
def test_arrays_are_aligned_writable_and_never_changed_by_later_batches(tmp_path, size, seed):
    x = np.arange(3000 * 401, dtype=np.float32).reshape(3000, -1)
    dt.write(
        tmp_path, {"id": np.arange(3000), "x": x, "ragged": [row[: id % 50] for id, row in enumerate(x)]}
    )
    data = dt.open(tmp_path)
    kept = []
    for index, batch in enumerate((data if seed is None else data.shuffle(seed)).batches(size)):
        assert np.array_equal(batch["x"], x[batch["id"]])
        for array in (batch["id"], batch["x"], batch["ragged"].values):
            assert array.flags.writeable and (array.ctypes.data % 64 == 0 or not array.size)
        batch["x"] *= -1
        kept += [batch] * (index % 5 == 0)
    assert all(np.array_equal(batch["x"], -x[batch["id"]]) for batch in kept)


def test_keeping_a_small_column_frees_the_large_one(tmp_path):
    def resident():
        gc.collect()
        with open("/proc/self/statm") as sizes:
            return int(sizes.read().split()[1]) * 4096

    dt.write(
        tmp_path,
        {"id": np.arange(100_000), "x": np.broadcast_to(np.float32(1), (100_000, 1000))},
        durable=False,
    )
    before = resident()
    ids = [batch["id"] for batch in dt.open(tmp_path).batches(64)]
    assert resident() - before < 100e6 and sum(map(len, ids)) == 100_000


def test_a_pickle_holds_the_same_rows_after_an_append(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dt.write("data", map(scan, range(50)))
    loader = (
        dt.open("data", Scan)
        .filter("id", lambda ids: ids % 5 > 0)
        .split("id", 0.2)[0]
        .shuffle(3)
        .shard(0, 2)
        .batches(4)
    )
    loader.set_epoch(3)
    saved = pickle.dumps(loader)
    dt.write("data", [scan(50)], mode="append")
    monkeypatch.chdir("/")
    assert [batch["id"].tolist() for batch in pickle.loads(saved)] == [
        batch["id"].tolist() for batch in loader
    ]
    dt.write(tmp_path / "data", [scan(1)], mode="replace")
    with pytest.raises(dt.Error, match="replaced"):
        pickle.loads(saved)


def test_other_tools_take_the_arrow_stream(drive):
    data = dt.open(drive).filter("id", lambda ids: ids < 10)
    assert pa.table(data)["points"].to_pylist() == pq.read_table(drive)["points"].to_pylist()[:10]
    assert pl.DataFrame(data.select("id", "weather"))["weather"].to_list() == ["clear", "rain"] * 5
    assert duckdb.sql("select sum(id), count(x) from data").fetchall() == [(45, 6)]


def png(seed, *shape):
    pixels = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    return {"bytes": cv2.imencode(".png", pixels)[1].tobytes(), "path": None}


def test_the_preset_gives_what_hugging_faces_numpy_format_does(tmp_path):
    Value, List = datasets.Value, datasets.List
    columns = {
        "small": ([1, 2, 3], Value("uint8")),
        "wide": ([0.1, 0.2, 0.3], Value("float64")),
        "flag": ([True, False, True], Value("bool")),
        "gaps": ([1, None, 3], Value("int32")),
        "text": (["a", "bc", "def"], Value("string")),
        "note": (["a", None, "c"], Value("string")),
        "label": ([0, 1, 0], datasets.ClassLabel(names=["a", "b"])),
        "even": ([[1, 2], [3, 4], [5, 6]], List(Value("int16"))),
        "ragged": ([[1.5], [2.5], [3.5, 4.5]], List(Value("float16"))),
        "matrix": ([[[1, 2]], [[3, 4]], [[5, 6]]], datasets.Array2D((1, 2), "int32")),
        "words": ([["a"], ["b"], ["c", "d"]], List(Value("string"))),
        "inner": ([{"a": id} for id in range(3)], {"a": Value("int8")}),
        "image": ([png(0, 2, 2, 3), png(1, 2, 2, 3), png(2, 3, 2)], datasets.Image()),
    }
    features = datasets.Features({name: feature for name, (_, feature) in columns.items()})
    theirs = datasets.Dataset.from_dict({name: values for name, (values, _) in columns.items()}, features)
    theirs.to_parquet(tmp_path / "a.parquet")
    theirs, ours = theirs.with_format("numpy"), dt.open(tmp_path / "a.parquet").with_format("huggingface")

    def plain(found):
        if isinstance(found, dict):
            return {name: plain(own) for name, own in found.items()}
        if isinstance(found, np.ndarray) and found.dtype == object:
            return [plain(own) for own in found]
        if isinstance(found, np.ndarray | np.generic) and found.dtype.kind == "U":
            return found.tolist()
        return bits(found)

    for index in (0, 1, 2, slice(0, 2), slice(0, 3), [2, 0]):
        assert plain(ours[index]) == plain(theirs[index]), index
    for name in columns:
        assert plain(ours[name]) == plain(theirs[name][:]), name
    assert list(map(plain, ours.batches(2))) == list(map(plain, theirs.iter(2)))
    assert list(map(plain, ours)) == list(map(plain, theirs))
    assert dt.open(tmp_path / "a.parquet", decode=False)[2]["image"].bytes == columns["image"][0][2]["bytes"]


def test_single_fields_are_the_files_of_petastorms_codecs():
    schema = dt.Schema.from_json(
        """{"fields": [{"name": "x", "dtype": "uint16", "shape": ["_", 2], "codec": "png"}]}"""
    )
    pixels = np.array([[1, 60000]], np.uint16)
    assert bits(
        cv2.imdecode(np.frombuffer(dt.encode_field(schema["x"], pixels), np.uint8), cv2.IMREAD_UNCHANGED)
    ) == bits(pixels)
    assert bits(dt.decode_field(schema["x"], cv2.imencode(".png", pixels)[1].tobytes())) == bits(pixels)


def test_convert_and_check_do_what_the_command_does(tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"size": 0.5, "name": "a"}\n')
    assert dt.convert(tmp_path / "rows.jsonl", tmp_path / "out", Box) == 1
    assert dt.check(tmp_path / "out") and dt.open(tmp_path / "out", Box)[0] == Box(0.5, "a")
    (tmp_path / "rows.jsonl").write_text('{"size": "x", "name": "a"}\n')
    report = dt.check(tmp_path / "rows.jsonl", Box)
    assert not report and (report.errors[0].line, report.errors[0].path) == (1, "size")
