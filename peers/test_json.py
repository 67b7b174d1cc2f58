"""Our JSON against what NumPy and Python print and read."""

import json
from decimal import Decimal

import ml_dtypes
import numpy as np
import pytest

UNITS = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as", "10ms", "3M", "25h"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "array.npy"


@pytest.fixture
def printed(rust, path):
    def run(array, descr=None):
        header = {"descr": descr or array.dtype.str, "fortran_order": False, "shape": array.shape}
        with open(path, "wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            file.write(array.tobytes())
        return rust("json")("print", path).stdout

    return run


@pytest.fixture
def parsed(rust, path):
    def run(text, like):
        np.save(path, np.zeros_like(like))
        rust("json")("parse", path, stdin=text)
        return np.load(path)

    return run


def finite_floats(dtype):
    size = np.dtype(dtype).itemsize
    if size <= 2:
        bits = np.arange(256**size, dtype=f"u{size}")
    else:
        bits = np.frombuffer(np.random.default_rng(1).bytes(size * 20_000), f"u{size}")
    with np.errstate(invalid="ignore"):
        return bits.view(dtype)[np.isfinite(bits.view(dtype))]


@pytest.mark.parametrize("unit", UNITS)
def test_datetimes_are_spelled_as_in_numpy(printed, parsed, unit):
    # NumPy's own arithmetic overflows past these ranges.
    bits = 63 if unit in ("s", "ms", "us", "ns", "ps", "fs", "as") else 55
    rng = np.random.default_rng(1)
    ticks = rng.integers(1 - 2**bits, 2**bits - 1, 5000) >> rng.integers(0, bits, 5000)
    times = ticks.view(f"M8[{unit}]")
    spelled = [str(time) for time in times]
    assert json.loads(printed(times)) == spelled
    assert parsed(json.dumps(spelled), times).tobytes() == times.tobytes()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_have_the_digits_that_numpy_prints(printed, dtype):
    floats = finite_floats(dtype)
    for number, ours in zip(floats, json.loads(printed(floats), parse_float=Decimal), strict=True):
        shortest = Decimal(np.format_float_scientific(number))
        # A whole number gets its true digits in place of NumPy's padding zeros.
        assert ours == shortest or (shortest == int(shortest) and ours == int(number))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_ml_dtypes_reads_every_small_float_back(printed, name):
    floats = finite_floats(getattr(ml_dtypes, name))
    assert np.array(json.loads(printed(floats, name))).astype(floats.dtype).tobytes() == floats.tobytes()


def test_the_float32_that_rounds_twice_reads_back_in_python(printed):
    floats = np.array([0x15AE43FD, 0x15AE43FE, 0x95AE43FD], np.uint32).view(np.float32)
    assert np.array(json.loads(printed(floats)), np.float32).tobytes() == floats.tobytes()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("spelling", ["{!r}", "{:.18e}", "{:.17g}", "{:.40e}"])
def test_floats_as_python_writes_them_are_exact(parsed, dtype, spelling):
    floats = finite_floats(dtype)
    text = f"[{', '.join(spelling.format(number) for number in floats.tolist())}]"
    assert parsed(text, floats).tobytes() == floats.tobytes()


def test_json_dumps_is_read_as_it_comes(parsed):
    floats = np.array([np.nan, np.inf, -np.inf, -0.0], np.float32)
    assert parsed(json.dumps(floats.tolist()), floats).tobytes() == floats.tobytes()
    texts = np.array([["é😀", '"\\\n'], ["\x7f\x9b", ""]])
    assert parsed(json.dumps(texts.tolist(), indent=2), texts).tolist() == texts.tolist()
