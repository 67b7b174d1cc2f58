//! Rust types as arrays. Containers of structs and labels stream their items, one value at a time.

use dtype_core::__private::{CArray, Item, NamedAxes, TypeInfo, check_value, dimension, element_count};
use dtype_core::ndarray::Ix1;
use dtype_core::{Axis, DType, Field, FieldType, Result, Value};

use super::descr::Descr;
use super::header::Header;
use super::read::{Payload, Plan, read};
use super::write::{Layout, write, write_plain_header};
use crate::budget::Budget;
use crate::bytes::append_zeros;

/// The field that holds `info`, with `rank` axes if the type leaves that open.
#[inline]
fn field_of(info: &TypeInfo, rank: usize) -> Field {
    let field = Field::from_static("", "", *info, None);
    match info.dtype() {
        Some(dtype) if info.any_rank => {
            let rank = rank.saturating_sub(info.lists.len());
            field.with_item(Field::tensor("", dtype, std::iter::repeat_n(Axis::Any, rank).collect()))
        }
        _ => field,
    }
}

/// The type of the items of a `Vec` or an ndarray of structs or labels, or of strings being read.
#[inline]
fn streamed_item(info: &TypeInfo, reading: bool) -> Option<Field> {
    let item = match (info.item, info.lists) {
        (Item::Elements(DType::Str), [Axis::Any])
            if reading && info.nullable == 0 && info.shape.is_empty() && !info.any_rank =>
        {
            TypeInfo::of(info.item)
        }
        (Item::Elements(_) | Item::Image, _) => return None,
        _ if info.nullable & 1 == 1 => return None,
        _ if info.any_rank || !info.shape.is_empty() => TypeInfo::of(info.item),
        // Other lengths are for the rule book, which sees whole lists.
        (_, [Axis::Any]) => TypeInfo::of(info.item),
        _ => return None,
    };
    Some(Field::from_static("", "", item, None))
}

/// A value of type `T`, checked, with its field.
#[inline]
pub(super) fn checked<'v, 'a, T: FieldType<'a>>(value: &'v T) -> Result<(Field, Value<'v>)> {
    fn rank(value: &Value<'_>) -> usize {
        match value {
            Value::List(items) => 1 + items.first().map_or(0, rank),
            _ => value.view().map_or(0, |tensor| tensor.shape.len()),
        }
    }
    let value = value.to_value();
    let field = field_of(T::INFO, if T::INFO.any_rank { rank(&value) } else { 0 });
    check_value(field.ty(), &value, &mut NamedAxes::default())?;
    Ok((field, value))
}

#[inline]
pub(super) fn encode<'a, T: FieldType<'a>>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    // The type is all that there is to check of such an array.
    if let Some(dtype) = const { T::INFO.dtype() }.filter(|dtype| dtype.is_numeric())
        && let Some(CArray { shape, bytes }) = value.c_array()
    {
        let data_len = write_plain_header(dtype, shape, out)?;
        match bytes {
            Some(bytes) => out.extend_from_slice(bytes),
            None => assert!(value.write_packed(append_zeros(out, data_len)?), "numbers are packed"),
        }
        return Ok(());
    }
    let Some((item, (shape, items))) =
        streamed_item(T::INFO, false).and_then(|item| Some((item, value.items()?)))
    else {
        let (field, value) = checked(value)?;
        return write(field.ty(), &value, out);
    };
    let ty = item.ty();
    let check = |item: &Value<'_>| match (T::INFO.nullable, item) {
        // The layout refuses it, and says why.
        (1.., Value::Null) => Ok(()),
        _ => check_value(ty, item, &mut NamedAxes::default()),
    };
    let mut layout = Layout::new(ty);
    let is_fixed = layout.is_fixed();
    if !is_fixed {
        for (index, item) in value.items().into_iter().flat_map(|(_, items)| items).enumerate() {
            check(&item)
                .and_then(|()| layout.measure(ty, &item, 0))
                .map_err(|error| error.at_index(index))?;
        }
    }
    layout.write_header(ty, &shape, out)?;
    if let Some(size) = T::INFO.struct_size {
        let start = out.len();
        if value.write_packed(append_zeros(out, element_count(&shape)? * size)?) {
            return Ok(());
        }
        out.truncate(start);
    }
    for (index, item) in items.enumerate() {
        if is_fixed { check(&item) } else { Ok(()) }
            .and_then(|()| layout.write(ty, &item, out))
            .map_err(|error| error.at_index(index))?;
    }
    Ok(())
}

#[inline]
pub(super) fn decode<'a, T: FieldType<'a>>(
    header: &Header,
    budget: &mut Budget<'_>,
    load: impl FnOnce(DType) -> Result<Payload<'a>>,
) -> Result<T> {
    let is_list = !T::INFO.lists.is_empty();
    let is_plain_empty = || matches!(header.descr, Descr::Plain(_)) && header.data_len == 0;
    let Some(item) = streamed_item(T::INFO, true).filter(|_| !(is_list && is_plain_empty())) else {
        let field = field_of(T::INFO, header.shape.len());
        return T::from_value(read(field.ty(), header, &mut NamedAxes::default(), budget, load)?);
    };
    let plan = Plan::new(item.ty(), &header.descr, &[], &mut NamedAxes::default())?;
    if is_list {
        dimension::<Ix1>(&header.shape)?;
    }
    let count = element_count(&header.shape)?;
    budget.values(plan.value_count().saturating_mul(count as u64))?;
    let payload = load(DType::U8)?.into_c_order(header);
    if T::INFO.struct_size.is_some()
        && let Some(packed) = plan.packed(payload.bytes(), header.descr.size())
        && let Some(container) = T::read_packed(&header.shape, &packed)
    {
        return Ok(container);
    }
    T::from_items(&header.shape, &mut plan.values(&payload, 0..header.data_len, count))
}
