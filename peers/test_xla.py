"""XLA takes our literals and we take its own. A literal travels as the constant of a module."""

import itertools

import ml_dtypes  # noqa: F401 (gives NumPy the names of its types)
import numpy as np
import pytest
from jaxlib import _hlo

import jobs

TYPES = {
    "pred": "bool",
    **{f"s{bits}": f"int{bits}" for bits in [8, 16, 32, 64]},
    **{f"u{bits}": f"uint{bits}" for bits in [8, 16, 32, 64]},
    **{f"f{bits}": f"float{bits}" for bits in [16, 32, 64]},
    "bf16": "bfloat16",
    "c64": "complex64",
    "c128": "complex128",
    "f8e4m3fn": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
}
# Field numbers from a module to its computation, its instruction, and that one's literal or shape.
LITERAL, SHAPE = (3, 2, 8), (3, 2, 3)


@pytest.fixture(scope="module")
def worker(rust):
    with jobs.start(rust("xla")) as worker:
        yield worker


def read_varint(message, at):
    number = 0
    for shift in itertools.count(0, 7):
        number, at = number | (message[at] & 127) << shift, at + 1
        if message[at - 1] < 128:
            return number, at


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def find(message, wanted):
    """Where the first field of this number has its length, and where its body starts and ends."""
    at = 0
    while True:
        key, length_at = read_varint(message, at)
        number, start = read_varint(message, length_at)
        at = start + number if key & 7 == 2 else start
        if key >> 3 == wanted:
            return length_at, start, at


def get(message, path):
    for number in path:
        _, start, end = find(message, number)
        message = message[start:end]
    return message


def put(message, path, body):
    if not path:
        return body
    length_at, start, end = find(message, path[0])
    body = put(message[start:end], path[1:], body)
    return message[:length_at] + varint(len(body)) + body + message[end:]


def module(instruction):
    text = f"HloModule m\nENTRY e {{ ROOT c = {instruction} }}"
    return _hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()


def through_xla(proto, path, ours):
    """What XLA writes after it has parsed our message."""
    parsed = _hlo.HloModule.from_serialized_hlo_module_proto(put(proto, path, ours))
    return get(parsed.as_serialized_hlo_module_proto(), path)


def sample(dtype, shape):
    dtype, count = np.dtype(dtype), int(np.prod(shape))
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        spread = np.random.default_rng(0).integers(info.min, info.max, count, dtype)
        values = [info.min, info.max, *(spread >> np.arange(count).astype(dtype) * 3 % info.bits)]
        return np.array(values[:count], dtype).reshape(shape)
    values = np.arange(count) % 3 == 0 if dtype.kind == "b" else (np.arange(count) - 7) * 0.75
    return (values + 1j * values[::-1] if dtype.kind == "c" else values).astype(dtype).reshape(shape)


def text(array):
    if array.ndim:
        return "{" + ",".join(text(array[index, ...]) for index in range(len(array))) + "}"
    value = array.item()
    return f"({value.real},{value.imag})" if isinstance(value, complex) else str(value).lower()


@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (2, 3), (2, 3, 4)], ids=str)
@pytest.mark.parametrize("name", TYPES)
def test_every_type_in_every_layout(worker, name, shape):
    array = sample(TYPES[name], shape)
    for axes in itertools.permutations(range(array.ndim)):
        layout = ",".join(map(str, axes))
        proto = module(f"{name}{list(shape)}{f'{{{layout}}}' if axes else ''} constant({text(array)})")
        theirs = get(proto, LITERAL)
        found = jobs.to_array(*worker.run("decode", theirs))
        assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, shape, array.tobytes())
        for order in "CF":
            _, ours = worker.send("encode", array.copy(order), layout)
            assert through_xla(proto, LITERAL, ours) == theirs


def scan(points="f32[2,3]", values="{{1,2,3},{4,5,6}}"):
    return module(f"(s64[], {points}, (bf16[2], pred[])) constant((-7, {values}, ({{0.5,-2}}, true)))")


def test_a_row_is_a_tuple(worker):
    theirs = get(scan(), LITERAL)
    printed, ours = worker.run("row", theirs)
    assert printed == "-7 [1.0, 2.0, 3.0, 4.0, 5.0, 6.0] Sensor { gains: [0.5, -2.0], on: true }"
    assert through_xla(scan(), LITERAL, ours) == theirs


def test_a_tuple_passes_the_rule_book(worker):
    with pytest.raises(jobs.RefusedError, match=r"`points`: expected float32\[n, 3\], found float64\[2, 3\]"):
        worker.run("row", get(scan("f64[2,3]"), LITERAL))
    with pytest.raises(jobs.RefusedError, match=r"`points`: .*found float32\[1, 2\]"):
        worker.run("row", get(scan("f32[1,2]", "{{1,2}}"), LITERAL))


def test_the_shape_of_a_row_as_text_and_proto(worker):
    printed, ours = worker.run("shape", b"")
    assert printed == "(s64[], f32[?,3], (bf16[2], pred[]))"
    assert through_xla(module("f32[] parameter(0)"), SHAPE, ours) == get(
        module(f"{printed} parameter(0)"), SHAPE
    )


def test_a_dynamic_axis_is_cut_to_its_size(worker):
    static = get(module("s32[2,3] constant({{1,2,3},{4,5,6}})"), LITERAL)
    shape = get(module("s32[<=2,<=3] parameter(0)"), SHAPE)
    literal = put(static, (1,), shape) + varint(34 << 3 | 2) + bytes([2, 2, 2])
    theirs = through_xla(put(module("s32[] constant(0)"), SHAPE, shape), LITERAL, literal)
    assert jobs.to_array(*worker.run("decode", theirs)).tolist() == [[1, 2], [4, 5]]


def test_a_type_without_a_dtype_is_refused(worker):
    with pytest.raises(jobs.RefusedError, match="no dtype"):
        worker.run("decode", get(module("s4[2] constant({1,2})"), LITERAL))
