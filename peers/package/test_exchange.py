"""Rust and Python agree on schemas, values and positions."""

import decimal
import enum
import json
from typing import Annotated

import ml_dtypes
import numpy as np
import pytest
import random_rows
from numpy.typing import NDArray
from random_rows import bits

import dtype as dt


class Weather(enum.Enum):
    Clear = enum.auto()
    Drizzle = "light rain"


@dt.unischema
class Corner:
    at: Annotated[NDArray[np.float32], dt.Shape(2)]
    kind: Weather | None


@dt.unischema(kw_only=True)
class Every:
    id: Annotated[int, dt.Doc("Counts from 0.")]
    flag: bool
    i8: np.int8
    i16: np.int16
    i32: np.int32
    u8: np.uint8
    u16: np.uint16
    u32: np.uint32
    u64: np.uint64
    f16: np.float16
    bf16: ml_dtypes.bfloat16
    f32: np.float32
    f64: np.float64
    c64: np.complex64
    c128: np.complex128
    e4m3: Annotated[NDArray[ml_dtypes.float8_e4m3fn], dt.Shape(3)]
    e5m2: ml_dtypes.float8_e5m2
    at: Annotated[np.datetime64, np.dtype("M8[us]"), dt.Zone("Asia/Tokyo")]
    waits: Annotated[list[np.timedelta64], dt.DType("timedelta64[ns]")]
    price: Annotated[decimal.Decimal, dt.DType("decimal(10, 2)")]
    text: Annotated[str, dt.Rename("the text")]
    blob: bytes
    count: np.uint16 = 7
    points: Annotated[NDArray[np.float32], dt.Shape("n", 3)]
    classes: Annotated[NDArray[np.uint8], dt.Shape("n"), dt.Npz()]
    raw: Annotated[NDArray[ml_dtypes.bfloat16], dt.Shape(None), dt.Npy]
    pose: Annotated[NDArray[np.float64], dt.Shape(2, 2)] | None = None
    mask: Annotated[NDArray[np.uint8], dt.Shape(None, None, 3), dt.Png(), dt.Rgb()]
    file: dt.Encoded | None
    names: Annotated[NDArray[np.str_], dt.Shape(2)]
    tags: list[str | None]
    tracks: list[list[np.int32]]
    weather: Weather
    corner: Corner | None
    corners: list[Corner]
    pair: Annotated[list[Corner], dt.Shape(2)]
    cache: Annotated[int, dt.Skip()] = 0


def test_a_class_has_the_schema_of_the_derive(rust):
    assert dt.schema(Every).to_json() == rust("every_type")("schema").stdout.strip()


@pytest.mark.parametrize("seed", range(4))
def test_every_field_type_goes_both_ways_bit_for_bit(rust, tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows = [random_rows.row(rng, dt.schema(Every)) | {"id": np.int64(id)} for id in range(60)]
    dt.write(tmp_path / "python", rows, Every)
    rust("every_type")("copy", tmp_path / "python", tmp_path / "rust", tmp_path)
    assert bits(list(dt.open(tmp_path / "rust", decode=False))) == bits(rows)
    for row, scan in zip(rows, dt.open(tmp_path / "rust", Every), strict=True):
        file = tmp_path / f"{scan.id}.npz"
        assert type(scan.id) is int and isinstance(scan.weather, Weather)
        assert dt.encode(scan) == dt.encode(row, Every) == file.read_bytes()
        assert bits(dt.decode(file.read_bytes(), dt.schema(Every))) == bits(row)
        with np.load(file) as plain:
            assert all(
                bits(plain[name][()]) == bits(row[name])
                for name in ("u64", "f16", "c64", "at", "points", "raw")
            )


@pytest.mark.parametrize("seed", range(150))
def test_any_schema_survives_its_printed_class_and_its_batches(tmp_path, seed):
    rng = np.random.default_rng(seed)
    schema = dt.Schema.from_json(json.dumps({"fields": random_rows.schema_spec(rng)}))
    rows = [random_rows.row(rng, schema) for _ in range(9)]
    dt.write(tmp_path / "rows", rows, schema, durable=False)

    printed = {}
    exec(schema.to_python(), printed)
    dt.write(tmp_path / "objects", list(dt.open(tmp_path / "rows", printed["Row"])), schema, durable=False)
    with dt.Writer(tmp_path / "batches", schema, durable=False) as writer:
        for batch in dt.open(tmp_path / "objects").batches(4):
            writer.write_batch(batch)
    assert bits(list(dt.open(tmp_path / "batches"))) == bits(rows)


def test_the_command_prints_a_class_that_reads_the_data(dtype, tmp_path):
    rows = [random_rows.row(np.random.default_rng(1), dt.schema(Every))]
    dt.write(tmp_path, rows, Every)
    printed = {}
    exec(dtype("schema", tmp_path, "--python").stdout, printed)
    assert dt.encode(dt.open(tmp_path, printed["Row"])[0]) == dt.encode(rows[0], Every)


def test_each_side_has_the_same_order_and_resumes_the_other(rust, tmp_path):
    dt.write(tmp_path, {"id": np.arange(1000)})
    loader = dt.open(tmp_path).shuffle(7).shard(1, 3).batches(16)
    loader.set_epoch(2)
    whole = [batch["id"].tolist() for batch in loader]

    *first, position = map(json.loads, rust("every_type")("load", tmp_path, 5).stdout.splitlines())
    fresh = dt.open(tmp_path).shuffle(7).shard(1, 3).batches(16)
    batches = iter(fresh.load_state_dict(position))
    second = [next(batches)["id"].tolist() for _ in range(4)]
    *third, _ = map(
        json.loads,
        rust("every_type")("load", tmp_path, 99, json.dumps(fresh.state_dict())).stdout.splitlines(),
    )
    assert (len(first), first + second + third) == (5, whole)
