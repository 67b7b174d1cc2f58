//! Which fields go into packs, and the copying of their tokens.

use std::ops::Range;
use std::sync::Arc;

use dtype_core::{Axis, DType, Error, Field, Kind, Result, Scalar, Schema, err};

use super::buffer::Piece;
use super::feed::Feed;
use super::source::Source;
use crate::order::{Items, Packing};
use crate::table::{Faults, Pool, Table, faults_within};

pub(crate) struct Packer {
    pub(super) packing: Packing,
    /// The packed fields, then the segments and the positions.
    pub(super) schema: Arc<Schema>,
    /// For each packed field, the bytes of one token of padding.
    padding: Vec<Vec<u8>>,
}

/// A row that a pack takes tokens from.
pub(super) struct Part<'a> {
    pub(super) packer: &'a Packer,
    pub(super) feed: &'a Feed,
    pub(super) unit: u64,
    pub(super) piece: &'a Piece,
    pub(super) row: usize,
}

impl Packer {
    /// The names of the fields that go into packs: `first`, `others`, and those whose first axis has the name of its.
    pub(crate) fn fields<'s>(schema: &'s Schema, first: &str, others: &[String]) -> Result<Vec<&'s str>> {
        let named = others.iter().map(|name| schema.require(name)).collect::<Result<Vec<_>>>()?;
        let first = &schema.fields()[schema.require(first)?];
        let axis = first.all_axes().first().copied().filter(|axis| matches!(axis, Axis::Named(_)));
        let goes_along = |(index, field): &(usize, &Field)| {
            field.name() != first.name()
                && (named.contains(index) || axis.is_some() && field.all_axes().first() == axis.as_ref())
        };
        let others = schema.fields().iter().enumerate().filter(goes_along).map(|(_, field)| field);
        Ok([first].into_iter().chain(others).map(Field::name).collect())
    }

    /// `source` with only these fields, and with its lists of numbers or labels read as tensors.
    pub(crate) fn rows_of(source: &Source, names: &[&str]) -> Result<Source> {
        if source.windows.is_some() || !source.offsets.is_empty() {
            return Err(err!(Usage, "windows and offsets cannot be packed"));
        }
        let source = source.select(names)?;
        let is_list = |field: &&Field| {
            !field.lists().is_empty()
                && !field.stays_encoded()
                && !matches!(field.item().kind(), Kind::Struct(_))
        };
        let schema = source.scan.schema.clone();
        schema.fields().iter().filter(is_list).try_fold(source, |source, list| {
            let tensor = Field::tensor(
                list.name(),
                list.dtype().unwrap_or(DType::I64),
                list.all_axes().into_iter().collect(),
            );
            source.with_field(
                if list.is_nullable() { tensor.nullable() } else { tensor }.with_zone(list.zone()),
            )
        })
    }

    /// For rows of `schema`. A field without one of `fills` is padded with zeros.
    pub(crate) fn new(rows: &Schema, packing: Packing, fills: &[(String, Scalar)]) -> Result<Self> {
        let (len, mut fields, mut padding) = (Axis::Fixed(packing.len as usize), Vec::new(), Vec::new());
        fills.iter().try_for_each(|(name, _)| rows.require(name).map(drop))?;
        for field in rows.fields() {
            let inner = field.shape().get(1..).filter(|_| field.lists().is_empty() && !field.stays_encoded());
            let count = inner
                .and_then(|axes| axes.iter().try_fold(1usize, |count, axis| count.checked_mul(axis.size()?)));
            let (Some(inner), Some(count), Some((dtype, size))) =
                (inner, count, field.dtype().and_then(|dtype| Some((dtype, dtype.size()?))))
            else {
                let error = err!(
                    DType,
                    "expected numbers with one axis of tokens before any fixed axes, found {}",
                    field.ty()
                );
                return Err(error.in_field(field.name()));
            };
            padding.push(match fills.iter().find(|(name, _)| name == field.name()) {
                Some((_, fill)) if fill.dtype() != dtype => {
                    return Err(err!(DType, "cannot pad {} with a {}", field.ty(), fill.dtype())
                        .in_field(field.name()));
                }
                Some((_, fill)) => fill.bytes().repeat(count),
                None => vec![0; size * count],
            });
            fields.push(
                Field::tensor(field.name(), dtype, [&[len], inner].concat().into_iter().collect())
                    .with_zone(field.zone()),
            );
        }
        let marks = ["segments", "positions"].map(|suffix| {
            Field::tensor(format!("{}_{suffix}", fields[0].name()), DType::I32, [len].into_iter().collect())
        });
        Ok(Self {
            packing,
            schema: Arc::new(Schema::new(rows.name(), fields.into_iter().chain(marks))?),
            padding,
        })
    }

    /// Fails at the first row that is longer than a pack.
    pub(super) fn check_fit(&self, feed: &Feed) -> Result<()> {
        let Some(unit) = feed.lengths.iter().position(|own| *own > self.packing.len) else { return Ok(()) };
        let (most, found) = (self.packing.len, feed.lengths[unit]);
        let error = err!(
            Shape,
            "expected at most {most} tokens to keep the row whole, found {found}; `too_long` says what else to do"
        );
        Err(feed
            .catalog
            .locate(error.in_field(self.schema.fields()[0].name()), feed.anchors.select(unit as u64)))
    }

    /// Makes the `items` of `packs`. A bad row's tokens become padding, and its fault is that of its pack.
    pub(super) fn assemble<'a>(
        &self,
        packs: &Items,
        items: Range<usize>,
        find: impl Fn(u64) -> Result<Part<'a>>,
        pool: &Arc<Pool>,
    ) -> Result<(Table, Faults)> {
        let (len, mut table, mut faults) =
            (self.packing.len as usize, Table::new(&self.schema), Faults::new());
        for column in &mut table.columns {
            column.len = items.len();
            let tensors = column.tensors_mut();
            let bytes = tensors.cell_bytes().unwrap_or(0).saturating_mul(items.len());
            tensors.values.bytes = pool.take(tensors.values.dtype, bytes);
            tensors.values.bytes.try_reserve(bytes)?;
        }
        (table.len, table.pool) = (items.len(), Arc::downgrade(pool));
        let mut buffers =
            Vec::from_iter(table.columns.iter_mut().map(|column| &mut column.tensors_mut().values.bytes));
        let [fields @ .., segments, positions] = &mut buffers[..] else {
            unreachable!("packs have their marks")
        };
        let [segments, positions] =
            [segments, positions].map(|marks| marks.words_mut::<u32>().expect("they are int32"));
        for (row, item) in items.enumerate() {
            let (mut segment, mut packer) = (0, self);
            for index in packs.parts(item..item + 1) {
                let (part, tokens) = (find(packs.units[index])?, &packs.tokens[index]);
                packer = part.packer;
                if let Err(error) = part.check() {
                    faults.push((row, error));
                    continue;
                }
                for ((buffer, column), token) in
                    fields.iter_mut().zip(&part.piece.table.columns).zip(&self.padding)
                {
                    let tensors = column.tensors();
                    let cell = tensors.values.raw(tensors.elements(part.row..part.row + 1));
                    buffer.extend(
                        &cell[tokens.start as usize * token.len()..tokens.end as usize * token.len()],
                    );
                }
                segment += 1;
                segments.resize(segments.len() + tokens.len(), segment);
                positions.extend(0..tokens.len() as u32);
            }
            let left = (row + 1) * len - segments.len();
            fields
                .iter_mut()
                .zip(&packer.padding)
                .for_each(|(buffer, token)| buffer.extend(&token.repeat(left)));
            [&mut *segments, &mut *positions].into_iter().for_each(|marks| marks.resize((row + 1) * len, 0));
        }
        Ok((table, faults))
    }
}

impl Part<'_> {
    /// Fails if the row is bad, or a field has another length than the plan counted on.
    fn check(&self) -> Result<(), Error> {
        let Self { packer, feed, unit, piece, row } = *self;
        if let Some((_, error)) = faults_within(&piece.faults, row..row + 1).first() {
            return Err(error.clone());
        }
        let planned = feed.lengths[unit as usize] as usize;
        for (column, field) in piece.table.columns.iter().zip(packer.schema.fields()) {
            let found = if column.is_valid(row) { column.tensors().shape(row)[0] } else { 0 };
            if found != planned {
                let error =
                    err!(Shape, "expected {planned} tokens, which is the row's length, found {found}");
                return Err(feed.catalog.locate(error.in_field(field.name()), feed.anchors.select(unit)));
            }
        }
        Ok(())
    }
}
