//! Columns of fixed size whose rows arrive in any order, and are copied straight to their places.
//!
//! A *tray* holds the places of one job's batches. It then becomes that job's table, with no further copy.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use dtype_core::raw::memory;
use dtype_core::{Field, Result, Schema};

use super::column::{Body, ColumnData};
use super::pool::Pool;
use super::rows::Table;
use crate::exec::lock;

pub(crate) struct Trays {
    /// The fields that go to the trays, with no rows.
    empty: Table,
    /// For each field of the whole schema, whether it is among those.
    is_held: Vec<bool>,
    /// The first place of each tray, and the end of the last.
    starts: Vec<usize>,
    /// For each run of `1 << shift` places, the tray of the first.
    first_trays: Vec<usize>,
    shift: u32,
    /// The places of the longest tray.
    longest: usize,
    /// Made when the first row arrives.
    trays: Vec<Mutex<Option<Table>>>,
    pool: Arc<Pool>,
}

/// A row of a table, and its slot in a tray.
#[derive(Clone, Copy, Default)]
struct Move {
    row: u32,
    slot: u32,
}

impl Trays {
    /// The bytes of each of a field's values, if trays can hold it.
    pub(crate) fn cell_bytes(field: &Field) -> Option<usize> {
        let Body::Tensors(tensors) = ColumnData::new(field.ty()).body else { return None };
        tensors.cell_bytes().filter(|bytes| *bytes > 0)
    }

    /// `starts` rise from 0, by less than 2³² each.
    pub(crate) fn new(schema: &Schema, starts: Vec<usize>, pool: Arc<Pool>) -> Self {
        let is_held = Vec::from_iter(schema.fields().iter().map(|field| Self::cell_bytes(field).is_some()));
        let held = schema.fields().iter().zip(&is_held).filter(|(_, is_held)| **is_held);
        let empty = Table::from_columns(0, held.map(|(field, _)| ColumnData::new(field.ty())).collect());
        let (count, len) = (starts.len() - 1, starts[starts.len() - 1]);
        let shift = (len / count / 16).max(1).ilog2();
        let first_trays = (0..=len >> shift)
            .map(|run| starts.partition_point(|start| *start <= run << shift) - 1)
            .collect();
        Self {
            longest: starts.array_windows().map(|[start, end]| end - start).max().unwrap_or(0),
            empty,
            is_held,
            starts,
            first_trays,
            shift,
            trays: (0..count).map(|_| Mutex::default()).collect(),
            pool,
        }
    }

    /// Copies each row of `table` to its place. One whose place is past the last is left out. Gives the other columns.
    pub(crate) fn fill(&self, mut table: Table, places: &[u64]) -> Result<Table> {
        let (moves, ends) = self.by_tray(places);
        let held = Vec::from_iter(
            table.columns.iter().zip(&self.is_held).filter_map(|(column, is_held)| is_held.then_some(column)),
        );
        // Each thread starts at another tray, so that few wait for a lock.
        let first = places.first().map_or(0, |place| *place as usize % self.trays.len());
        for number in (first..self.trays.len()).chain(0..first) {
            let moves = &moves[number.checked_sub(1).map_or(0, |before| ends[before])..ends[number]];
            if moves.is_empty() {
                continue;
            }
            let mut tray = lock(&self.trays[number]);
            let tray = match &mut *tray {
                Some(tray) => tray,
                none => none.insert(self.new_tray(number)?),
            };
            tray.columns.iter_mut().zip(&held).for_each(|(target, source)| copy(source, target, moves));
        }
        let mut is_held = self.is_held.iter();
        Ok(Table::from_columns(
            table.len,
            table.columns.extract_if(.., |_| is_held.next() == Some(&false)).collect(),
        ))
    }

    /// The moves sorted by tray, and where each tray's end.
    fn by_tray(&self, places: &[u64]) -> (Vec<Move>, Vec<usize>) {
        let (count, len) = (self.trays.len(), self.starts[self.trays.len()]);
        let tray_of = |place: &u64| {
            let place = (*place).min(len as u64) as usize;
            let mut tray = self.first_trays[place >> self.shift];
            while tray < count && self.starts[tray + 1] <= place {
                tray += 1;
            }
            tray as u32
        };
        let (trays, mut next) = (Vec::from_iter(places.iter().map(tray_of)), vec![0; count + 2]);
        trays.iter().for_each(|tray| next[*tray as usize + 1] += 1);
        (1..next.len()).for_each(|tray| next[tray] += next[tray - 1]);
        let mut moves = vec![Move::default(); places.len()];
        for ((tray, place), row) in trays.into_iter().zip(places).zip(0..) {
            moves[next[tray as usize]] =
                Move { row, slot: (*place as usize - self.starts[tray as usize]) as u32 };
            next[tray as usize] += 1;
        }
        (moves, next)
    }

    fn new_tray(&self, number: usize) -> Result<Table> {
        let (mut tray, len) = (self.empty.clone(), self.starts[number + 1] - self.starts[number]);
        (tray.len, tray.pool) = (len, Arc::downgrade(&self.pool));
        for column in &mut tray.columns {
            column.len = len;
            let tensors = column.tensors_mut();
            let size = tensors.cell_bytes().unwrap_or(0);
            // Short trays take as much as the others, so that any buffer fits any tray and none is freed.
            tensors.values.bytes =
                self.pool.take_filled(tensors.values.dtype, size.saturating_mul(self.longest))?;
            tensors.values.bytes.resize(size * len);
        }
        Ok(tray)
    }

    /// The tray of `places`, all of which have been filled, with the columns of `others` in between.
    pub(crate) fn take(&self, places: Range<usize>, mut others: Table) -> Table {
        let number = self
            .starts
            .binary_search(&places.start)
            .ok()
            .filter(|number| self.starts[number + 1] == places.end);
        let mut tray = number
            .and_then(|number| lock(&self.trays[number]).take())
            .expect("a job asks for its own tray, once");
        let (mut own, mut others) = (std::mem::take(&mut tray.columns).into_iter(), others.columns.drain(..));
        tray.columns = self
            .is_held
            .iter()
            .filter_map(|is_held| if *is_held { own.next() } else { others.next() })
            .collect();
        tray
    }
}

fn copy(source: &ColumnData, target: &mut ColumnData, moves: &[Move]) {
    fn small<const N: usize>(source: &[u8], target: &mut [u8], moves: &[Move]) {
        let (source, target) = (source.as_chunks::<N>().0, target.as_chunks_mut::<N>().0);
        moves.iter().for_each(|Move { row, slot }| target[*slot as usize] = source[*row as usize]);
    }
    let nulls = moves
        .iter()
        .take_while(|_| !source.valid.is_empty())
        .filter(|own| !source.is_valid(own.row as usize));
    nulls.for_each(|own| target.set_null(own.slot as usize));
    let (size, source) = (source.tensors().cell_bytes().unwrap_or(0), source.tensors().values.bytes.bytes());
    let target = target.tensors_mut().values.bytes.bytes_mut();
    match size {
        1 => small::<1>(source, target, moves),
        2 => small::<2>(source, target, moves),
        4 => small::<4>(source, target, moves),
        8 => small::<8>(source, target, moves),
        16 => small::<16>(source, target, moves),
        _ => memory::scatter(
            source,
            target,
            size,
            moves.iter().map(|own| (own.row as usize, own.slot as usize)),
        ),
    }
}
