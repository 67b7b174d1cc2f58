//! The truth of a condition: for the rows of a table, and for a row group by the extremes in its footer.

use dtype_core::{DType, Kind};

use super::bind::{Bound, Column, scalar_dtype};
use super::literal::float_rank;
use super::{Condition, Logic};
use crate::parquet::{Chunk, NAT, Node, NodeKind, Physical};
use crate::schema::{is_integer, is_time};
use crate::table::{ColumnData, Table, is_float};

// SQL's three truths, in the order that makes `and` the least and `or` the greatest.
const FALSE: u8 = 0;
const UNKNOWN: u8 = 1;
const TRUE: u8 = 2;

/// One column of a table.
struct Operand<'t> {
    data: &'t ColumnData,
    /// Of numbers, times and labels.
    ranks: Vec<i128>,
    /// Other engines see `NaT` as null.
    has_nat: bool,
}

impl Operand<'_> {
    #[inline]
    fn is_null(&self, row: usize) -> bool {
        !self.data.is_valid(row) || self.has_nat && self.ranks[row] == NAT.into()
    }

    fn text(&self, row: usize) -> &[u8] {
        self.data.tensors().values.string(row)
    }

    fn truths(&self, holds: impl Fn(usize) -> bool) -> Vec<u8> {
        (0..self.data.len)
            .map(|row| if self.is_null(row) { UNKNOWN } else { TRUE * u8::from(holds(row)) })
            .collect()
    }
}

impl Condition {
    /// Whether it is true, for each row of a table of its schema.
    pub(crate) fn matches(&self, table: &Table) -> impl Iterator<Item = bool> + use<> {
        let operands = Vec::from_iter(self.columns.iter().map(|column| self.operand(column, table)));
        truths(&self.logic, &operands, table.len).into_iter().map(|truth| truth == TRUE)
    }

    fn operand<'t>(&self, Column { path, field }: &Column, table: &'t Table) -> Operand<'t> {
        let (mut schema, mut columns, mut data) = (&self.schema, &table.columns[..], None);
        for name in path {
            let index = schema.index_of(name).expect("the schema was made of the paths");
            let own = &columns[index];
            if let Kind::Struct(inner) = schema.fields()[index].ty().kind() {
                (schema, columns) = (inner, own.fields());
            }
            data = Some(own);
        }
        let (data, dtype) = (data.expect("a path is not empty"), scalar_dtype(field));
        let ranks = match dtype {
            Some(dtype) if is_float(dtype) => data
                .tensors()
                .values
                .as_floats(0..data.len)
                .map(|floats| floats.iter().copied().map(float_rank).collect()),
            None if !matches!(field.ty().kind(), Kind::Label(_)) => None,
            _ => data.tensors().values.as_integers(0..data.len),
        };
        Operand { data, ranks: ranks.unwrap_or_default(), has_nat: dtype.is_some_and(is_time) }
    }

    /// False if the footer shows that no row of a group matches. `nodes` are the columns of its file.
    pub(crate) fn may_match(&self, nodes: &[Node], chunks: &[Chunk], is_ours: bool) -> bool {
        let extremes = |column: usize| {
            let Column { path, field } = &self.columns[column];
            let root = nodes.iter().find(|node| node.name == path[0])?;
            let NodeKind::Leaf(leaf) = &path[1..].iter().try_fold(root, |node, name| node.child(name))?.kind
            else {
                return None;
            };
            let (extremes, dtype) = (chunks[leaf.column].extremes?, scalar_dtype(field)?);
            match (leaf.physical, dtype) {
                _ if leaf.dtype != dtype || leaf.calendar_starts.is_some() => None,
                // Other writers leave NaN out of their extremes.
                (Physical::Float | Physical::Double, _) => {
                    is_ours.then(|| extremes.map(|bits| float_rank(f64::from_bits(bits as u64))))
                }
                (Physical::Int32, DType::U32) => Some(extremes.map(|bits| (bits as u32).into())),
                (Physical::Int64, DType::U64) => Some(extremes.map(|bits| (bits as u64).into())),
                (Physical::Int32 | Physical::Int64, _) if is_integer(dtype) || is_time(dtype) && is_ours => {
                    Some(extremes.map(i128::from))
                }
                _ => None,
            }
            .filter(|[least, most]| least <= most)
        };
        may_be(&self.logic, true, &extremes)
    }
}

fn truths(logic: &Logic<Bound>, operands: &[Operand<'_>], rows: usize) -> Vec<u8> {
    let joined = |parts: &[Logic<Bound>], is_all: bool| {
        let join = |mut left: Vec<u8>, right: Vec<u8>| {
            left.iter_mut()
                .zip(right)
                .for_each(|(left, right)| *left = if is_all { right.min(*left) } else { right.max(*left) });
            left
        };
        parts
            .iter()
            .map(|part| truths(part, operands, rows))
            .reduce(join)
            .expect("the parser joins at least one part")
    };
    let test = match logic {
        Logic::All(parts) => return joined(parts, true),
        Logic::Any(parts) => return joined(parts, false),
        Logic::Not(inner) => {
            return truths(inner, operands, rows).into_iter().map(|truth| TRUE - truth).collect();
        }
        Logic::Test(test) => test,
    };
    match test {
        Bound::Constant(truth) => vec![truth.map_or(UNKNOWN, |truth| if truth { TRUE } else { FALSE }); rows],
        Bound::IsNull(own) => {
            (0..rows).map(|row| if operands[*own].is_null(row) { TRUE } else { FALSE }).collect()
        }
        Bound::Ranked(own, operator, place) => {
            operands[*own].truths(|row| operator.holds(place.ordering_of(operands[*own].ranks[row])))
        }
        Bound::AmongRanks(own, ranks) => {
            operands[*own].truths(|row| ranks.binary_search(&operands[*own].ranks[row]).is_ok())
        }
        Bound::Text(own, operator, text) => {
            operands[*own].truths(|row| operator.holds(operands[*own].text(row).cmp(text.as_bytes())))
        }
        Bound::AmongTexts(own, texts) => operands[*own].truths(|row| {
            texts.binary_search_by(|text| text.as_bytes().cmp(operands[*own].text(row))).is_ok()
        }),
        Bound::Labels(own, holds) => operands[*own].truths(|row| holds[operands[*own].ranks[row] as usize]),
        Bound::Columns(left, operator, right) => {
            let (left, right) = (&operands[*left], &operands[*right]);
            let ordering = |row| {
                if left.ranks.is_empty() {
                    left.text(row).cmp(right.text(row))
                } else {
                    left.ranks[row].cmp(&right.ranks[row])
                }
            };
            let mut truths = left.truths(|row| operator.holds(ordering(row)));
            (0..rows).filter(|row| right.is_null(*row)).for_each(|row| truths[row] = UNKNOWN);
            truths
        }
    }
}

/// Whether some row may make `logic` as true or false as `wanted`, given the extremes of some columns.
fn may_be(logic: &Logic<Bound>, wanted: bool, extremes: &impl Fn(usize) -> Option<[i128; 2]>) -> bool {
    match logic {
        Logic::All(parts) | Logic::Any(parts) if matches!(logic, Logic::All(_)) == wanted => {
            parts.iter().all(|part| may_be(part, wanted, extremes))
        }
        Logic::All(parts) | Logic::Any(parts) => parts.iter().any(|part| may_be(part, wanted, extremes)),
        Logic::Not(inner) => may_be(inner, !wanted, extremes),
        Logic::Test(Bound::Constant(truth)) => *truth == Some(wanted),
        Logic::Test(Bound::Ranked(column, operator, place)) => {
            extremes(*column).is_none_or(|[least, most]| {
                [least, place.rank.clamp(least, most), most]
                    .into_iter()
                    .any(|rank| operator.holds(place.ordering_of(rank)) == wanted)
            })
        }
        Logic::Test(Bound::AmongRanks(column, ranks)) if wanted => {
            extremes(*column).is_none_or(|[least, most]| {
                ranks.get(ranks.partition_point(|rank| *rank < least)).is_some_and(|rank| *rank <= most)
            })
        }
        Logic::Test(_) => true,
    }
}
