"""OpenCV and Pillow read our images, and we read theirs."""

import contextlib
import io
import itertools
import re
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

import jobs

PHOTO = data.astronaut()
SIZES = [*itertools.product([1, 2, 3, 8, 17], [1, 2, 3, 4, 5, 6, 16, 18]), (33, 47), (50, 34), (224, 301)]
JPEG_TOLERANCE = 4
SAMPLINGS = ["444", "422", "420", "440", "411"]


@pytest.fixture(scope="module")
def worker(rust):
    with jobs.start(rust("images")) as worker:
        yield worker


def decode(worker, file, *options):
    return jobs.to_array(*worker.run("decode", file, *options))


def swap_red_and_blue(pixels):
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels


def opencv_read(file):
    return swap_red_and_blue(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED))


def opencv_write(suffix, pixels, *settings):
    return cv2.imencode(suffix, swap_red_and_blue(pixels), settings)[1].tobytes()


def pillow_read(file):
    return Image.open(io.BytesIO(file))


def pillow_write(image, kind, **settings):
    image.save(file := io.BytesIO(), kind, **settings)
    return file.getvalue()


def opencv_jpeg(pixels, sampling="420", progressive=0, restart=0):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    settings = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor, cv2.IMWRITE_JPEG_PROGRESSIVE, progressive]
    return opencv_write(".jpg", pixels, *settings, cv2.IMWRITE_JPEG_RST_INTERVAL, restart)


def noise(*shape, dtype="uint8"):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def assert_same(found, expected, tolerance=0):
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert np.abs(found.astype(int) - expected).max() <= tolerance, found.shape


def textures(height, width, channels, dtype):
    """Noise, flat areas, runs of every length and a photo: each takes another path through deflate."""
    count, rng = height * width * channels, np.random.default_rng(1)
    runs = np.repeat(noise(count // 100 + 2, dtype=dtype), rng.integers(1, 600, count // 100 + 2))
    skewed = rng.geometric(0.5, count).cumsum()
    for values in [noise(count, dtype=dtype), np.zeros(1), runs, skewed, PHOTO.astype(dtype) * 3]:
        yield np.resize(values, (height, width, channels)).astype(dtype)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_is_lossless_both_ways(worker, channels, dtype):
    for size in [(1, 1), (1, 9), (9, 1), (37, 53), (100, 400), (2, 70_000 // channels)]:
        for pixels in textures(*size, channels, dtype):
            pixels = pixels[..., 0] if channels == 1 else pixels
            _, file = worker.send("encode", pixels, "png")
            assert worker.send("encode", np.asfortranarray(pixels), "png")[1] == file
            assert_same(decode(worker, file), pixels)
            # OpenCV reads grey and alpha as four channels, and Pillow has 16 bits only for grey.
            assert_same(opencv_read(file), pixels[..., [0, 0, 0, 1]] if channels == 2 else pixels)
            if dtype == "uint8" or channels == 1:
                assert_same(np.asarray(pillow_read(file)), pixels)
                assert_same(decode(worker, pillow_write(Image.fromarray(pixels), "PNG")), pixels)
            if channels != 2:
                assert_same(decode(worker, opencv_write(".png", pixels)), pixels)


def test_png_is_about_as_small_as_opencv_makes_it(worker):
    names = ["astronaut", "camera", "chelsea", "coffee", "coins", "logo", "moon", "page", "rocket", "text"]
    images = {name: getattr(data, name)() for name in names}
    images["mask"] = data.camera() // 64
    images["silhouette"] = data.horse() * np.uint8(255)
    images["depth"] = data.camera() * np.uint16(200) + noise(512, 512) // 2
    images["noise"] = noise(300, 300, 3)
    for name, pixels in images.items():
        ours, theirs = worker.send("encode", pixels, "png")[1], opencv_write(".png", pixels)
        assert len(ours) <= 1.2 * len(theirs), name


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def handmade_png(samples, bits, colour_type, interlaced, extra):
    """Neither peer writes interlaced files, or every depth."""
    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    passes = [samples[y::down, x::across] for y, x, down, across in adam7] if interlaced else [samples]
    rows = [row.reshape(-1, 1) >> np.arange(bits)[::-1] & 1 for rows in passes for row in rows if row.size]
    stream = zlib.compress(b"".join(b"\0" + np.packbits(row).tobytes() for row in rows))
    header = struct.pack(">IIBBBBB", samples.shape[1], len(samples), bits, colour_type, 0, 0, interlaced)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + extra + chunk(b"IDAT", stream) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("interlaced", [0, 1])
@pytest.mark.parametrize(
    ("colour_type", "channels", "depths"),
    [(0, 1, [1, 2, 4, 8, 16]), (2, 3, [8, 16]), (3, 1, [1, 2, 4, 8]), (6, 4, [8, 16])],
)
def test_every_kind_of_png_reads_as_in_opencv(worker, colour_type, channels, depths, interlaced, transparent):
    for bits in depths:
        samples = noise(13, 21, channels, dtype="uint16") >> (16 - bits)
        extra = chunk(b"PLTE", noise(2**bits, 3).tobytes()) if colour_type == 3 else b""
        if transparent:  # Files with alpha may not have this chunk, but some do.
            extra += chunk(
                b"tRNS", b"\x00\x80" if colour_type == 3 else samples[0, 0].astype(">u2").tobytes()
            )
        file = handmade_png(samples, bits, colour_type, interlaced, extra)
        expected = opencv_read(file)
        assert_same(decode(worker, file), expected)
        rgb = np.stack([expected] * 3, 2) if expected.ndim == 2 else expected[..., :3]
        assert_same(decode(worker, file, "rgb"), rgb)


def test_an_animated_png_gives_its_first_frame(worker):
    first, second = (Image.fromarray(pixels) for pixels in noise(2, 9, 7, 3))
    assert_same(decode(worker, pillow_write(first, "PNG", save_all=True, append_images=[second])), first)


@pytest.mark.parametrize("quality", [1, 20, 75, 90, 100])
def test_our_jpeg_has_the_pixels_of_opencvs(worker, quality):
    for height, width in SIZES:
        for pixels in [PHOTO[100:, 150:][:height, :width], noise(height, width), noise(height, width, 3)]:
            _, file = worker.send("encode", pixels, quality)
            expected = opencv_read(opencv_write(".jpg", pixels, cv2.IMWRITE_JPEG_QUALITY, quality))
            assert_same(opencv_read(file), expected)
            assert_same(np.asarray(pillow_read(file)), expected, JPEG_TOLERANCE)
            assert_same(decode(worker, file), expected, JPEG_TOLERANCE)


@pytest.mark.parametrize("restart", [0, 3])
@pytest.mark.parametrize("progressive", [0, 1])
@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_jpeg_reads_as_in_opencv(worker, sampling, progressive, restart):
    for height, width in SIZES:
        for pixels in [PHOTO[100:, 150:][:height, :width], noise(height, width), noise(height, width, 3)]:
            file = opencv_jpeg(pixels, sampling, progressive, restart)
            assert_same(decode(worker, file), opencv_read(file), JPEG_TOLERANCE)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    ("mode", "settings"),
    [("L", {}), ("L", {"subsampling": 2}), ("RGB", {"optimize": True}), ("RGB", {"keep_rgb": True})]
    + [("CMYK", {"subsampling": subsampling}) for subsampling in [0, 2]],
)
def test_pillows_jpeg_reads_as_rgb(worker, mode, settings, progressive):
    image = Image.fromarray(PHOTO[:203, :301]).convert(mode)
    if mode == "CMYK":
        image = Image.merge(mode, [*image.split()[:3], Image.fromarray(data.camera()[:203, :301])])
    file = pillow_write(image, "JPEG", progressive=progressive, **settings)
    assert_same(decode(worker, file), opencv_read(file), JPEG_TOLERANCE)
    assert_same(decode(worker, file, "rgb"), pillow_read(file).convert("RGB"), JPEG_TOLERANCE)


def test_the_files_that_scikit_image_ships(worker):
    paths = [path for suffix in ["jpg", "png"] for path in Path(data.__file__).parent.glob(f"*.{suffix}")]
    assert len(paths) > 10
    for path in paths:
        tolerance = JPEG_TOLERANCE if path.suffix == ".jpg" else 0
        assert_same(decode(worker, path.read_bytes()), opencv_read(path.read_bytes()), tolerance)


def test_exif_rotation_is_not_applied(worker):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert decode(worker, pillow_write(Image.fromarray(PHOTO[:20, :30]), "JPEG", exif=exif)).shape == (
        20,
        30,
        3,
    )


@pytest.mark.parametrize("progressive", [0, 1])
def test_what_cameras_add_to_a_jpeg_changes_nothing(worker, progressive):
    file, thumbnail = opencv_jpeg(PHOTO[:40, :60], progressive=progressive), opencv_jpeg(PHOTO[:8, :8])
    variants = {
        "a video after the end": file + noise(999).tobytes(),
        "a second picture": file + thumbnail,
        "a thumbnail": file[:2] + b"\xff\xe1" + struct.pack(">H", len(thumbnail) + 2) + thumbnail + file[2:],
        "padding between headers": file.replace(b"\xff\xdb", bytes(9) + b"\xff\xdb", 1),
        "padding before the end": file[:-2] + bytes(20) + file[-2:],
        "fill bytes": file.replace(b"\xff\xda", b"\xff\xff\xff\xda"),
    }
    for name, variant in variants.items():
        assert np.array_equal(decode(worker, variant), decode(worker, file)), name


def test_a_jpeg_without_huffman_tables_as_webcams_send_it(worker):
    file = opencv_jpeg(PHOTO[:40, :60], "422")
    bare = file[: file.index(b"\xff\xc4")] + file[file.index(b"\xff\xda") :]
    assert_same(decode(worker, bare), opencv_read(bare), JPEG_TOLERANCE)


def small_files():
    pixels = PHOTO[100:140, 200:235]
    yield opencv_write(".png", pixels)
    yield pillow_write(Image.fromarray(pixels).quantize(16), "PNG", transparency=3)
    yield from small_jpegs()


def small_jpegs():
    for pixels in [PHOTO[100:140, 200:235], PHOTO[100:140, 200:235, 0]]:
        for progressive, restart in itertools.product([0, 1], [0, 2]):
            yield opencv_jpeg(pixels, "420", progressive, restart)


def test_every_cut_file_is_refused_unless_it_lacks_only_jpegs_end_marker(worker):
    for file in small_files():
        end_marker = 2 if file.endswith(b"\xff\xd9") else 0
        for length in range(len(file) - end_marker):
            with pytest.raises(jobs.RefusedError):
                decode(worker, file[:length])
        assert_same(decode(worker, file[: len(file) - end_marker]), decode(worker, file))


def test_a_cut_jpeg_with_its_end_marker_put_back_is_refused(worker):
    accepted = []
    for number, file in enumerate(small_jpegs()):
        for length in range(len(file) - 3):
            with contextlib.suppress(jobs.RefusedError):
                decode(worker, file[:length] + b"\xff\xd9")
                accepted.append((number, len(file) - length))
    assert not accepted, str(accepted)


def test_a_progressive_jpeg_with_any_scan_cut_short_is_refused(worker):
    for file in (opencv_jpeg(pixels, "420", 1) for pixels in [PHOTO[:200, :200], PHOTO[:200, :200, 0]]):
        ends = [scan.end() for scan in re.finditer(rb"\xff\xda.*?(?=\xff[\xc4\xda\xd9])", file, re.DOTALL)]
        assert len(ends) >= 6
        for end in ends:
            with pytest.raises(jobs.RefusedError):
                decode(worker, file[: end - 8] + file[end:])


def test_a_damaged_file_never_ends_the_program(worker):
    rng, refused = np.random.default_rng(4), 0
    for file in small_files():
        for _ in range(500):
            damaged = np.frombuffer(file, np.uint8).copy()
            damaged[rng.integers(len(file), size=2)] = rng.choice(
                [0, 1, 2, 17, 34, 255, rng.integers(256)], 2
            )
            try:
                pixels = decode(worker, damaged.tobytes())
            except jobs.RefusedError:
                refused += 1
                continue
            if file.startswith(b"\x89PNG"):  # JPEG has no checksum.
                assert_same(pixels, opencv_read(file))
    assert refused > 1500


def test_another_format_is_named(worker):
    with pytest.raises(jobs.RefusedError, match="found AVIF"):
        decode(worker, pillow_write(Image.fromarray(PHOTO[:16, :16]), "AVIF"))
