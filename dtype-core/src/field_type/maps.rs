//! Maps, which are stored as lists of `{key, value}` in the order of their keys.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use super::generated::FieldReader;
use super::{ColumnType, FieldType};
use crate::typed::{Source, TypeInfo};
use crate::value::Elements;
use crate::{DType, Result, Schema, Value, err};

/// One item of the list.
struct Entry<K, V>(K, V);

impl<'a, K: FieldType<'a>, V: FieldType<'a>> FieldType<'a> for Entry<K, V> {
    const INFO: &'static TypeInfo = &TypeInfo::built_in(
        const {
            &Schema::from_static(
                "Entry",
                const { &[K::INFO.named("key", "", None), V::INFO.named("value", "", None)] },
            )
        },
        &[K::INFO, V::INFO],
    );

    fn to_value(&self) -> Value<'_> {
        entry((&self.0, &self.1))
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        let mut fields = FieldReader::of(Self::INFO, value)?;
        Ok(Self(fields.read()?, fields.read()?))
    }
}

fn entry<'v, 'a>((key, value): (&'v impl FieldType<'a>, &'v impl FieldType<'a>)) -> Value<'v> {
    Value::Struct(vec![key.to_value(), value.to_value()])
}

/// `insert` gives the value that a key had before.
fn collect<'a, K: FieldType<'a>, V: FieldType<'a>, M: Default>(
    value: Value<'a>,
    insert: fn(&mut M, K, V) -> Option<V>,
) -> Result<M> {
    let mut map = M::default();
    for (index, Entry(key, value)) in Vec::from_value(value)?.into_iter().enumerate() {
        if insert(&mut map, key, value).is_some() {
            return Err(err!(Value, "an earlier entry of the map has the same key")
                .in_field("key")
                .at_index(index));
        }
    }
    Ok(map)
}

impl<'a, K: FieldType<'a> + Ord, V: FieldType<'a>> FieldType<'a> for BTreeMap<K, V> {
    const INFO: &'static TypeInfo = <Vec<Entry<K, V>>>::INFO;

    fn to_value(&self) -> Value<'_> {
        Value::List(self.iter().map(entry).collect())
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        collect(value, Self::insert)
    }
}

impl<'a, K: FieldType<'a> + Eq + Hash, V: FieldType<'a>, S: BuildHasher + Default> FieldType<'a>
    for HashMap<K, V, S>
{
    const INFO: &'static TypeInfo = <Vec<Entry<K, V>>>::INFO;

    fn to_value(&self) -> Value<'_> {
        let mut entries = Vec::from_iter(self.iter().map(entry));
        entries.sort_unstable_by(compare);
        Value::List(entries)
    }

    fn from_value(value: Value<'a>) -> Result<Self> {
        collect(value, Self::insert)
    }
}

/// Orders values of one type as a derived `Ord` would. A hash map's keys need not have one.
fn compare(left: &Value<'_>, right: &Value<'_>) -> Ordering {
    match (left, right, left.view().zip(right.view())) {
        (Value::Label(left), Value::Label(right), _) => left.cmp(right),
        (Value::List(left), Value::List(right), _) | (Value::Struct(left), Value::Struct(right), _) => {
            let first =
                left.iter().zip(right).map(|(left, right)| compare(left, right)).find(|order| order.is_ne());
            first.unwrap_or(left.len().cmp(&right.len()))
        }
        (.., Some((left, right))) => match (left.elements, right.elements) {
            (Elements::Texts(left), Elements::Texts(right)) => left.cmp(right),
            (Elements::Blobs(left), Elements::Blobs(right)) => left.cmp(right),
            (Elements::Raw(own), Elements::Raw(other)) => {
                integers(left.dtype, own).cmp(integers(right.dtype, other))
            }
            _ => Ordering::Equal,
        },
        _ => {
            let place =
                |value: &Value<'_>| (!matches!(value, Value::Null), matches!(value, Value::Invalid(_)));
            place(left).cmp(&place(right))
        }
    }
}

fn integers(dtype: DType, bytes: &[u8]) -> impl Iterator<Item = i128> {
    let is_signed = !matches!(dtype, DType::U8 | DType::U16 | DType::U32 | DType::U64);
    bytes.chunks(dtype.size().unwrap_or(1)).map(move |element| {
        let sign = -i128::from(is_signed && element[element.len() - 1] >= 0x80);
        element.iter().rfold(sign, |number, byte| number << 8 | i128::from(*byte))
    })
}

macro_rules! column_of_maps {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> ColumnType for $type {
            type Elem = (K, V);
            type Dim = ndarray::Ix1;
            type Item = (K, V);
        }
    )*};
}

column_of_maps!([K, V] BTreeMap<K, V>, [K, V, S] HashMap<K, V, S>);
