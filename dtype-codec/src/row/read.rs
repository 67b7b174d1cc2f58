//! Reading the members of an archive as the fields of a schema.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashSet;

use dtype_core::raw::{Buffer, memory};
use dtype_core::rules::{NamedAxes, check_list, check_null, check_struct, check_tensor, unexpected};
use dtype_core::{Axis, DType, ErrorKind, Field, FieldType, Kind, Locate, Result, Schema, Type, Value, err};

use super::names::{Format, escape};
use super::tree::{Entry, File, Folder};
use crate::budget::Budget;
use crate::bytes::malformed;
use crate::image;
use crate::npy::{self, Header, Payload};
use crate::zip::Member;

/// A deflated array above this size has its header checked before the rest is inflated.
const SMALL_MEMBER: usize = 64 << 10;

pub(super) fn read_struct<'a>(
    schema: &Schema,
    folder: Folder<'_, 'a>,
    budget: &mut Budget<'_>,
) -> Result<Value<'a>> {
    let fields = schema.fields();
    let escaped_names =
        LazyCell::new(|| fields.iter().map(|field| escape(field.name())).collect::<HashSet<_>>());
    // NumPy escapes nothing, so also look for the unescaped name, unless that member belongs to another field.
    let unescaped = |name: &str| {
        let entry = folder.entry(name)?;
        let is_taken = match name.split_once('/') {
            Some((first, _)) => escaped_names.contains(first) && folder.file(first).is_none(),
            None => escaped_names.contains(name),
        };
        (!is_taken).then_some(entry)
    };
    budget.charge_values(fields.len() as u64)?;
    let named = &mut NamedAxes::default();
    let mut values = Vec::with_capacity(fields.len());
    for field in fields {
        let find = |name: &str| {
            let escaped = escape(name);
            folder.entry(&escaped).or_else(|| (escaped != name).then(|| unescaped(name))?)
        };
        let value = match field.names().find_map(find) {
            Some(entry) => read_entry(field.ty(), entry, named, budget),
            None => npy::when_absent(field, named),
        };
        values.push(value.in_field(field.name())?);
    }
    Ok(Value::Struct(values))
}

#[inline]
pub(super) fn read_entry<'a, 's>(
    ty: Type<'s>,
    entry: Entry<'_, 'a>,
    named: &mut NamedAxes<'s>,
    budget: &mut Budget<'_>,
) -> Result<Value<'a>> {
    match entry {
        Entry::File(file) => read_file(ty, file, named, budget),
        Entry::Folder(folder) => match (folder.list_mask(), ty.kind()) {
            (Some(mask), _) => read_list(ty, folder, mask, named, budget),
            (None, Kind::Struct(schema)) => read_struct(schema, folder.fields(), budget)
                .and_then(|value| check_struct(ty, &value).map(|()| value)),
            (None, _) => Err(unexpected(ErrorKind::DType, ty, "a struct")),
        },
    }
}

fn read_list<'a, 's>(
    ty: Type<'s>,
    folder: Folder<'_, 'a>,
    mask: &File<'a>,
    named: &mut NamedAxes<'s>,
    budget: &mut Budget<'_>,
) -> Result<Value<'a>> {
    let mask = read_mask(mask, budget)?;
    let item = check_list(ty, mask.len(), named)?;
    let mut items = Vec::new();
    memory::try_reserve(&mut items, mask.len())?;
    for_each_item(folder, &mask, |entry| {
        items.push(match entry {
            Some(entry) => read_entry(item, entry, named, budget)?,
            None => check_null(item).map(|()| Value::Null)?,
        });
        Ok(())
    })?;
    Ok(Value::List(items))
}

/// Which items of a list are not null.
pub(super) fn read_mask(file: &File<'_>, budget: &mut Budget<'_>) -> Result<Vec<bool>> {
    let field = Field::tensor("", DType::Bool, [Axis::Any].into_iter().collect());
    let mask = Vec::from_value(read_file(field.ty(), file, &mut NamedAxes::default(), budget)?)?;
    budget.charge_values(mask.len() as u64).map(|()| mask)
}

/// Visits the items of a list, which must be exactly those that its mask names.
pub(super) fn for_each_item<'t, 'a>(
    folder: Folder<'t, 'a>,
    mask: &[bool],
    mut visit: impl FnMut(Option<Entry<'t, 'a>>) -> Result<()>,
) -> Result<()> {
    let mut files_seen = 1;
    for (index, &is_present) in mask.iter().enumerate() {
        let entry = is_present.then(|| folder.entry(itoa::Buffer::new().format(index)));
        files_seen += match entry.flatten() {
            Some(Entry::File(_)) => 1,
            Some(Entry::Folder(item)) => item.files.len(),
            None => 0,
        };
        match entry {
            Some(None) => Err(err!(Missing, "expected an item of the list, found no member for it")),
            _ => visit(entry.flatten()),
        }
        .at_index(index)?;
    }
    match folder.files.len() - files_seen {
        0 => Ok(()),
        strays => {
            Err(malformed(format_args!("found {strays} members in the list that are none of its items")))
        }
    }
}

#[inline]
fn read_file<'a, 's>(
    ty: Type<'s>,
    file: &File<'a>,
    named: &mut NamedAxes<'s>,
    budget: &mut Budget<'_>,
) -> Result<Value<'a>> {
    let member = &file.member;
    match file.format {
        Format::Npy if member.len > SMALL_MEMBER && member.is_deflated()? => {
            read_large_array(ty, member, named, budget)
        }
        Format::Npy => match member.content(budget)? {
            Cow::Borrowed(bytes) => npy::read_file(ty, bytes, named, budget),
            Cow::Owned(bytes) => npy::read_file(ty, &bytes, named, budget).map(Value::into_owned),
        },
        Format::Image(_) => {
            let value = match member.content(budget)? {
                Cow::Borrowed(bytes) => image::checked::decode(ty, bytes, named, budget.limits)?,
                Cow::Owned(bytes) => image::checked::decode(ty, &bytes, named, budget.limits)?.into_owned(),
            };
            budget
                .charge_bytes(value.as_tensor().and_then(|pixels| pixels.bytes()).map_or(0, <[u8]>::len))?;
            Ok(value)
        }
        Format::Bytes => {
            check_tensor(ty, DType::Bytes, &[], named)?;
            member.content(budget).map(Value::Bytes)
        }
    }
}

/// Inflates straight into the memory of the result.
fn read_large_array<'a, 's>(
    ty: Type<'s>,
    member: &Member<'a>,
    named: &mut NamedAxes<'s>,
    budget: &mut Budget<'_>,
) -> Result<Value<'a>> {
    let header = array_header(member, budget)?;
    // A type mismatch is the more useful error, so report the limit only after the header's checks.
    let within_limits = budget.charge_bytes(member.len);
    npy::read(ty, &header, named, budget, |dtype| {
        within_limits?;
        let mut buffer = Buffer::try_zeroed(dtype, member.len.next_multiple_of(16))?;
        member.inflate_into(&mut buffer.bytes_mut()[..member.len])?;
        buffer.bytes_mut().copy_within(header.len..member.len, 0);
        buffer.resize(header.data_len);
        Ok(Payload::Owned(buffer))
    })
}

/// The header of an `.npy` member, without reading its data.
pub(crate) fn array_header(member: &Member<'_>, budget: &mut Budget<'_>) -> Result<Header> {
    let len = Header::len_of(&member.start(npy::PREFIX_LEN)?, member.len as u64, budget.limits)?;
    if len > 1 << 16 && member.is_deflated()? {
        budget.charge_bytes(len)?;
    }
    let header = Header::parse(&member.start(len)?, budget.limits)?;
    header.check_len(member.len as u64).map(|()| header)
}
