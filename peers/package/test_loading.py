"""Mixes, packs, offsets, weights, bad rows and prepared images, on other tools' files and beside Pillow."""

import io
import pickle

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import dtype as dt


def texts(path, first, count):
    ids = range(first, first + count)
    tokens = [[id * 100 + index for index in range(id % 17)] for id in ids]
    labels = [[-token for token in own] for own in tokens]
    meta = [{"robot": f"r{id % 10 // 8}", "episode": id // 20} for id in ids]
    pq.write_table(
        pa.table({"id": ids, "tokens": tokens, "labels": labels, "meta": meta}), path, row_group_size=70
    )
    return dt.open(path)


def column(batches, name):
    return np.concatenate([batch[name] for batch in batches])


def test_a_packed_mix_resumes_on_other_ranks_with_every_token_once(tmp_path):
    web, code = texts(tmp_path / "web.parquet", 1, 300), texts(tmp_path / "code.parquet", 1000, 100)
    mixed = (
        dt.mix([(web, 3), (code, 1)])
        .pack("tokens", 32, along="labels", pad={"labels": -1})
        .shuffle(7, 20_000)
    )
    mixed, seen = pickle.loads(pickle.dumps(mixed)), []
    for rank in range(3):
        loader = mixed.shard(rank, 3).batches(4)
        seen += [batch for _, batch in zip(range(5), loader, strict=False)]
    rests = [list(mixed.shard(rank, 2).batches(7).load_state_dict(loader.state_dict())) for rank in range(2)]
    assert len(rests[0]) == len(rests[1])
    tokens, labels, segments = (
        column(seen + rests[0] + rests[1], name) for name in ("tokens", "labels", "tokens_segments")
    )
    assert sorted(tokens[segments > 0]) == [
        token for data in (web, code) for row in data for token in row["tokens"]
    ]
    assert (labels == np.where(segments > 0, -tokens, -1)).all() and tokens.shape[1] == 32


def test_a_row_that_is_too_long_to_stay_whole_needs_a_decision(tmp_path):
    data = texts(tmp_path / "a.parquet", 0, 17)
    with pytest.raises(dt.Error, match="too_long") as raised:
        data.pack("tokens", 10, whole=True).batches(1)
    assert raised.value.row == 11
    for too_long, kept in [("split", 136), ("truncate", 115), ("skip", 55)]:
        packs = data.pack("tokens", 10, whole=True, too_long=too_long).batches(3)
        assert np.count_nonzero(column(packs, "tokens_segments")) == kept
    with pytest.raises(dt.Error, match="whole=True"):
        data.pack("tokens", 10, too_long="skip")


def test_offsets_are_clamped_and_marked_as_lerobot_has_them(tmp_path):
    data, ids, offsets = texts(tmp_path / "a.parquet", 0, 50), np.arange(50)[:, None], np.array([-2, 0, 3])
    batch = next(
        iter(data.select("id", "tokens").offsets({"id": offsets}).within("meta.episode").batches(50))
    )
    clamped = (ids + offsets).clip(ids // 20 * 20, np.minimum(ids // 20 * 20 + 19, 49))
    assert (batch["id"] == clamped).all() and (batch["id_is_pad"] == (clamped != ids + offsets)).all()
    assert batch["tokens"][3].tolist() == [300, 301, 302]


def test_weights_balance_and_lengths(tmp_path):
    data = texts(tmp_path / "a.parquet", 0, 340)
    balanced = column(data.balance("meta.robot", draws=200).shuffle(1).batches(16), "id")
    assert (len(balanced), np.count_nonzero(balanced % 10 >= 8)) == (200, 100)
    weighted = pickle.loads(pickle.dumps(data.weights(data["id"] % 2 * 0.3)))
    assert column(weighted.batches(16), "id").tolist() == np.arange(1, 340, 2).repeat(2).tolist()
    assert len(data.filter("meta.robot", lambda robots: robots == "r1")) == 68
    for batch in data.shuffle(1).group_by_length("tokens").batches(20, pad={"tokens": -1}):
        assert (batch["tokens"][0] >= 0).all()


def photo(height, width):
    noise = np.random.default_rng(height).integers(0, 256, (height // 4, width // 4, 3), np.uint8)
    return Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC)


def hugging_face_photos(path, files):
    rows = {"id": range(len(files)), "photo": [{"bytes": file, "path": None} for file in files]}
    features = datasets.Features({"id": datasets.Value("int64"), "photo": datasets.Image()})
    datasets.Dataset.from_dict(rows, features).to_parquet(path)
    return dt.open(path)


def saved(image, format):
    image.save(file := io.BytesIO(), format)
    return file.getvalue()


def test_resized_and_cropped_images_are_within_two_levels_of_pillows(tmp_path):
    images = [photo(375, 500), photo(301, 97), photo(40, 52), photo(64, 64).convert("L")]
    data = hugging_face_photos(tmp_path / "a.parquet", [saved(image, "PNG") for image in images])
    ours = data.prepare_images("photo", resize=64, center_crop=(56, 48), flip=1, channels_first=True)[:][
        "photo"
    ]
    exact = data.prepare_images("photo", resize=(30, 70))[:]["photo"]
    for index, image in enumerate(image.convert("RGB") for image in images):
        width, height = (side * 64 // min(image.size) for side in image.size)
        left, top = round((width - 48) / 2), round((height - 56) / 2)
        theirs = image.resize((width, height), Image.Resampling.BILINEAR).crop(
            (left, top, left + 48, top + 56)
        )
        assert np.abs(ours[index].transpose(1, 2, 0)[:, ::-1].astype(int) - theirs).max() <= 2
        assert np.abs(exact[index].astype(int) - image.resize((70, 30), Image.Resampling.BILINEAR)).max() <= 2


def test_random_crops_have_the_areas_and_proportions_asked_for(tmp_path):
    ramps = np.stack(np.broadcast_arrays(np.arange(200)[:, None], np.arange(200), 0), -1).astype(np.uint8)
    data = hugging_face_photos(tmp_path / "a.parquet", [saved(Image.fromarray(ramps), "PNG")] * 400)
    crops = data.prepare_images("photo", random_resized_crop=200, scale=(0.2, 0.6), flip=0.25, nearest=True)
    crops = column(crops.shuffle(1).batches(64), "photo").astype(int)
    heights, widths = crops[:, -1, 0, 0] - crops[:, 0, 0, 0] + 1, crops[:, 0, -1, 1] - crops[:, 0, 0, 1]
    areas, ratios = heights * (abs(widths) + 1) / 200**2, (abs(widths) + 1) / heights
    assert np.allclose(np.quantile(areas, [0, 0.5, 1]), [0.2, 0.4, 0.6], atol=0.03)
    assert np.allclose(np.quantile(ratios, [0, 0.5, 1]), [3 / 4, 1, 4 / 3], atol=0.04)
    assert 70 < np.count_nonzero(widths < 0) < 130


@pytest.mark.parametrize("steps", [{}, {"resize": (8, 8)}])
def test_a_damaged_jpeg_is_left_out_on_request_and_listed(tmp_path, steps):
    whole = saved(photo(64, 64), "JPEG")
    data = hugging_face_photos(tmp_path / "a.parquet", [whole, whole[:700], whole, b"no image", whole])
    data = data.prepare_images("photo", **steps) if steps else data
    with pytest.raises(dt.Error, match="row 1"):
        list(data.batches(2))
    loader = data.skip_bad_rows(limit=2).batches(1).par_map(lambda batch, _: batch)
    assert [(batch["id"].tolist(), len(batch["photo"])) for batch in loader] == [
        ([0], 1),
        ([], 0),
        ([2], 1),
        ([], 0),
        ([4], 1),
    ]
    assert [(error.row, error.path) for error in loader.bad_rows] == [(1, "photo"), (3, "photo")]
    with pytest.raises(dt.Error, match="limit of 1"):
        list(data.skip_bad_rows(limit=1).batches(2))


def test_pages_that_are_too_large_to_mix_are_reported_once(tmp_path, capfd):
    pq.write_table(pa.table({"id": np.arange(100_000)}), tmp_path / "a.parquet", use_dictionary=False)
    data = dt.open(tmp_path).shuffle(1, 100_000)
    for epoch in range(2):
        assert sorted(column(data.epoch(epoch).batches(1000), "id")) == list(range(100_000))
    assert capfd.readouterr().err.count("`dtype convert`") == 1
