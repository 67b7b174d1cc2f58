"""Other engines open our datasets with no code of ours, and get the same numbers in the same nesting."""

import io
import json
from decimal import Decimal

import datasets
import duckdb
import ml_dtypes
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from PIL import Image
from pyspark.sql.functions import expr

from plain_rows import assert_same, field, parse_lines, spelled

WEATHER = ["Clear", "Rain", "Snow"]
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
SMALL_FLOATS = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
FLOATS = [*SMALL_FLOATS, "float32", "float64"]
TIMES = [f"{kind}64[{unit}]" for kind in ("datetime", "timedelta") for unit in ("D", "s", "ms", "us", "ns")]
# A dictionary of all 16-bit patterns pays from about 220,000 elements in a row group.
ROWS, WIDE = 1200, 192
COMMITS = [(range(ROWS), []), (range(ROWS, ROWS + 5), []), (range(ROWS + 5, ROWS + 200), ["zstd"])]
IDS = range(ROWS + 200)
random = np.random.default_rng(1)


def noise(dtype, *shape):
    """Any bit patterns, NaNs included."""
    dtype = np.dtype(getattr(ml_dtypes, dtype, dtype))
    return np.frombuffer(random.bytes(dtype.itemsize * int(np.prod(shape))), dtype).reshape(shape)


def time(dtype, id):
    ticks = 1_700_000_000_000_123 if dtype.endswith(("us]", "ns]")) else 19_000
    return np.array("NaT" if id % 50 == 3 else ticks + id * id * (-1) ** id).astype(dtype)[()]


def picture(id, *channels):
    return noise("uint8", 1 + id % 2, 2, *channels)


def sometimes(make, period=5):
    return lambda id: None if id % period == 2 else make(id)


def thing(id):
    return {
        "name": None if id % 2 else f"é{id}",
        "weather": WEATHER[id % 3],
        "crop": None if id % 3 else picture(id, 3),
        "corner": noise("uint16", 2),
        "outline": noise("int16", id % 3, 2),
        "half": noise("float16", 1)[0],
        "price": Decimal(id) / 100 + Decimal("0.00"),
        "took": np.timedelta64(id, "ms"),
    }


THING = [
    field("name", "str", nullable=True),
    field("weather", labels=WEATHER),
    field("crop", "uint8", ["_", "_", 3], codec="png", nullable=True),
    field("corner", "uint16", [2]),
    field("outline", "int16", ["_", 2]),
    field("half", "float16"),
    field("price", "decimal(9, 2)"),
    field("took", "timedelta64[ms]"),
]


def columns():
    """Each field, with the function that makes its value for a row."""
    yield field("id", "int64"), int
    for dtype in INTEGERS + FLOATS:
        size = np.dtype(getattr(ml_dtypes, dtype, dtype)).itemsize
        yield field(dtype, dtype, nullable=True), sometimes(lambda id, t=dtype: noise(t, 1)[0])
        width = WIDE if size == 2 else 6
        yield (
            field(f"{dtype}_tensor", dtype, ["_", width // 2]),
            lambda id, t=dtype, w=width: noise(t, 2 if id < ROWS else id % 2, w // 2),
        )
    for dtype in INTEGERS:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        yield field(f"{dtype}_top", dtype), lambda id, most=most: most - id**3 % 31
        yield field(f"{dtype}_bottom", dtype), lambda id, least=least: least + id**3 % 31
    for dtype in ["int32", "uint32", "int64", "uint64"]:
        yield field(f"{dtype}_sorted", dtype, ["_"]), lambda id: [id * 3000 + n * 999 for n in range(id % 4)]
        yield field(f"{dtype}_few", dtype), lambda id, t=dtype: np.iinfo(t).max // (1 + id * id % 7)
    yield field("across_sign", "uint64"), lambda id: 2**63 - 500_000 + id * 1000
    yield field("across_zero", "int64", nullable=True), sometimes(lambda id: 500_000 - id * 1000)
    for dtype in TIMES:
        yield field(dtype.replace("64[", "_").rstrip("]"), dtype), lambda id, t=dtype: time(t, id)
    yield field("times", "datetime64[us]", ["_"]), lambda id: [time("M8[us]", n) for n in range(id % 6)]
    yield field("flag", "bool", nullable=True), sometimes(lambda id: id % 3 == 0)
    yield field("mask", "bool", ["_", 3]), lambda id: noise("uint8", id % 4, 3) > 99
    yield field("few_floats", "float64"), lambda id: [0.1, -0.0, np.nan, np.inf, 1e300][id % 5]
    yield field("phase", "complex128", nullable=True), sometimes(lambda id: noise("complex128", 1)[0])
    yield field("wave", "complex64", ["_"]), lambda id: noise("complex64", id % 3)
    for digits in [1, 9, 18, 30, 38]:
        yield (
            field(f"decimal{digits}", f"decimal({digits}, 1)"),
            lambda id, d=digits: Decimal(f"{'-' * (id % 2)}{10**d - 1 - id % 8}e-1"),
        )
    yield field("text", "str"), lambda id: f"row number {id} 😀\0"
    yield field("category", "str", nullable=True), sometimes(lambda id: ["a", "", "ccc"][id % 3])
    yield field("blob", "bytes"), lambda id: random.bytes(id % 9)
    yield field("words", "str", ["_", 2]), lambda id: [["a", ""]] * (id % 3)
    yield field("tags", "str", lists=["_"], nullable_items=[True]), lambda id: ["a", None, "b"][: id % 4]
    yield field("never", "int32", ["_"], nullable=True), lambda id: None
    yield field("pose", "float64", [2, 2]), lambda id: noise("float64", 2, 2)
    yield field("pair", "int32", [2], nullable=True), sometimes(lambda id: [id, -id])
    yield field("pairs", "int32", [2, 2], nullable=True), sometimes(lambda id: [[id, 1], [2, 3]])
    yield field("hollow", "float32", [2, 0, 3]), lambda id: [[], []]
    yield field("any", "uint8", ["_"] * 4), lambda id: noise("uint8", id % 3, id % 4, 2, id % 5)
    yield (
        field("boxes", "int8", [2], lists=[2], nullable_items=[True]),
        lambda id: [None if id % 2 else [1, 2], [3, 4]],
    )
    yield field("weather", labels=WEATHER, nullable=True), sometimes(lambda id: WEATHER[id % 3])
    yield field("forecast", labels=WEATHER, lists=["_"]), lambda id: WEATHER[: id % 4]
    yield field("two_days", labels=WEATHER, lists=[2]), lambda id: WEATHER[id % 2 :][:2]
    yield field("image", "uint8", ["_", "_", 3], codec="png"), lambda id: picture(id, 3)
    yield field("grey", "uint8", ["_", "_"], codec="png", nullable=True), sometimes(picture)
    yield field("clip", "uint8", ["_", "_"], codec="png", lists=["_"]), lambda id: [picture(id)] * (id % 2)
    yield field("photo", "uint8", [2, 2], codec="jpeg", quality=100), lambda id: [[id % 256] * 2] * 2
    yield field("npy", "int16", ["_"], codec="npy"), lambda id: noise("int16", id % 3)
    yield field("npz", "int16", ["_"], codec="npz", nullable=True), lambda id: None if id % 9 else [id]
    yield field("thing", fields=THING, nullable=True), sometimes(thing)
    yield field("things", fields=THING, lists=["_"]), lambda id: [thing(id + n) for n in range(id % 3)]
    yield field("rig", fields=[field("at", "int8", [2])], nullable=True), sometimes(lambda id: {"at": [1, 2]})
    yield field("odd name.with `marks`", "int8"), lambda id: id % 100


FIELDS = [spec for spec, _ in columns()]


@pytest.fixture(scope="module")
def rows():
    makers = list(columns())
    return [{spec["name"]: make(id) for spec, make in makers} for id in IDS]


@pytest.fixture(scope="module")
def folder(ours, rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("engines") / "everything"
    ours.write(path, FIELDS, [])
    for ids, flags in COMMITS:
        ours.write(path, FIELDS, (rows[id] for id in ids), *flags)
    return path


@pytest.fixture(scope="module")
def empty(ours, tmp_path_factory):
    path = tmp_path_factory.mktemp("engines") / "empty"
    ours.write(path, FIELDS, [])
    return path


def stored_ticks(time):
    if not isinstance(time, np.generic):
        return time
    unit, is_date = np.datetime_data(time)[0], isinstance(time, np.datetime64)
    if unit == "s" or (unit == "D" and not is_date):
        time = time.astype(f"{time.dtype.kind}8[ms]")
    return None if np.isnat(time) else int(time.astype(np.int64))


def as_numbers(value, spec):
    """A value that we wrote or an engine read, with cells opened and labels and times as integers."""
    if value is None:
        return None
    if isinstance(value, list) and "lists" in spec:
        return [as_numbers(item, {key: spec[key] for key in spec if key != "lists"}) for item in value]
    if "fields" in spec:
        return {member["name"]: as_numbers(value[member["name"]], member) for member in spec["fields"]}
    if "labels" in spec and isinstance(value, str):
        return spec["labels"].index(value)
    if spec.get("codec") in ("png", "jpeg") and isinstance(value, dict):
        assert value["path"] is None
        return np.array(Image.open(io.BytesIO(value["bytes"]))).tolist()
    if "codec" in spec and isinstance(value, bytes | bytearray):
        cell = np.load(io.BytesIO(value))
        return (cell["arr"] if spec["codec"] == "npz" else cell).tolist()
    if "64[" in spec.get("dtype", ""):
        return [stored_ticks(item) for item in value] if isinstance(value, list) else stored_ticks(value)
    return spelled(value)


@pytest.fixture(scope="module")
def check(rows):
    expected = {spec["name"]: [repr(as_numbers(row[spec["name"]], spec)) for row in rows] for spec in FIELDS}

    def check(found):
        assert list(found) == list(expected)
        wrong = []
        for spec in FIELDS:
            name = spec["name"]
            pairs = zip((repr(as_numbers(value, spec)) for value in found[name]), expected[name], strict=True)
            wrong += [(name, id, *pair) for id, pair in enumerate(pairs) if pair[0] != pair[1]][:1]
        assert not wrong

    return check


def ticks_type(kind):
    """`kind` with integers for times, since Python's own types have no nanoseconds."""
    if pa.types.is_date(kind):
        return pa.int32()
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return pa.int64()
    if pa.types.is_struct(kind):
        return pa.struct([member.with_type(ticks_type(member.type)) for member in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(ticks_type(kind.value_type))
    return kind


def from_arrow(table):
    for name in ("datetime_s", "datetime_ms"):  # DuckDB gives microseconds.
        table = table.set_column(table.column_names.index(name), name, table[name].cast(pa.timestamp("ms")))
    return {name: table[name].cast(ticks_type(table[name].type)).to_pylist() for name in table.column_names}


def test_the_dataset_uses_every_encoding(folder):
    files = [pq.read_metadata(path) for path in sorted(folder.iterdir())]
    assert [file.num_rows for file in files] == [0] + [len(ids) for ids, _ in COMMITS]
    assert files[3].row_group(0).column(0).compression == "ZSTD"
    group = files[1].row_group(0)
    chunks = {
        chunk.path_in_schema.split(".")[0]: chunk for chunk in map(group.column, range(group.num_columns))
    }

    def entries(name, size=4):
        return (chunks[name].data_page_offset - chunks[name].dictionary_page_offset - 12) // size // 8 * 8

    for dtype in ["int8", "uint8", "float8_e4m3fn", "float8_e5m2"]:
        assert entries(f"{dtype}_tensor") == 256, dtype
    for dtype in ["int16", "uint16", "float16", "bfloat16"]:
        assert entries(f"{dtype}_tensor") == 65536, dtype
    for name in [f"{dtype}_{end}" for dtype in INTEGERS for end in ("top", "bottom")]:
        assert "RLE_DICTIONARY" in chunks[name].encodings, name
    for name in ["int32_few", "uint64_few", "few_floats", "category", "decimal38"]:
        assert "RLE_DICTIONARY" in chunks[name].encodings, name
    for name in ["id", "int32_sorted", "uint32_sorted", "int64_sorted", "across_zero"]:
        assert "DELTA_BINARY_PACKED" in chunks[name].encodings, name
    assert chunks["text"].compression == "SNAPPY"


def test_pyarrow(folder, check):
    table = pq.read_table(folder, page_checksum_verification=True)
    table.validate(full=True)
    check(from_arrow(table))
    assert table["pose"].type.list_size == table["pose"].type.value_type.list_size == 2
    assert np.isnat(table["datetime_us"].to_numpy()[3])


def test_pyarrow_finds_damage_by_our_page_checksums(folder, tmp_path):
    source = sorted(folder.iterdir())[2]
    chunk, damaged = pq.read_metadata(source).row_group(0).column(0), bytearray(source.read_bytes())
    damaged[chunk.data_page_offset + chunk.total_compressed_size - 1] ^= 1
    (tmp_path / "a.parquet").write_bytes(damaged)
    with pytest.raises(OSError, match="CRC"):
        pq.read_table(tmp_path, page_checksum_verification=True)


TO_ARROW_FILE = """
import sys, pyarrow.feather, pyarrow.parquet
pyarrow.feather.write_feather(pyarrow.parquet.read_table(sys.argv[1]), sys.argv[2])
"""


def test_pyarrow_10(folder, check, petastorm_python, tmp_path):
    petastorm_python("-c", TO_ARROW_FILE, folder, tmp_path / "read.arrow")
    check(from_arrow(pa.ipc.open_file(tmp_path / "read.arrow").read_all()))


def test_polars(folder, check):
    check(from_arrow(pl.read_parquet(folder).to_arrow()))


def test_duckdb(folder, check):
    check(from_arrow(pa.table(duckdb.sql(f"from '{folder}/*.parquet'"))))


def test_hugging_face(folder, rows, check):
    loaded = datasets.load_dataset(str(folder), split="train")
    check(from_arrow(loaded.data.table))

    features, label, image = loaded.features, datasets.ClassLabel(names=WEATHER), datasets.Image()
    assert [features[name] for name in ("weather", "image", "grey", "photo")] == [label] + [image] * 3
    assert [features[name].feature for name in ("forecast", "two_days", "clip")] == [label, label, image]
    for inner in (features["thing"], features["things"].feature):
        assert (inner["weather"], inner["crop"]) == (label, image)
    row = loaded.select_columns(["image", "things"])[5]
    assert np.array_equal(row["image"], rows[5]["image"])
    assert np.array_equal(row["things"][1]["crop"], rows[5]["things"][1]["crop"])


@pytest.fixture
def spark(spark):
    """Takes nanoseconds, and dates before 1582."""
    settings = {"legacy.parquet.nanosAsLong": "true", "parquet.datetimeRebaseModeInRead": "CORRECTED"}
    for name, value in settings.items():
        spark.conf.set(f"spark.sql.{name}", value)
    yield spark
    for name in settings:
        spark.conf.unset(f"spark.sql.{name}")


def test_spark(folder, check, spark):
    frame = spark.read.parquet(str(folder))
    ticks = "unix_micros(cast({} as timestamp))"
    frame = frame.withColumn("datetime_us", expr(ticks.format("datetime_us")))
    frame = frame.withColumn("datetime_D", expr("unix_date(datetime_D)"))
    for name in ("datetime_s", "datetime_ms"):
        frame = frame.withColumn(name, expr(f"unix_millis(cast({name} as timestamp))"))
    frame = frame.withColumn("times", expr(f"transform(times, t -> {ticks.format('t')})"))
    found = sorted((row.asDict(recursive=True) for row in frame.collect()), key=lambda row: row["id"])
    table = {name: [row[name] for row in found] for name in frame.columns}

    def whole(value):
        return list(map(whole, value)) if isinstance(value, list) else value if value is None else int(value)

    for spec in FIELDS:
        if spec.get("dtype") == "uint64":
            table[spec["name"]] = whole(table[spec["name"]])
    check(table)


def test_an_empty_dataset_has_its_columns(empty, spark):
    names = [spec["name"] for spec in FIELDS]
    for table in [
        ds.dataset(empty).to_table(),
        pl.read_parquet(empty).to_arrow(),
        pa.table(duckdb.sql(f"from '{empty}/*.parquet'")),
    ]:
        assert (table.column_names, len(table)) == (names, 0)
    frame = spark.read.parquet(str(empty))
    assert (frame.columns, frame.count()) == (names, 0)
    streamed = datasets.load_dataset(str(empty), split="train", streaming=True)
    assert (list(streamed.features), list(streamed)) == (names, [])


def frame(id):
    tick = id if id % 50 != 3 else 0  # Others write a `NaT` back as null.
    return {
        "id": id,
        "weather": WEATHER[id % 3],
        "image": picture(id, 3),
        "depth": noise("float32", 2, id % 3),
        "small": noise("uint8", id % 4, 2),
        "big": noise("uint64", id % 4),
        "count": 2**32 - 1 - id,
        "half": None if id % 5 == 0 else noise("float16", 2),
        "brain": noise("bfloat16", 1)[0],
        "e4m3": noise("float8_e4m3fn", 1)[0],
        "e5m2": noise("float8_e5m2", 1)[0],
        "wave": noise("complex64", id % 3),
        "phase": noise("complex128", 1)[0],
        "day": time("M8[D]", tick),
        "micros": time("M8[us]", tick),
        "nanos": time("M8[ns]", tick),
        "took": time("m8[ms]", tick),
        "price": Decimal(f"{id}.25"),
        "blob": random.bytes(id % 4),
        "objects": [
            {"weather": WEATHER[n], "crop": picture(n, 3) if n else None, "corner": noise("uint16", 2)}
            for n in range(id % 4)
        ],
    }


@pytest.fixture(scope="module")
def frames(ours, tmp_path_factory):
    path, rows = tmp_path_factory.mktemp("engines") / "frames", [frame(id) for id in range(120)]
    ours.write(path, json.loads(ours.program("frame-schema").stdout)["fields"], rows)
    return path, rows


def read_frames(ours, path):
    return sorted(parse_lines(ours.program("frames", path).stdout), key=lambda row: row["id"])


def test_there_and_back_through_spark(ours, frames, spark, tmp_path):
    path, rows = frames
    changed = spark.read.parquet(str(path)).where("id % 7 != 0").withColumn("count", expr("count - 5"))
    changed.withColumn("extra", expr("id * 2")).write.partitionBy("weather").parquet(str(tmp_path / "out"))
    expected = [{**row, "count": row["count"] - 5} for row in rows if row["id"] % 7]
    assert_same(read_frames(ours, tmp_path / "out"), expected)


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("small", "transform(small, pair -> array(pair[0], 256))", "cannot cast 256 from int32 to uint8"),
        ("big", "concat(big, array(1))", "expected axis n to be 0, as in `small`, found 1"),
        ("weather", "3", "label number 3"),
        ("brain", "0.1d", "cannot cast 0.1 from float64 to bfloat16 exactly"),
        ("id", "nullif(id, 4)", "row 4, `id`: expected int64, found null"),
    ],
)
def test_what_spark_broke_is_refused(ours, frames, spark, tmp_path, column, change, message):
    spark.read.parquet(str(frames[0])).withColumn(column, expr(change)).write.parquet(str(tmp_path / "out"))
    error = ours.program("frames", tmp_path / "out", status=1).stderr
    assert f"`{column}`" in error and message in error


def test_there_and_back_through_the_other_engines(ours, frames, tmp_path):
    path, rows = frames
    pq.write_table(pq.read_table(path), tmp_path / "pyarrow.parquet")
    pl.read_parquet(path).write_parquet(tmp_path / "polars.parquet")
    duckdb.sql(f"copy (from '{path}/*.parquet') to '{tmp_path}/duckdb.parquet'")
    datasets.load_dataset(str(path), split="train").to_parquet(tmp_path / "hf.parquet")
    for engine in ["pyarrow", "polars", "duckdb", "hf"]:
        assert_same(read_frames(ours, tmp_path / f"{engine}.parquet"), rows, engine)
