"""`.npy`, `.npz` and rows, beside NumPy, ndarray-npy, npyz and a plain copy."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage import data

from harness import Bench, Result, best

Array = NDArray[Any]
MIB = 1 << 20
NEAR_MEMCPY = 1 / 1.1

VIEWS: dict[str, Callable[[Array], Array]] = {
    "encode": lambda array: array,
    "transposed": lambda array: array.T,
    "channels-first": lambda array: array.transpose(2, 0, 1),
    "channels-last": lambda array: array.transpose(1, 2, 0),
    "every-other": lambda array: array[:, ::2],
    "flipped": lambda array: array[..., ::-1],
}


def saved(save: Callable[..., None], *args: Array, **members: Any) -> io.BytesIO:
    out = io.BytesIO()
    save(out, *args, **members)
    return out


def numbers(dtype: str, size: int, *inner: int) -> Array:
    values = np.random.default_rng(0).integers(
        0, 2 if dtype == "bool" else 100, size // np.dtype(dtype).itemsize
    )
    return values.astype(dtype).reshape(-1, *inner)


def npy(
    bench: Bench,
    job: str,
    what: str,
    make: Callable[[], Array],
    target: float | None = None,
    against: str | None = None,
    kind: str | None = None,
) -> Iterator[Result]:
    if not bench.wants(case := f"npy {job if job == 'decode' else 'encode'}, {what}"):
        return
    array, path = make(), bench.scratch / "a.npy"
    np.save(path, array)
    file = path.read_bytes()
    times = bench.rust(kind or array.dtype.name, job, path)
    if (job, kind) == ("encode", "strings"):
        texts = array.tolist()
        times["NumPy"] = best(lambda: saved(np.save, np.array(texts, array.dtype)))
    elif job != "decode":
        times["NumPy"] = best(partial(saved, np.save, VIEWS[job](array)))
    elif kind == "strings":
        times["NumPy"] = best(lambda: np.load(io.BytesIO(file)).tolist())
    else:
        times["NumPy"] = best(
            lambda: np.load(io.BytesIO(file)).astype(array.dtype.newbyteorder("="), copy=False)
        )
    if against != "memcpy":
        times.pop("memcpy", None)
    yield Result(case, times.pop("dtype"), times, target, against)


def strings() -> Array:
    return np.array([f"image_{index:x}.jpg" if index % 10 else f"café_{index}" for index in range(100_000)])


def structs() -> Array:
    return np.ones(100_000, [("id", "<i8"), ("mass", "<f8"), ("position", "<f4", (3,))])


def arrays(bench: Bench) -> Iterator[Result]:
    for job, small, large in [("encode", 5, 2), ("decode", 50, 1.5)]:
        case = partial(npy, bench, job)
        yield from case("64 B", partial(numbers, "float32", 64, 4), small)
        yield from case("4 KiB", partial(numbers, "float32", 4096, 4), small)
        yield from case("4 KiB, run-time typed", partial(numbers, "float32", 4096, 4), small, kind="untyped")
        for dtype in ["bool", "uint8", "int16", "float32", "float64"]:
            yield from case(f"1 MiB {dtype}", partial(numbers, dtype, MIB, 256), NEAR_MEMCPY, "memcpy")
        yield from case("64 MiB", partial(numbers, "float32", 64 * MIB, 4096), large)
        yield from case("100,000 strings", strings, kind="strings")
        yield from case("100,000 structs", structs, kind="structs")
    for dtype in [">i2", ">f4", ">f8"]:
        yield from npy(
            bench, "decode", f"1 MiB big-endian {np.dtype(dtype).name}", partial(numbers, dtype, MIB, 256)
        )
    for job, dtype, inner in [
        ("transposed", "float32", (768,)),
        ("every-other", "float32", (768,)),
        ("channels-first", "uint8", (1024, 3)),
        ("channels-last", "float32", (512, 512)),
        ("flipped", "uint8", (1024, 3)),
    ]:
        yield from npy(bench, job, f"3 MiB {dtype}, {job}", partial(numbers, dtype, 3 * MIB, *inner))


def files(bench: Bench) -> Iterator[Result]:
    path = bench.scratch / "a.npy"
    for job in ["load", "save"]:
        if bench.wants(case := f"npy {job}, 64 MiB file"):
            np.save(path, array := numbers("float32", 64 * MIB, 4096))
            times = bench.rust("float32", job, path)
            load, save = partial(np.load, path), partial(np.save, path, array)
            times["NumPy"] = best(load) if job == "load" else best(save, setup=path.unlink)
            yield Result(case, times.pop("dtype"), times)


def npz(
    bench: Bench,
    what: str,
    kind: str,
    members: dict[str, Any],
    save: Callable[..., None],
    targets: tuple[float, float],
) -> Iterator[Result]:
    path = bench.scratch / "a.npz"
    path.write_bytes(file := saved(save, **members).getvalue())
    jobs: dict[str, Callable[[], object]] = {
        "encode": partial(saved, save, **members),
        "decode": lambda: dict(np.load(io.BytesIO(file))),
    }
    for (job, numpy), target in zip(jobs.items(), targets, strict=True):
        if bench.wants(case := what.format(job)):
            times = bench.rust(kind, job, path)
            if (size := times.pop("size", 0)) > len(file):
                case += f" ({size / len(file) - 1:.1%} larger than NumPy's)"
            yield Result(case, times.pop("dtype"), {**times, "NumPy": best(numpy)}, target)


def archives(bench: Bench) -> Iterator[Result]:
    random = np.random.default_rng(0)
    step = {
        "id": np.int64(7),
        "reward": np.float32(0.5),
        "done": np.False_,
        "time": np.float64(12.25),
        "action": random.random(7, np.float32),
        "pose": random.random((4, 4)),
        "points": random.random((16, 3), np.float32),
        "classes": np.arange(16, dtype=np.uint8),
    }
    yield from npz(bench, "row {}, 8 small fields", "row", step, np.savez, (5, 10))
    photo = data.astronaut()
    for what, array in {
        "photo": photo.reshape(len(photo), -1),
        "mask": np.tile(data.camera() // 64, (2, 2)),
        "depths": data.camera().astype(np.float32) / 7,
        "weights": random.standard_normal((512, 512), np.float32),
    }.items():
        kind = f"deflated-{array.dtype}"
        yield from npz(
            bench, f"deflated npz {{}}, {what}", kind, {"arr": array}, np.savez_compressed, (2.5, 2)
        )


def run(bench: Bench) -> Iterator[Result]:
    yield from arrays(bench)
    yield from files(bench)
    yield from archives(bench)
