"""PNG and JPEG against OpenCV on one thread. Both decode the files that OpenCV wrote."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import data

from harness import Bench, Result, best

QUALITY = 90
TARGETS = {"png": {"encode": 3.0, "decode": 2.0}, "jpeg": {"encode": 1.0, "decode": 1.2}}


def images() -> Iterator[tuple[str, str, NDArray[Any]]]:
    """The format, name and pixels of each case, in OpenCV's channel order."""
    photo, _, disparity = data.stereo_motorcycle()
    photo = np.ascontiguousarray(photo[..., ::-1])
    crop = np.ascontiguousarray(data.astronaut()[30:254, 110:334, ::-1])
    for kind in TARGETS:
        yield kind, "224x224 photo", crop
        yield kind, "741x500 photo", photo
    yield (
        "png",
        "741x500 16-bit depth",
        (192_000 / (np.nan_to_num(disparity, nan=np.inf) + 31)).astype(np.uint16),
    )
    yield "png", "512x512 mask", data.camera() // 64


def run(bench: Bench) -> Iterator[Result]:
    cv2.setNumThreads(1)
    for kind, name, pixels in images():
        cases = {step: case for step in TARGETS[kind] if bench.wants(case := f"{kind} {step}, {name}")}
        if not cases:
            continue
        quality = [QUALITY] if kind == "jpeg" else []
        settings = [cv2.IMWRITE_JPEG_QUALITY, *quality] if quality else []
        encode = partial(cv2.imencode, f".{kind}", pixels, settings)
        file = encode()[1]
        theirs, ours = bench.scratch / "theirs", bench.scratch / "ours"
        file.tofile(theirs)
        rust = bench.rust(theirs, ours, *quality)
        if kind == "png" and ours.stat().st_size > 1.2 * file.size:
            raise RuntimeError(f"{name}: our PNG has {ours.stat().st_size} bytes, and OpenCV's {file.size}")
        if kind == "jpeg":  # Both encode the decoded pixels, which are smoother than the photo's.
            encode = partial(
                cv2.imencode, ".jpeg", np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR)), settings
            )
        peer = {"encode": best(encode), "decode": best(partial(cv2.imdecode, file, cv2.IMREAD_UNCHANGED))}
        for step, case in cases.items():
            yield Result(case, rust[step], {"OpenCV": peer[step]}, target=TARGETS[kind][step])
