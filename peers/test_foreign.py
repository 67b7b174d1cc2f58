"""We read other tools' Parquet, and agree with pyarrow value for value."""

import io
from datetime import date, datetime
from decimal import Decimal

import datasets
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from PIL import Image

from plain_rows import assert_same, field

ROWS = 150
random = np.random.default_rng(2)


def python_value(cell):
    kind = cell.type
    if not cell.is_valid:
        return None
    if isinstance(kind, pa.FixedShapeTensorType):
        return cell.to_numpy()
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_dictionary(kind):
        return python_value(cell.value)
    if pa.types.is_struct(kind):
        return {name: python_value(cell[name]) for name in cell}
    if pa.types.is_map(kind):
        return [{"key": python_value(pair[0]), "value": python_value(pair[1])} for pair in cell.values]
    if pa.types.is_nested(kind):
        return [python_value(item) for item in cell.values]
    if pa.types.is_timestamp(kind):
        return np.datetime64(cell.value, kind.unit)
    if pa.types.is_date(kind):
        return np.datetime64(cell.as_py())
    if pa.types.is_temporal(kind):
        return cell.value
    if pa.types.is_floating(kind):
        return np.dtype(f"f{kind.byte_width}").type(cell.as_py())
    return cell.as_py()


def rows_of(table):
    cells = zip(*table.columns, strict=True)
    return [dict(zip(table.column_names, map(python_value, row), strict=True)) for row in cells]


def assert_agrees(ours, path):
    table = ds.dataset(path, partitioning="hive").to_table()
    assert len(table) > 0
    assert_same(ours.read(path), rows_of(table))


def make(kind):
    """A random value of `kind`; a sixth are null at every level."""
    if random.integers(6) == 0 or pa.types.is_null(kind):
        return None
    if pa.types.is_struct(kind):
        return {member.name: make(member.type) for member in kind}
    if pa.types.is_map(kind):
        return [(f"k{n}", make(kind.item_type)) for n in range(random.integers(3))]
    if pa.types.is_nested(kind):
        return [make(kind.value_type) for _ in range(getattr(kind, "list_size", random.integers(4)))]
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return np.frombuffer(random.bytes(kind.byte_width), kind.to_pandas_dtype())[0]
    if pa.types.is_decimal(kind):
        digits = "".join(map(str, random.integers(10, size=kind.precision)))
        return Decimal(f"{random.choice(['', '-'])}{digits}e-{kind.scale}")
    if pa.types.is_boolean(kind):
        return bool(random.integers(2))
    if pa.types.is_date(kind):
        return date.fromordinal(int(random.integers(600_000, 800_000)))
    if pa.types.is_temporal(kind):
        return int(random.integers(0 if pa.types.is_time(kind) else -80_000, 80_000))
    if pa.types.is_fixed_size_binary(kind):
        return random.bytes(kind.byte_width)
    return "prefix é" * int(random.integers(3)) + "xy"[: random.integers(3)]


def table_of(kinds):
    columns = {name: pa.array([make(kind) for _ in range(ROWS)], kind) for name, kind in kinds.items()}
    return pa.table({"id": range(ROWS), **columns})


NUMBERS = ["int8", "int16", "int32", "int64", "float32", "float64"]
# What every writer has.
COMMON = table_of(
    {
        **{name: pa.type_for_alias(name) for name in [*NUMBERS, "bool", "string", "binary", "date32"]},
        "micros": pa.timestamp("us"),
        "utc": pa.timestamp("us", "UTC"),
        **{f"decimal{digits}": pa.decimal128(digits, 2) for digits in (5, 15, 38)},
        "list": pa.list_(pa.int32()),
        "lists": pa.list_(pa.list_(pa.float32())),
        "texts": pa.list_(pa.string()),
        "struct": pa.struct({"a": pa.int16(), "b": pa.struct({"c": pa.list_(pa.bool_())})}),
        "structs": pa.list_(pa.struct({"a": pa.string(), "b": pa.list_(pa.int64())})),
        "map": pa.map_(pa.string(), pa.list_(pa.int32())),
    }
)
COMMON = COMMON.append_column(
    "tokens", pa.array([range(n % 7 * 40) for n in range(ROWS)], pa.list_(pa.int32()))
)
COMMON = COMMON.append_column("dense", pa.array([[[n, 1.5], [2.5, 3.5]] for n in range(ROWS)]))
UNSIGNED = table_of({name: pa.type_for_alias(name) for name in ["uint8", "uint16", "uint32", "uint64"]})
ARROW_ONLY = table_of(
    {
        **{
            name: pa.type_for_alias(name)
            for name in ["float16", "large_string", "large_binary", "string_view", "binary_view", "null"]
            + ["timestamp[s]", "timestamp[ms]", "timestamp[ns]", "date64", "duration[s]", "duration[ns]"]
            + ["time32[ms]", "time64[us]", "time64[ns]"]
        },
        "fixed_binary": pa.binary(3),
        "decimal32": pa.decimal32(7, 1),
        "decimal256": pa.decimal256(30, 4),
        "large_list": pa.large_list(pa.uint8()),
        "list_view": pa.list_view(pa.int8()),
        "fixed_list": pa.list_(pa.int32(), 2),
        "fixed_lists": pa.list_(pa.list_(pa.float16(), 2), 3),
        "dictionary": pa.dictionary(pa.int8(), pa.string()),
        "dictionaries": pa.list_(pa.dictionary(pa.int32(), pa.string())),
        "nulls": pa.list_(pa.null()),
        "null_member": pa.struct({"a": pa.null(), "b": pa.int8()}),
        "only_null_member": pa.struct({"a": pa.null()}),
    }
)


def joined(*tables):
    return pa.table({name: table[name] for table in tables for name in table.column_names})


EVERYTHING = joined(COMMON, UNSIGNED, ARROW_ONLY)
TINY_PAGES = {"data_page_size": 1, "write_batch_size": 7}
OPTIONS = [
    *({"compression": codec} for codec in ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]),
    {"use_dictionary": False, "write_statistics": False},
    {"dictionary_pagesize_limit": 40, "write_batch_size": 16},
    {"write_page_index": True, "write_page_checksum": True, "row_group_size": 64},
    {"write_page_index": True, **TINY_PAGES},
    TINY_PAGES,
    {"use_compliant_nested_type": False, "store_schema": False},
    {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True},
    {"version": "1.0", "coerce_timestamps": "ms", "allow_truncated_timestamps": True},
]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_pyarrow(ours, tmp_path, options, version):
    pq.write_table(EVERYTHING, tmp_path / "a.parquet", data_page_version=version, **options)
    assert_agrees(ours, tmp_path / "a.parquet")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("encoding", "physical"),
    [
        ("DELTA_BINARY_PACKED", ["INT32", "INT64"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["BYTE_ARRAY"]),
        ("DELTA_BYTE_ARRAY", ["BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"]),
        ("BYTE_STREAM_SPLIT", ["INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"]),
        ("RLE", ["BOOLEAN"]),
    ],
)
def test_pyarrow_encodings(ours, tmp_path, encoding, physical, version):
    path = tmp_path / "a.parquet"
    pq.write_table(EVERYTHING, path)
    chosen = {leaf.path: encoding for leaf in pq.read_metadata(path).schema if leaf.physical_type in physical}
    assert chosen
    pq.write_table(EVERYTHING, path, use_dictionary=False, column_encoding=chosen, data_page_version=version)
    # pyarrow cannot read its own dictionary columns in the delta encodings.
    assert_same(ours.read(path), rows_of(EVERYTHING))


WRITE_WITH_PYARROW_10 = """
import sys, pyarrow.feather, pyarrow.parquet as pq
table = pyarrow.feather.read_table(sys.argv[1] + "/given.arrow")
for name, options in {
    "default": {},
    "tiny": dict(data_page_size=1, write_batch_size=7),
    "tiny_v2": dict(data_page_size=1, write_batch_size=7, data_page_version="2.0", compression="zstd"),
    "spark": dict(flavor="spark", compression="lz4", use_dictionary=False),
    "split": dict(use_dictionary=False, use_byte_stream_split=["float32"], write_statistics=False),
}.items():
    pq.write_table(table, f"{sys.argv[1]}/{name}.parquet", **options)
"""


def test_pyarrow_10(ours, tmp_path, petastorm_python):
    table = joined(COMMON, UNSIGNED)
    with pa.ipc.new_file(tmp_path / "given.arrow", table.schema) as file:
        file.write(table)
    petastorm_python("-c", WRITE_WITH_PYARROW_10, tmp_path)
    for name in ["default", "tiny", "tiny_v2", "spark", "split"]:
        assert_same(ours.read(tmp_path / f"{name}.parquet"), rows_of(table), name)


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lz4", "statistics": False}, {"data_page_size": 64, "row_group_size": 40}],
    ids=str,
)
def test_polars(ours, tmp_path, options):
    more = ["null", "duration[ns]", "time64[ns]", "fixed_list", "dictionary", "nulls", "null_member"]
    table = joined(COMMON, UNSIGNED, ARROW_ONLY.select(more))
    pl.from_arrow(table).write_parquet(tmp_path / "a.parquet", **options)
    assert_same(ours.read(tmp_path), rows_of(table))


@pytest.mark.parametrize("options", ["compression snappy", "compression zstd, parquet_version v2"])
def test_duckdb(ours, tmp_path, options):
    table = joined(COMMON, UNSIGNED, ARROW_ONLY.select(["fixed_list", "time64[us]"]))
    more = "'a'::enum('a', 'b') as choice, null as nothing, [] as no_items"
    copy = f"copy (select *, {more} from given) to '{tmp_path}/a.parquet' ({options})"
    duckdb.from_arrow(table).query("given", copy)
    expected = [{**row, "choice": "a", "nothing": None, "no_items": []} for row in rows_of(table)]
    assert_same(ours.read(tmp_path), expected)


@pytest.mark.parametrize(
    ("legacy", "options"),
    [
        ("false", {"compression": "snappy"}),
        ("true", {"compression": "gzip"}),
        ("false", {"compression": "lz4", "parquet.writer.version": "v2", "parquet.page.size": "64"}),
    ],
    ids=["default", "legacy", "v2"],
)
def test_spark(ours, spark, tmp_path, legacy, options):
    pq.write_table(COMMON, tmp_path / "given.parquet")
    frame = spark.read.parquet(str(tmp_path / "given.parquet"))
    # Lists of required items have two levels in the legacy format.
    frame = frame.selectExpr("*", "array(array(1, 2), array(3, 4)) as grid", "array(struct(1 as a)) as items")
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
    try:
        frame.write.options(**options).parquet(str(tmp_path / "out"))
    finally:
        spark.conf.unset("spark.sql.parquet.writeLegacyFormat")
    expected = [{**row, "grid": [[1, 2], [3, 4]], "items": [{"a": 1}]} for row in rows_of(COMMON)]
    assert_same(ours.read(tmp_path / "out"), expected)


def test_spark_timestamps_beyond_nanoseconds_and_partitions(ours, spark, tmp_path):
    frame = spark.sql("select timestamp'9999-12-31' as at, key from values ('a/b:c'), (null) as t(key)")
    frame.write.partitionBy("key").parquet(str(tmp_path / "out"))
    at = np.datetime64("9999-12-31")
    assert_same(ours.read(tmp_path / "out"), [{"at": at, "key": None}, {"at": at, "key": "a/b:c"}])


@pytest.mark.parametrize("store_schema", [True, False])
def test_int96_beyond_nanoseconds_from_other_writers(ours, tmp_path, store_schema):
    table, path = pa.table({"at": [datetime(9999, 12, 31)]}), tmp_path / "a.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    wanted = [] if store_schema else [field("at", "datetime64[us]")]
    assert ours.read(path, *wanted) == [{"at": "9999-12-31T00:00:00.000000"}]


def test_an_int96_that_does_not_fit_fails_at_its_row(ours, tmp_path):
    table = pa.table({"at": pa.array([1000, 2000, 3001], pa.timestamp("ns"))})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert "row 2, `at`" in ours.refusal(tmp_path, field("at", "datetime64[us]"))


def test_spark_lz4_cells_larger_than_hadoops_buffer(ours, spark, tmp_path):
    spark.sql("select repeat('ab', 600000) as text").write.parquet(str(tmp_path / "out"), compression="lz4")
    assert ours.read(tmp_path / "out") == [{"text": "ab" * 600_000}]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0), (0, 2, 1)])
def test_fixed_shape_tensor(ours, tmp_path, order):
    stored = np.arange(5 * 24, dtype=np.int16).reshape(5, 24)
    kind = pa.fixed_shape_tensor(pa.int16(), [2, 3, 4], permutation=list(order))
    cells = pa.array([None if n == 1 else cell for n, cell in enumerate(stored)], kind.storage_type)
    pq.write_table(pa.table({"t": pa.ExtensionArray.from_storage(kind, cells)}), tmp_path / "a.parquet")
    expected = [None if n == 1 else cell.reshape(2, 3, 4).transpose(order) for n, cell in enumerate(stored)]
    assert_same([row["t"] for row in ours.read(tmp_path)], expected)
    assert ours.schema(tmp_path) == [f"t: optional int16{list(expected[0].shape)}"]


def test_hive_partitions(ours, tmp_path):
    places = ["a/b", "50%", "é =+", None, "007"]
    table = pa.table({"id": range(10), "year": [2020, -1] * 5, "place": places * 2})
    ds.write_dataset(
        table, tmp_path, format="parquet", partitioning=["year", "place"], partitioning_flavor="hive"
    )
    for ignored in ["_SUCCESS", ".a.parquet", "_temporary/a.parquet", "README.md"]:
        (tmp_path / ignored).parent.mkdir(exist_ok=True)
        (tmp_path / ignored).write_text("no data")
    assert ours.schema(tmp_path) == ["id: int64", "year: int64", "place: optional str"]
    assert sorted(ours.read(tmp_path), key=lambda row: row["id"]) == table.to_pylist()
    assert "in the partition folder" in ours.refusal(tmp_path, field("year", "uint16"))


def test_a_folder_gives_its_column_to_the_files_that_lack_it(ours, tmp_path):
    for year, columns in [(2023, {"v": [1], "year": [2023]}), (2024, {"v": [2]})]:
        (tmp_path / f"year={year}").mkdir()
        pq.write_table(pa.table(columns), tmp_path / f"year={year}" / "a.parquet")
    assert ours.read(tmp_path) == [{"v": 1, "year": 2023}, {"v": 2, "year": 2024}]


def test_times_in_partition_folders(ours, tmp_path):
    folder = tmp_path / "day=2020-01-02" / "at=2020-01-02 12%3A30%3A00" / "took=15" / "packed=20200102"
    folder.mkdir(parents=True)
    pq.write_table(pa.table({"id": [0]}), folder / "a.parquet")
    times = field("day", "datetime64[D]"), field("at", "datetime64[s]"), field("took", "timedelta64[s]")
    assert ours.read(tmp_path, *times) == [{"day": "2020-01-02", "at": "2020-01-02T12:30:00", "took": 15}]
    assert "read it as an integer" in ours.refusal(tmp_path, field("packed", "datetime64[D]"))


def write_files(folder, *columns):
    for number, column in enumerate(columns):
        table = pa.table({"id": range(len(column)), "x": column})
        pq.write_table(table, folder / f"{number}.parquet")


NOON = datetime(2020, 1, 1, 12)


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        (pa.array([1], pa.int8()), [2**40], "int64"),
        (pa.array([-1], pa.int8()), pa.array([255], pa.uint8()), "int16"),
        ([-1], pa.array([2**64 - 1], pa.uint64()), "decimal(20, 0)"),
        ([1, 2], [2.5, None], "optional float64"),
        ([None], ["a"], "optional str"),
        (["a"], pa.array(["b"]).dictionary_encode(), "str"),
        ([Decimal("1.25")], [Decimal("100.5")], "decimal(5, 2)"),
        (pa.array([NOON], pa.timestamp("us")), pa.array([NOON], pa.timestamp("ns")), "datetime64[ns]"),
        (pa.array([[1, 2]], pa.list_(pa.int64(), 2)), [[3]], "int64[_]"),
        ([[1]], [[None, 2]], "list[_] of optional int64"),
        ([[]], [["a"]], "list[_] of str"),
        ([[]], [[0.5]], "float64[_]"),
        ([[None]], [[0.5]], "list[_] of optional float64"),
        ([[], None], [[[0.5]]], "optional list[_] of float64[_]"),
        ([[]], [[{"a": 1}]], "list[_] of struct x"),
        ([{"a": None, "b": 1}], [{"a": "text", "b": 2}], "struct x"),
        ([{"a": []}], [{"a": ["text"]}], "struct x"),
    ],
)
@pytest.mark.parametrize("flipped", [False, True])
def test_columns_that_drift_between_files(ours, tmp_path, first, second, merged, flipped):
    write_files(tmp_path, *([second, first] if flipped else [first, second]))
    assert ours.schema(tmp_path)[1] == f"x: {merged}"
    kind = {"decimal(20, 0)": pa.decimal128(20), "str": pa.string()}.get(merged)
    tables = [pq.read_table(path) for path in sorted(tmp_path.iterdir())]
    if kind:
        tables = [table.cast(pa.schema({"id": pa.int64(), "x": kind})) for table in tables]
    assert_same(ours.read(tmp_path), rows_of(pa.concat_tables(tables, promote_options="permissive")))


def test_an_integer_that_no_float_holds_is_not_rounded(ours, tmp_path):
    write_files(tmp_path, [2**53 + 1], [2.0, None])
    assert "0.parquet, row 0, `x`: cannot cast 9007199254740993" in ours.refusal(tmp_path)
    assert ours.read(tmp_path, field("x", "int64", nullable=True)) == [
        {"x": 2**53 + 1},
        {"x": 2},
        {"x": None},
    ]


@pytest.mark.parametrize(
    "wanted",
    [
        field("x", "str", lists=["_"]),
        field("x", "float32", ["_", 4]),
        field("x", "complex64", ["_"]),
        field("x", labels=["a"], lists=["_"]),
        field("x", "uint8", ["_", "_"], codec="png", lists=["_"]),
        field("x", fields=[field("a", "bool")], lists=["_"]),
    ],
)
def test_lists_that_are_all_empty_read_as_any_list(ours, tmp_path, wanted):
    write_files(tmp_path, [[], []])
    assert ours.read(tmp_path, wanted) == [{"x": []}] * 2
    write_files(tmp_path, [[], [None]])
    assert "row 1, `x" in ours.refusal(tmp_path, wanted)


def test_columns_that_were_added_over_time(ours, tmp_path):
    pq.write_table(pa.table({"id": [0], "s": [{"a": 1}]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"s": [{"b": 2}], "new": [0.5], "id": [1]}), tmp_path / "1.parquet")
    assert ours.read(tmp_path) == [
        {"id": 0, "s": {"a": 1, "b": None}, "new": None},
        {"id": 1, "s": {"a": None, "b": 2}, "new": 0.5},
    ]
    assert "0.parquet, `new`" in ours.refusal(tmp_path, field("new", "float64"))


def test_a_column_that_we_cannot_hold_blocks_only_itself(ours, tmp_path):
    write_files(tmp_path, [1], ["a"])
    assert "1.parquet, `x`: expected int64, as in the files before, found str" in ours.refusal(tmp_path)
    assert ours.read(tmp_path, field("id", "int64")) == [{"id": 0}] * 2
    duckdb.sql(f"copy (select 1 as a, interval 1 day as span) to '{tmp_path}/0.parquet'")
    assert "`span`" in ours.refusal(tmp_path / "0.parquet")
    assert ours.read(tmp_path / "0.parquet", field("a", "int32")) == [{"a": 1}]


def hugging_face(path, features, **columns):
    datasets.Dataset.from_dict(columns, datasets.Features(features)).to_parquet(path)
    return path


def test_hugging_face_arrays(ours, tmp_path):
    features = {
        "two": datasets.Array2D((None, 3), "float32"),
        "three": datasets.Array3D((2, 1, 2), "uint8"),
        "four": datasets.Array4D((None, 2, 1, 2), "int64"),
        "five": datasets.Array5D((1, 2, 1, 2, 1), "bool"),
        "many": datasets.List(datasets.Array2D((2, 2), "int16")),
    }

    def array(feature, rows):
        return random.integers(200, size=[size or rows for size in feature.shape]).astype(feature.dtype)

    rows = [
        {name: array(feature, n) for name, feature in features.items() if name != "many"}
        | {"many": [array(features["many"].feature, 0) for _ in range(n)]}
        for n in (2, 1, 3)
    ]
    path = hugging_face(
        tmp_path / "a.parquet", features, **{name: [row[name] for row in rows] for name in features}
    )
    assert ours.schema(path) == [
        "two: float32[_, 3]",
        "three: uint8[2, 1, 2]",
        "four: int64[_, 2, 1, 2]",
        "five: bool[1, 2, 1, 2, 1]",
        "many: int16[_, 2, 2]",
    ]
    assert_same(ours.read(path), rows)


def png(mode):
    image = Image.fromarray(random.integers(256, size=(3, 4, 4), dtype=np.uint8)).convert("RGB").convert(mode)
    image.save(file := io.BytesIO(), "PNG")
    return image, {"bytes": file.getvalue(), "path": "a.png"}


def test_hugging_face_images_of_mixed_modes(ours, tmp_path):
    images, cells = zip(*map(png, ["RGB", "L", "RGBA", "LA", "P"]), strict=True)
    path = hugging_face(tmp_path / "a.parquet", {"image": datasets.Image()}, image=[*cells, None])
    assert ours.schema(path) == ["image: optional image, upright"]
    expected = [np.array(image.convert("RGB") if image.mode == "P" else image) for image in images]
    assert_same([row["image"] for row in ours.read(path)], [*expected, None])

    rgb = field("image", "uint8", ["_", "_", 3], codec="image", nullable=True)
    assert "row 1, `image`" in ours.refusal(path, rgb)
    found = ours.read(path, {**rgb, "convert": "rgb"})
    assert_same(
        [row["image"] for row in found], [*(np.array(image.convert("RGB")) for image in images), None]
    )


def test_hugging_face_images_that_are_only_paths(ours, tmp_path):
    features = datasets.Features({"image": datasets.Image()})
    only_path, whole = {"bytes": None, "path": "cat.png"}, png("L")[1]

    def write(name, *cells):
        pq.write_table(pa.table({"image": list(cells)}, features.arrow_schema), tmp_path / name)
        return tmp_path / name

    assert ours.read(write("0.parquet", only_path)) == [{"image": only_path}]
    assert "row 1, `image`: the image is only a path" in ours.refusal(write("1.parquet", whole, only_path))
    assert "0.parquet, row 0, `image`: the image is only a path" in ours.refusal(tmp_path)
    paths = ours.read(tmp_path, field("image", fields=[field("path", "str")]))
    assert [row["image"]["path"] for row in paths] == ["cat.png", "a.png", "cat.png"]


def test_hugging_face_labels_and_nested_features(ours, tmp_path):
    label, (image, cell) = datasets.ClassLabel(names=["cat", "dog"]), png("RGB")
    features = {
        "label": label,
        "tags": datasets.List(label),
        "objects": datasets.List({"class": label, "crop": datasets.Image()}),
        "columns": {
            "class": datasets.List(label),
            "box": datasets.List(datasets.List(datasets.Value("int8"), 2)),
        },
    }
    path = hugging_face(
        tmp_path / "a.parquet",
        features,
        label=[1, -1],
        tags=[[0, -1, 1], []],
        objects=[[], [{"class": 0, "crop": cell}]],
        columns=[{"class": [1], "box": [[1, 2]]}, {"class": [], "box": []}],
    )
    first = {"label": "dog", "tags": ["cat", None, "dog"], "objects": []}
    second = {"label": None, "tags": [], "objects": [{"class": "cat", "crop": np.array(image)}]}
    first["columns"], second["columns"] = {"class": ["dog"], "box": [[1, 2]]}, {"class": [], "box": []}
    assert_same(ours.read(path), [first, second])
    assert ours.read(path, field("label", "int8")) == [{"label": 1}, {"label": -1}]
    assert ours.read(path, field("label", labels=["dog", "cat"], nullable=True))[0] == {"label": "dog"}
    assert "row 1, `label`" in ours.refusal(path, field("label", labels=["cat", "dog"]))


def test_hugging_face_repository(ours, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "README.md").write_text("---\nlicense: mit\n---\n")
    (tmp_path / ".gitattributes").write_text("*.parquet filter=lfs\n")
    for id, name in enumerate(["train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"]):
        hugging_face(tmp_path / "data" / f"{name}.parquet", {"id": datasets.Value("int8")}, id=[id])
    assert "`data/test-*`, `data/train-*`" in ours.refusal(tmp_path)
    for split in ["train", "test"]:
        expected = datasets.load_dataset(str(tmp_path), split=split).to_list()
        assert ours.read(tmp_path / "data" / f"{split}-*") == expected
