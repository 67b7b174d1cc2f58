//! Parquet files built byte by byte, which can claim what no writer would.

use parquet::file::metadata::{
    FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
};

#[derive(Clone)]
pub(crate) enum Thrift {
    I32(u64),
    I64(u64),
    Binary(Vec<u8>),
    List(Vec<Thrift>),
    Struct(Vec<(u8, Thrift)>),
}
use Thrift::{Binary, I32, I64, List, Struct};

pub(crate) fn varint(number: u64) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], varint(number >> 7)].concat() }
}

impl Thrift {
    fn kind(&self) -> u8 {
        match self {
            I32(_) => 5,
            I64(_) => 6,
            Binary(_) => 8,
            List(_) => 9,
            Struct(_) => 12,
        }
    }

    fn bytes(&self) -> Vec<u8> {
        match self {
            I32(number) | I64(number) => varint(number << 1),
            Binary(bytes) => [&varint(bytes.len() as u64), &bytes[..]].concat(),
            List(items) => {
                let head = [vec![0xf0 | items.first().map_or(12, Self::kind)], varint(items.len() as u64)];
                head.into_iter().chain(items.iter().map(Self::bytes)).collect::<Vec<_>>().concat()
            }
            Struct(fields) => {
                let fields =
                    fields.iter().flat_map(|(id, value)| [vec![value.kind(), id << 1], value.bytes()]);
                fields.chain([vec![0]]).collect::<Vec<_>>().concat()
            }
        }
    }
}

// The numbers of Parquet's repetitions, types, codecs and encodings.
pub(crate) const REQUIRED: u64 = 0;
pub(crate) const OPTIONAL: u64 = 1;
pub(crate) const REPEATED: u64 = 2;
pub(crate) const BOOLEAN: u64 = 0;
pub(crate) const INT32: u64 = 1;
pub(crate) const BYTE_ARRAY: u64 = 6;
pub(crate) const GZIP: u64 = 2;
pub(crate) const BROTLI: u64 = 4;
pub(crate) const PLAIN: u64 = 0;
pub(crate) const DELTA_BINARY_PACKED: u64 = 5;
pub(crate) const RLE_DICTIONARY: u64 = 8;

pub(crate) fn group(name: &str, repetition: u64, children: u64) -> Thrift {
    Struct(vec![(3, I32(repetition)), (4, Binary(name.into())), (5, I32(children))])
}

pub(crate) fn leaf(name: &str, repetition: u64, physical: u64) -> Thrift {
    Struct(vec![(1, I32(physical)), (3, I32(repetition)), (4, Binary(name.into()))])
}

/// A page of `count` values that claims `plain_bytes`; a dictionary page if it has no `encoding`.
pub(crate) fn page(count: u64, encoding: Option<u64>, plain_bytes: Option<u64>, body: &[u8]) -> Vec<u8> {
    let details = [count, encoding.unwrap_or(PLAIN), 3, 3];
    let (kind, id, fields) = if encoding.is_some() { (0, 5, 4) } else { (2, 7, 2) };
    let header = Struct(vec![
        (1, I32(kind)),
        (2, I32(plain_bytes.unwrap_or(body.len() as u64))),
        (3, I32(body.len() as u64)),
        (id, Struct((1..=fields).zip(details.map(I32)).collect())),
    ]);
    [&header.bytes(), body].concat()
}

/// The levels of a V1 page, as runs of a count and a level.
pub(crate) fn levels(runs: &[(u64, u8)]) -> Vec<u8> {
    let runs: Vec<_> =
        runs.iter().flat_map(|&(count, level)| [varint(count << 1), vec![level]].concat()).collect();
    [&(runs.len() as u32).to_le_bytes()[..], &runs].concat()
}

/// A file with one column, in one row group unless it has no rows.
#[derive(Clone)]
pub(crate) struct File {
    /// Depth first, from the root.
    pub(crate) schema: Vec<Thrift>,
    pub(crate) rows: u64,
    pub(crate) values: u64,
    pub(crate) codec: u64,
    pub(crate) pages: Vec<u8>,
    pub(crate) notes: Vec<(&'static str, String)>,
}

impl File {
    /// Three rows of the column whose elements are `column`.
    pub(crate) fn new(column: impl IntoIterator<Item = Thrift>, pages: Vec<u8>) -> Self {
        let schema = [group("schema", REQUIRED, 1)].into_iter().chain(column).collect();
        Self { schema, rows: 3, values: 3, codec: 0, pages, notes: Vec::new() }
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let size = || I64(self.pages.len() as u64);
        let chunk = Struct(vec![
            (1, I32(INT32)),
            (2, List(vec![I32(PLAIN)])),
            (3, List(vec![Binary("a".into())])),
            (4, I32(self.codec)),
            (5, I64(self.values)),
            (6, size()),
            (7, size()),
            (9, I64(4)),
        ]);
        let columns = List(vec![Struct(vec![(2, I64(4)), (3, chunk)])]);
        let group = Struct(vec![(1, columns), (2, size()), (3, I64(self.rows))]);
        let note = |(key, value): &(&str, String)| {
            Struct(vec![(1, Binary((*key).into())), (2, Binary(value.clone().into()))])
        };
        let footer = Struct(vec![
            (1, I32(1)),
            (2, List(self.schema.clone())),
            (3, I64(self.rows)),
            (4, List((self.rows > 0).then_some(group).into_iter().collect())),
            (5, List(self.notes.iter().map(note).collect())),
        ])
        .bytes();
        [b"PAR1", &self.pages[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
    }
}

/// A file of ours with another schema and row count in its footer, and a seal that matches.
pub(crate) fn resealed(file: &[u8], schema_json: &str, rows: i64) -> Vec<u8> {
    let end = file.len() - 8;
    let start = end - u32::from_le_bytes(file[end..end + 4].try_into().unwrap()) as usize;
    let old = ParquetMetaDataReader::decode_metadata(&file[start..end]).unwrap();
    let notes = [("dtype.version", "1"), ("dtype.schema", schema_json)];
    let notes = notes.map(|(key, value)| KeyValue::new(key.into(), value.to_owned())).to_vec();
    let group = old.row_group(0);
    let columns = group.columns().iter().map(|column| {
        column.clone().into_builder().set_num_values(column.num_values().max(rows)).build().unwrap()
    });
    let group = group.clone().into_builder().set_num_rows(rows).set_column_metadata(columns.collect());
    let about = FileMetaData::new(1, rows, None, Some(notes), old.file_metadata().schema_descr_ptr(), None);
    let mut footer = Vec::new();
    ParquetMetaDataWriter::new(&mut footer, &ParquetMetaData::new(about, vec![group.build().unwrap()]))
        .finish()
        .unwrap();
    [&file[..start - 12], &crc32fast::hash(&footer).to_le_bytes(), b"DTYPESUM", &footer].concat()
}
