"""A second reader of the seals, written from `docs/format.md` alone."""

import io
import json
import re
from collections import Counter
from zlib import crc32

import numpy as np
import pyarrow.parquet as pq
import pytest

from environments import ROOT
from plain_rows import field

STORED = ROOT / "dtype-dataset/tests/v1"
PLAIN, DELTA_BINARY_PACKED, RLE_DICTIONARY, RLE = 0, 5, 8, 3
UNCOMPRESSED, SNAPPY, ZSTD = 0, 1, 6


class Stream(io.BytesIO):
    def word(self):
        return int.from_bytes(self.read(4), "little")

    def varint(self):
        [byte] = self.read(1)
        return byte if byte < 128 else byte & 127 | self.varint() << 7

    def thrift(self, kind=12):
        """A value in the compact protocol; a struct is a dict by field id."""
        if kind in (1, 2):
            return kind == 1
        if kind == 3:
            return self.read(1)[0]
        if kind in (4, 5, 6):
            number = self.varint()
            return number >> 1 ^ -(number & 1)
        if kind == 8:
            return self.read(self.varint())
        if kind == 9:
            [head] = self.read(1)
            return [self.thrift(head & 15) for _ in range(self.varint() if head >= 0xF0 else head >> 4)]
        assert kind == 12
        fields, id = {}, 0
        while head := self.read(1)[0]:
            id = id + (head >> 4) if head >> 4 else self.thrift(4)
            fields[id] = self.thrift(head & 15)
        return fields


def verify(path):
    """Accounts for every byte. Gives the notes, the hidden sizes by column, and each codec and encoding."""
    assert re.fullmatch(r"part-\d{6}-[0-9a-f]{8}\.parquet", path.name)
    data = path.read_bytes()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    assert data[:4] == data[-4:] == b"PAR1"
    assert data[start - 12 : start] == crc32(data[start:]).to_bytes(4, "little") + b"DTYPESUM"
    footer = Stream(data[start:]).thrift()
    assert footer[6].startswith(b"dtype version ")
    chunks = [chunk for group in footer[4] for chunk in group[1]]
    pages, indexes, hidden, used = Stream(data), Stream(data), {}, Counter()
    pages.seek(4)
    indexes.seek(chunks[0][4] if chunks else 4)
    pages_end = indexes.tell()
    for chunk in chunks:
        about = chunk[3]
        assert (indexes.tell(), pages.tell()) == (chunk[4], about.get(11, about[9]))
        assert about.get(12, {3: 0}).keys() - {7, 8} in ({3}, {3, 5, 6}), (
            "the count of nulls, and both extremes"
        )
        locations = indexes.thrift()[1]
        assert indexes.tell() == chunk[4] + chunk[5]
        for location in [None] * (11 in about) + locations:
            begin, header = pages.tell(), pages.thrift()
            assert indexes.word() == crc32(data[begin : pages.tell()])
            assert crc32(pages.read(header[3])) == header[4] % 2**32
            sizes = [indexes.varint() for _ in range(indexes.varint())]
            hidden.setdefault(about[3][0].decode(), []).extend(sizes)
            assert header[1] == (0 if location else 2)
            if location:
                assert (location[1], location[2]) == (begin, pages.tell() - begin)
                assert header[5][3] == header[5][4] == RLE
                used[about[4], header[5][2]] += 1
        assert crc32(data[chunk[4] : indexes.tell()]) == indexes.word()
    assert (pages.tell(), indexes.tell()) == (pages_end, start - 12)
    return {note[1].decode(): note[2].decode() for note in footer[5]}, hidden, set(used)


def test_the_stored_dataset_follows_the_page():
    paths = sorted((STORED / "dataset").iterdir())
    notes, hidden, used = zip(*map(verify, paths), strict=True)
    assert notes[0] == notes[1]
    assert notes[0].keys() == {"dtype.version", "dtype.schema", "ARROW:schema", "huggingface"}
    assert notes[0]["dtype.version"] == "1"
    assert {encoding for _, encoding in used[0]} == {PLAIN, DELTA_BINARY_PACKED, RLE_DICTIONARY}
    assert [{codec for codec, _ in file} for file in used] == [{UNCOMPRESSED, SNAPPY}, {ZSTD}]
    shapes = [[id % 3, id % 4, id % 5] for id in range(1, 72, 2)]
    behind = [size for shape in shapes if 0 in shape for size in shape[shape.index(0) + 1 :]]
    assert hidden[0]["hollow"] + hidden[1]["hollow"] == behind

    columns = {column.path.split(".")[0]: column for column in pq.ParquetFile(paths[0]).schema}
    assert list(columns) == [field["name"] for field in json.loads(notes[0]["dtype.schema"])["fields"]]
    for physical, names in {
        "BOOLEAN": "bool",
        "INT32": "int8 uint16 int32 uint32 cents mask",
        "INT64": "int64 uint64 day micros nanos seconds took price weather",
        "FLOAT": "float16 bfloat16 float8_e4m3fn float8_e5m2 float32 complex64",
        "DOUBLE": "float64 complex128",
        "FIXED_LEN_BYTE_ARRAY": "huge",
        "BYTE_ARRAY": "str bytes npy npz png",
    }.items():
        assert {columns[name].physical_type for name in names.split()} == {physical}
    annotated = {name for name, column in columns.items() if column.logical_type.type == "INT"}
    assert annotated == {"int8", "int16", "uint8", "uint16", "uint32", "uint64", "mask", "hollow"}
    assert "isAdjustedToUTC=false, timeUnit=microseconds" in str(columns["micros"].logical_type)
    row = pq.read_table(paths[0], columns=["npy", "npz", "png"]).to_pylist()[1]
    with np.load(STORED / "row.npz") as lone:
        assert np.load(io.BytesIO(row["npy"])).tobytes() == lone["npy"].tobytes()
        assert np.load(io.BytesIO(row["npz"]))["arr"].tobytes() == lone["npz"].tobytes()
    assert row["png"]["bytes"].startswith(b"\x89PNG") and row["png"]["path"] is None


@pytest.mark.parametrize("count", [0, 3000])
def test_a_new_file_follows_the_page(dtype, tmp_path, count):
    fields = [field("id", "int64"), field("a", "float32", ["_", "_"]), field("b", "float64", ["_", 5])]
    rows = [{"id": id, "a": [[id] * 40], "b": [[0] * 5] * (id % 2)} for id in range(count)]
    (tmp_path / "schema.json").write_text(json.dumps({"fields": fields}))
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    dtype("convert", tmp_path / "rows.jsonl", tmp_path / "set", "--schema", tmp_path / "schema.json")
    [path] = (tmp_path / "set").iterdir()
    record = json.loads(pq.read_metadata(path).metadata[b"dtype.commit"])
    assert re.fullmatch("[0-9a-f]{32}", record.pop("dataset"))
    assert record == {"name": path.name, "files": 0, "after": []}
    assert verify(path)[1] == ({"id": [], "a": [], "b": [5] * (count // 2)} if count else {})
