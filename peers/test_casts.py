"""Casts give what NumPy and ml_dtypes give, and refuse exactly the values that those would change."""

import itertools
import re
from functools import cache

import ml_dtypes
import numpy as np
import pytest

import jobs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INTEGERS = ["bool", *(f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64])]
SMALL_FLOATS = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
NUMERIC = [*INTEGERS, *SMALL_FLOATS, "float32", "float64", "complex64", "complex128"]
WIDE = np.longdouble  # Holds every value of every type.


@pytest.fixture(scope="module")
def worker(rust):
    assert np.finfo(WIDE).nmant >= 63
    with jobs.start(rust("casts")) as worker:
        yield worker


def cast(worker, array, to, rounding="exact"):
    return jobs.to_array(*worker.send(rounding, array, to))


def widen(array):
    return (array.astype("float32") if array.dtype.name in SMALL_FLOATS else array).astype(WIDE)


def every_value(name):
    size = np.dtype(name).itemsize
    return np.arange(256**size).astype(f"u{size}").view(name)


@cache
def ladder(name):
    """A small float's finite values from 0 up, and the one that would come next."""
    values = widen(every_value(name))
    steps = values[np.isfinite(values) & ~np.signbit(values)]
    return np.append(steps, 2 * steps[-1] - steps[-2])


@cache
def samples(name):
    """Every value of a small type. Else random bits, and the neighbours of all types' limits and ties."""
    rng, dtype = np.random.default_rng(1), np.dtype(name)
    if name == "bool":
        return np.array([False, True])
    if dtype.itemsize <= 2:
        return every_value(name)
    if dtype.kind == "c":
        real = samples(f"float{dtype.itemsize * 4}")
        imaginary = np.where(rng.random(real.size) < 0.9, 0, rng.permutation(real))
        return np.stack([real, imaginary], 1).view(dtype).ravel()
    powers = WIDE(2) ** np.arange(-1, 65)
    ties = [(steps[1:] + steps[:-1])[:: -(1 + steps.size // 700)] / 2 for steps in map(ladder, SMALL_FLOATS)]
    ties += [powers * (1 + WIDE(odd) * 2.0**-bits) for bits in [8, 24, 53] for odd in [1, 3]]
    extremes = [0, np.inf, np.nan, 2.0**128 - 2.0**103, 2.0**-149, 2.0**-150]
    edges = np.concatenate([powers, powers - 0.5, powers - 1, powers + 0.5, *ties, extremes])
    edges = np.concatenate([edges, -edges]).astype(dtype)
    near = (
        [edges + 1, edges - 1] if dtype.kind != "f" else [np.nextafter(edges, to) for to in [np.inf, -np.inf]]
    )
    bits = np.frombuffer(rng.bytes(3000 * dtype.itemsize), dtype)
    spread = (rng.standard_normal(3000) * 2.0 ** rng.integers(-30, 64, 3000)).astype(dtype)
    return np.concatenate([edges, *near, bits, spread])


def nearest(values, name):
    """The nearest values of a real type, and which are in range."""
    if name in INTEGERS:
        low, high = (0, 1) if name == "bool" else (np.iinfo(name).min, np.iinfo(name).max)
        whole = np.rint(values)
        return whole, (whole >= WIDE(low)) & (whole <= WIDE(high))
    if name not in SMALL_FLOATS:
        rounded = values.astype(name).astype(WIDE)
        return rounded, np.isinf(rounded) == np.isinf(values)
    # `astype` rounds twice on the way from a wide type, so look the answer up among all values.
    steps, size = ladder(name), np.abs(values)
    upper = np.searchsorted(steps, size).clip(1, steps.size - 1)
    middle = (steps[upper - 1] + steps[upper]) / 2
    code = upper - ((size < middle) | (size == middle) & (upper % 2 == 1))
    special = np.isnan(values) | np.isinf(values) & (name != "float8_e4m3fn")
    return np.where(special, values, np.copysign(steps[code], values)), special | (code < steps.size - 1)


def parts(array):
    """The real and imaginary parts."""
    both = [array.real, array.imag] if array.dtype.kind == "c" else [array, np.zeros_like(array)]
    return np.stack([widen(part) for part in both])


@pytest.mark.parametrize("rounding", ["exact", "nearest"])
@pytest.mark.parametrize("source", NUMERIC)
def test_every_pair_of_numeric_types(worker, source, rounding):
    rng, array = np.random.default_rng(2), samples(source)
    given = parts(array)
    for target in NUMERIC:
        component = {"complex64": "float32", "complex128": "float64"}.get(target, target)
        expected, fits = nearest(given, component)
        if rounding == "exact":
            fits &= (expected == given) | np.isnan(given)
        fits = fits.all(0) & ((component != target) | (given[1] == 0))

        found = cast(worker, array[fits], target, rounding)
        assert found.dtype.name == target
        np.testing.assert_array_equal(parts(found), expected[:, fits], err_msg=target)
        if target not in INTEGERS:
            assert (np.signbit(parts(found)[0]) == np.signbit(given[0, fits])).all(), target
        if source == "float32" and target not in INTEGERS:
            np.testing.assert_array_equal(parts(found), parts(array[fits].astype(target)), err_msg=target)

        # The refused values that lie next to accepted ones, and some others.
        order = np.argsort(given[0])
        refused = ~fits[order]
        bordering = order[refused & ~(np.roll(refused, 1) & np.roll(refused, -1))]
        picks = [bordering[:4], bordering[-4:], rng.permutation(bordering)[:12], order[refused][-2:]]
        for index in np.concatenate([*picks, rng.permutation(order[refused])[:6]]):
            before = rng.choice(array[fits], rng.integers(1200))
            with pytest.raises(jobs.RefusedError, match=re.escape(f"at index [{before.size}]")):
                cast(worker, np.concatenate([before, array[[index]], array[:40]]), target, rounding)


def test_a_wide_value_is_rounded_once(worker):
    just_past_a_tie = np.array([1 + 2.0**-8 + 2.0**-40])
    assert cast(worker, just_past_a_tie, "bfloat16", "nearest")[0] == ml_dtypes.bfloat16(1 + 2.0**-7)


@pytest.mark.parametrize("kind", ["datetime64", "timedelta64"])
def test_times_change_their_step(worker, kind):
    ticks = np.append(np.random.default_rng(3).integers(-2000, 2000, 300), np.iinfo("int64").min)
    ladders = [["Y", "3M", "M"], ["W", "D", "h", "10m", "s", "ms", "us"], ["us", "ns", "ps", "fs", "as"]]
    if kind == "datetime64":
        ladders += [["Y", "M", "D", "s", "us"]]
    for steps in ladders:
        for coarse, fine in itertools.combinations(steps, 2):
            times = ticks.view(f"{kind}[{coarse}]")
            finer = times.astype(f"{kind}[{fine}]")
            assert cast(worker, times, finer.dtype).tobytes() == finer.tobytes(), (coarse, fine)
            assert cast(worker, finer, times.dtype).tobytes() == times.tobytes(), (coarse, fine)
            with pytest.raises(jobs.RefusedError):
                cast(worker, (finer.view("int64")[:1] + 1).view(finer.dtype), times.dtype)
