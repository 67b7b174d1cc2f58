"""NumPy reads our `.npy` files and rows, and we read NumPy's."""

import io
import re
import zipfile

import ml_dtypes
import numpy as np
import pytest

from environments import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:Stored array in format")

NUMBERS = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16 M8[ns] M8[D] m8[10ms] m8[as]".split()
SHAPES = [(), (0,), (1,), (7,), (0, 5), (2, 3), (1, 4), (100, 2, 11), (1,) * 64, (0, 10**15), (2,) * 13]
ML_TYPES = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]

ELEMENTS = {
    "bool": np.array([True, False]),
    **{name: np.array(np.iinfo(name).min, name) for name in ["int8", "int16", "int32", "int64"]},
    **{name: np.array(np.iinfo(name).max - 1, name) for name in ["uint8", "uint16", "uint32", "uint64"]},
    "float16": np.array(0.1, np.float16),
    "bfloat16": np.array([0.5, -2], ml_dtypes.bfloat16),
    "float32": np.array([[1, 2, 3], [4, 5, 6]], np.float32).T,
    "float64": np.array([0.1, 1e300]),
    "complex64": np.array(1 - 2j, np.complex64),
    "complex128": np.array(0.1 + 1e300j),
    "float8_e4m3fn": np.array([-1.5], ml_dtypes.float8_e4m3fn),
    "float8_e5m2": np.array([-1.5], ml_dtypes.float8_e5m2),
    "datetime": np.array(["1970-01-02", "NaT"], "M8[s]"),
    "timedelta": np.array(-3, "m8[10ms]"),
    "decimal": np.array("12.50"),
    "größe.m": np.array("é😀"),
    "texts": np.array(["a", "bc"]),
    "blobs": np.array([b"\0a", b""]),
    "label": np.array("Rain"),
    "camera/fx": np.array(1.5, np.float32),
}
PARTICLES = np.array(
    [(1, [2, 3], "é"), (-4, [5, 6], "abc")], [("id", "i8"), ("position", "f4", (2,)), ("name", "U3")]
)


@pytest.fixture
def ours(rust):
    return rust("numpy")


def saved(array, version=None):
    out = io.BytesIO()
    np.lib.format.write_array(out, array, version)
    return out.getvalue()


def random_bits(dtype, shape):
    """Any bit pattern, so NaN payloads too."""
    count, dtype = int(np.prod(shape)), np.dtype(dtype)
    raw = np.random.default_rng(0).integers(
        0, 2 if dtype.kind == "b" else 256, count * dtype.itemsize, np.uint8
    )
    return raw.view(dtype).reshape(shape)


def assert_same(found, expected):
    assert (found.dtype, found.shape, found.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


def assert_rewritten(ours, folder, pairs):
    """We turn each file into the bytes that `np.save` writes for its array."""
    paths = [folder / f"{index}.npy" for index in range(len(pairs))]
    for path, (file, _) in zip(paths, pairs, strict=True):
        path.write_bytes(file)
    ours("rewrite", *paths)
    for path, (_, array) in zip(paths, pairs, strict=True):
        assert path.read_bytes() == saved(array), (array.dtype, array.shape)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_any_order_and_version_is_written_as_numpy_does(ours, tmp_path, dtype):
    arrays = [random_bits(dtype, shape).copy(order) for shape in SHAPES for order in "CF"]
    pairs = [(saved(array, (major, 0)), array) for array in arrays for major in (1, 2, 3)]
    pairs += [(saved(array.byteswap().view(array.dtype.newbyteorder())), array) for array in arrays]
    assert_rewritten(ours, tmp_path, pairs)


def test_strings_are_written_as_numpy_does(ours, tmp_path):
    grid = np.array([["a", "é😀\0z"], ["", "bc"]])
    arrays = [np.array(""), np.array([], str), grid, grid.T, np.array([b"", b"\0\xff"]), np.array(b"")]
    pairs = [(saved(array), array) for array in arrays]
    assert_rewritten(ours, tmp_path, [*pairs, (saved(grid.astype(">U9")), grid)])


def test_structured_headers_are_written_as_numpy_does(ours, tmp_path):
    names = ["é", "名前", "it's", 'a"b', "'\"", "\\", "\n\t\0\x7f\xa0\xad", "e\u0301\u200b\U000e0001😀"]
    # Every length of padding, and both sides of the change to version 2.
    names += ["x" * length for length in [*range(1, 66), *range(65_430, 65_450)]]
    dtypes = [[(name, "u1")] for name in names]
    dtypes += [[("p", [("x", "f4"), ("y", "i2", (2, 3))], (2,)), ("t", "M8[s]"), ("none", "f8", (0,))]]
    dtypes += [[(f"field_{index}", "u1") for index in range(5000)]]
    arrays = [random_bits(dtype, shape) for dtype in dtypes for shape in [(), (2, 3)]]
    assert_rewritten(ours, tmp_path, [(saved(array), array) for array in [*arrays, PARTICLES]])


def test_other_layouts_of_structured_arrays_are_read(ours, tmp_path):
    plain = np.arange(6).astype([("a", "u1"), ("b", "f8"), ("c", "i2", (2,))]).reshape(2, 3)
    padded = plain.astype(np.dtype(plain.dtype.descr, align=True))
    titled = plain.astype([(("title", "a"), "u1"), ("b", ">f8"), ("c", ">i2", (2,))])
    twice = np.ones(1, [("a", np.dtype(("u1", (2,))), (3,))])
    pairs = [(saved(array), plain) for array in (padded, titled, np.asfortranarray(plain))]
    assert_rewritten(ours, tmp_path, [*pairs, (saved(twice), np.ones(1, [("a", "u1", (3, 2))]))])


@pytest.mark.parametrize(
    "array", [random_bits("i2", (70, 3, 90)), random_bits("c16", (2, 3)), np.array([["a", "bc"]] * 3)]
)
def test_typed_arrays_are_saved_as_numpy_does(ours, tmp_path, array):
    np.save(path := tmp_path / "a.npy", array)
    ours("transpose", "str" if array.dtype.kind == "U" else array.dtype.name, path)
    assert path.read_bytes() == saved(array.T)


def test_derived_structs_are_structured_elements(ours, tmp_path):
    ours("write-particles", path := tmp_path / "a.npy")
    assert path.read_bytes() == saved(PARTICLES)
    np.save(
        path,
        PARTICLES[["name", "id", "position"]].astype(
            [("name", "U9"), ("id", ">i8"), ("position", "f4", (2,))]
        ),
    )
    ours("check-particles", path)


def test_numpy_reads_every_element_type_of_a_row(ours, tmp_path):
    ours("write-elements", path := tmp_path / "a.npz")
    row = np.load(path)
    assert row.files == list(ELEMENTS)
    for name, expected in ELEMENTS.items():
        assert_same(row[name], expected)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_we_read_every_element_type_of_a_row(ours, tmp_path, save):
    save(path := tmp_path / "a.npz", extra=np.array([{}]), **dict(reversed(ELEMENTS.items())))
    ours("check-elements", path)


class Pipe(io.BytesIO):
    """A stream that cannot seek, so that sizes follow the data."""

    def seek(self, *_):
        raise OSError


def test_we_read_streamed_archives_with_comments(ours, tmp_path):
    np.savez_compressed(pipe := Pipe(), **ELEMENTS)
    (path := tmp_path / "a.npz").write_bytes(pipe.getvalue())
    ours("check-elements", path)
    with zipfile.ZipFile(path, "a") as archive:
        assert archive.infolist()[0].flag_bits & 8
        archive.comment = b"PK\x05\x06 a comment that looks like the end"
    ours("check-elements", path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_needs_no_schema(ours, tmp_path, save):
    members = {name: array for name, array in ELEMENTS.items() if name not in ML_TYPES}
    members |= {"large": random_bits(">c16", (300, 50)).T, "layer/0/w": np.eye(2), "layer/1/w": np.eye(3)}
    save(path := tmp_path / "a.npz", np.arange(3), **members)
    ours("rewrite", path)
    members |= {"arr_0": np.arange(3), "large": members["large"].byteswap().view("<c16")}
    row = np.load(path)
    assert row.files == list(members)
    for name, expected in members.items():
        assert_same(row[name], expected)


def test_the_documented_reader_reads_nested_rows(ours, tmp_path):
    [source] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/format-rows.md").read_text(), re.DOTALL)
    exec(source, scope := {})
    ours("write-nested", 2, path := tmp_path / "a.npz")
    row = scope["read_row"](path)
    assert [particle["position"].tolist() for particle in row.pop("particles")] == [[2, 3], [5, 6]]
    assert row == {"key": b"\1\0", "rig": [{}, None, {"fx": 2}], "counts": [0, 1]}


def test_more_members_than_plain_zip_counts(ours, tmp_path):
    ours("write-nested", count := 66_000, path := tmp_path / "a.npz")
    with np.load(path) as row:
        assert row.zip.testzip() is None
        assert row[f"counts/{count - 1}"] == count - 1
        members = {name: row[name] for name in row if name.startswith("rig/")}
    members |= {f"counts/{index}": np.uint32(index) for index in range(count)}
    members |= {"counts/__list__": np.ones(count, bool), "particles": PARTICLES}
    np.savez(path, **members)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("key.bin", b"\1\0")
    ours("check-nested", count, path)


def test_a_compressed_cell_has_the_key_arr(ours, tmp_path):
    np.savez_compressed(path := tmp_path / "cell.npz", arr=np.arange(20_000.0))
    ours("double-cell", path)
    [member] = zipfile.ZipFile(path).infolist()
    assert (member.filename, member.compress_type) == ("arr.npy", zipfile.ZIP_DEFLATED)
    assert_same(np.load(path)["arr"], np.arange(20_000.0) * 2)


def test_objects_are_refused(ours, tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([1, "a"], object))
    assert "Python objects" in ours("rewrite", path, status=1).stderr
