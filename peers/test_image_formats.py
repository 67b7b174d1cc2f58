"""WebP, GIF, BMP and TIFF, palettes, EXIF's orientation, and what lies beside images."""

import io
import json

import datasets
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import tifffile
from PIL import Image, ImageOps

from printed import converted, rows_of, types_of

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (13, 21, 4), np.uint8)


def image(mode, colours=256):
    if mode == "P":
        return image("RGB").quantize(colours)
    return Image.fromarray(PIXELS).convert(mode)


def schema_file(folder, **field):
    (path := folder / "schema.json").write_text(json.dumps({"fields": [{"name": "image", **field}]}))
    return path


def read_as(dtype, path, /, **field):
    schema = schema_file(path.parent, codec="image", **field)
    dtype("convert", path, path.parent / "out", "--schema", schema, "--replace")
    return np.array(rows_of(dtype, path.parent / "out")[0]["image"])


@pytest.mark.parametrize(
    ("format", "mode", "options", "shown"),
    [
        *[
            ("WEBP", mode, {"lossless": lossless, "exact": True}, mode)
            for mode in ("RGB", "RGBA")
            for lossless in (True, False)
        ],
        ("GIF", "P", {}, "RGB"),
        ("GIF", "P", {"transparency": 3, "interlace": False}, "RGBA"),
        ("GIF", "P", {"save_all": True, "append_images": [Image.new("P", (21, 13))]}, "RGB"),
        *[
            ("BMP", mode, {}, shown)
            for mode, shown in [("1", "RGB"), ("L", "L"), ("P", "RGB"), ("RGB", "RGB")]
        ],
        *[("TIFF", mode, {}, mode) for mode in ("L", "LA", "P", "RGB", "RGBA", "I", "F")],
        *[
            ("TIFF", "RGB", {"compression": name}, "RGB")
            for name in ("tiff_lzw", "tiff_adobe_deflate", "packbits")
        ],
        ("TIFF", "1", {}, "L"),
        ("TIFF", "1", {"compression": "group4"}, "L"),
        ("TIFF", "CMYK", {}, "RGB"),
    ],
)
def test_a_file_under_any_name_has_pillows_pixels_and_is_copied_whole(
    dtype, tmp_path, format, mode, options, shown
):
    image(mode).save(path := tmp_path / "photo.jpg", format, **options)
    [row] = converted(dtype, path)
    np.testing.assert_array_equal(np.float32(row["image"]), Image.open(path).convert(shown))
    assert pq.read_table(tmp_path / "photo.jpg.dataset")["image"][0]["bytes"].as_py() == path.read_bytes()
    whole = path.read_bytes()
    for length in (20, len(whole) // (5 if "save_all" in options else 2)):
        path.write_bytes(whole[:length])
        assert "photo.jpg" in dtype("convert", path, tmp_path / "cut", status=1).stderr


@pytest.mark.parametrize("kind", ["u1", "i1", ">u2", "i2", "u4", "i4", "f2", "f4", ">f8"])
@pytest.mark.parametrize(
    ("bands", "options"),
    [
        ((), {"tile": (16, 16), "compression": "zlib"}),
        ((3,), {"photometric": "rgb", "bigtiff": True}),
        ((3,), {"photometric": "rgb", "planarconfig": "separate"}),
        ((5,), {"photometric": "rgb", "planarconfig": "contig", "extrasamples": ["unspecified"] * 2}),
        ((7,), {"photometric": "minisblack", "planarconfig": "contig"}),
    ],
)
def test_tifffiles_samples_keep_their_values(dtype, tmp_path, kind, bands, options):
    pixels = RANDOM.integers(0, 120, (20, 35, *bands)).astype(kind)
    stored = pixels.transpose(2, 0, 1) if options.get("planarconfig") == "separate" else pixels
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_array_equal(rows_of(dtype, tmp_path / "a.tif")[0]["image"], pixels)


@pytest.mark.parametrize("kind", ["int16", "int32", "float32"])
def test_signed_and_float_pixels_are_written_as_a_tiff_that_hugging_face_reads(dtype, tmp_path, kind):
    (tmp_path / "rows.jsonl").write_text('{"image": [[-7, 0, 300]]}')
    schema = schema_file(tmp_path, dtype=kind, shape=[None, None], codec="image")
    dtype("convert", tmp_path / "rows.jsonl", tmp_path / "out", "--schema", schema)
    [row] = datasets.load_dataset("parquet", data_dir=str(tmp_path / "out"), split="train")
    assert np.array(row["image"]).tolist() == rows_of(dtype, tmp_path / "out")[0]["image"] == [[-7, 0, 300]]


@pytest.mark.parametrize("format", ["PNG", "GIF", "BMP", "TIFF"])
@pytest.mark.parametrize("colours", [2, 4, 16, 256])
def test_a_palette_gives_indices_at_rank_2_and_colours_at_rank_3(dtype, tmp_path, format, colours):
    image("P", colours).save(path := tmp_path / "mask", format)
    np.testing.assert_array_equal(read_as(dtype, path, dtype="uint8", shape=[None, None]), Image.open(path))
    np.testing.assert_array_equal(
        read_as(dtype, path, dtype="uint8", shape=[None, None, 3]), Image.open(path).convert("RGB")
    )


def turned(format, orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x112] = orientation
    image("L" if format == "JPEG" else "RGB").save(file, format, exif=exif, lossless=True)
    return file.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_only_hugging_faces_columns_and_upright_fields_are_turned(dtype, tmp_path, format):
    files = [turned(format, orientation) for orientation in range(1, 9)]
    features = datasets.Features({"image": datasets.Image()})
    theirs = datasets.Dataset.from_dict({"image": [{"bytes": file} for file in files]}, features)
    theirs.to_parquet(tmp_path / "hf.parquet")
    for ours, row in zip(converted(dtype, tmp_path / "hf.parquet"), theirs, strict=True):
        np.testing.assert_allclose(ours["image"], np.array(row["image"], int), atol=format == "JPEG")
    (path := tmp_path / "photo").write_bytes(files[5])
    assert np.shape(rows_of(dtype, path)[0]["image"])[:2] == (13, 21)
    upright = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(files[5]))), int)
    np.testing.assert_allclose(
        read_as(dtype, path, dtype="uint8", shape=upright.shape, upright=True), upright, atol=1
    )


def test_a_palette_is_not_taken_for_the_grey_that_hugging_face_makes_of_it(dtype, tmp_path):
    features = datasets.Features({"image": datasets.Image(mode="L")})
    datasets.Dataset.from_dict({"image": [image("P")]}, features).to_parquet(tmp_path / "hf.parquet")
    assert "palette" in dtype("cat", tmp_path / "hf.parquet", status=1).stderr


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_needs_its_scans_but_no_end_marker(dtype, tmp_path, progressive):
    image("RGB").save(path := tmp_path / "a.jpg", progressive=progressive)
    whole, pixels = path.read_bytes(), rows_of(dtype, path)
    for trailer in (b"", b"\0\0\x01\x0a\xff\xe3SEFH" * 9 + b"SEFT"):
        path.write_bytes(whole[:-2] + trailer)
        assert rows_of(dtype, path) == pixels
    for missing in range(4, 40, 3):
        path.write_bytes(whole[:-missing])
        assert "cut off" in dtype("cat", path, status=1).stderr


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos" / "images").mkdir(parents=True)
    for number in range(3):
        Image.new("L", (1, 1), number).save(tmp_path / "photos" / "images" / f"{number}.png")
    return tmp_path / "photos"


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_a_table_is_joined_as_hugging_face_joins_it(dtype, photos, format):
    table = pd.DataFrame(
        {"file_name": [f"images/{number}.png" for number in (2, 0, 1, 0)], "text": list("cabz")}
    )
    if format != "csv":
        table["objects"] = [{"bbox": [[0.5, 1.0, 2.0, 3.0]] * count} for count in (1, 2, 1, 3)]
    write = {
        "jsonl": lambda rows: rows.to_json(photos / "metadata.jsonl", orient="records", lines=True),
        "csv": lambda rows: rows.to_csv(photos / "metadata.csv", index=False),
        "parquet": lambda rows: rows.to_parquet(photos / "metadata.parquet", index=False),
    }[format]
    write(table)
    theirs = datasets.load_dataset("imagefolder", data_dir=str(photos), split="train")
    expected = [
        row | {"image": np.array(row["image"]).tolist(), "path": path}
        for row, path in zip(theirs, table.file_name, strict=True)
    ]
    assert converted(dtype, photos) == expected
    assert rows_of(dtype, photos, "-c", "text") == [{"text": text} for text in "cabz"]

    write(table[1:])
    assert "2.png: this image has no row" in dtype("cat", photos, status=1).stderr
    assert len(rows_of(dtype, photos, "--skip-other-files")) == 3
    write(table)
    for name in ("0.png", "1.png"):
        (photos / "images" / name).unlink()
    said = dtype("cat", photos, status=1).stderr
    assert f"metadata.{format}" in said and "`images/0.png`" in said and "`images/1.png`" in said


def test_a_table_may_name_more_images(dtype, photos):
    (photos / "metadata.csv").write_text(
        "file_name,mask_file_name\nimages/0.png,images\\2.png\n./images/1.png,\n"
    )
    assert [(row["image"], row["mask"]) for row in converted(dtype, photos)] == [
        ([[0]], [[2]]),
        ([[1]], None),
    ]


def test_captions_lie_beside_their_images(dtype, photos):
    for number, text in enumerate(["\ufeffa cat\r\n", "zwei\nZeilen", ""]):
        (photos / "images" / f"{number}.txt").write_bytes(text.encode())
    assert [row["text"] for row in converted(dtype, photos)] == ["a cat", "zwei\nZeilen", ""]
    assert list(types_of(dtype, photos)) == ["image", "path", "text"]
    (photos / "images" / "1.txt").rename(photos / "images" / "9.txt")
    said = dtype("cat", photos, status=1).stderr
    assert "1.txt: this caption is missing" in said and "9.txt" in said


def test_convert_lists_every_unreadable_file(dtype, photos):
    names = [f"{number}.jpg" for number in range(100, 160)]
    for name in names:
        (photos / "images" / name).write_text("<html>Not found</html>")
    said = dtype("convert", photos, photos.with_name("out"), status=1).stderr
    assert all(name in said for name in names) and not photos.with_name("out").exists()


@pytest.mark.parametrize("kind", ["u2", "f4"])
def test_measurements_whose_zero_is_white_keep_their_values(dtype, tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", pixels := PIXELS[..., 0].astype(kind), photometric="miniswhite")
    np.testing.assert_array_equal(rows_of(dtype, tmp_path / "a.tif")[0]["image"], pixels)


def test_a_table_finds_an_image_whose_accent_is_spelled_otherwise(dtype, tmp_path):
    image("L").save(tmp_path / "cafe\u0301.png")
    (tmp_path / "metadata.csv").write_text("file_name,x\ncaf\u00e9.png,7\n")
    assert rows_of(dtype, tmp_path, "-c", "x") == [{"x": 7}]
