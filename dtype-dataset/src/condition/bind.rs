//! What a condition means for the fields of a schema.

use dtype_core::{DType, Field, Kind, Locate, Result, Schema, err};

use super::literal::{Place, mismatch, place};
use super::parse::{Literal, Operand, Test, parse};
use super::{Logic, Operator};
use crate::parquet::NAT;
use crate::schema::{is_integer, is_time, paths};
use crate::table::is_float;

pub(crate) struct Condition {
    /// The fields that it looks at, each inside its structs.
    pub(crate) schema: Schema,
    pub(super) columns: Vec<Column>,
    pub(super) logic: Logic<Bound>,
}

pub(super) struct Column {
    /// The names that lead to it.
    pub(super) path: Vec<String>,
    pub(super) field: Field,
}

/// A test, with each column by its position in [`Condition::columns`].
pub(super) enum Bound {
    /// `None` is SQL's unknown.
    Constant(Option<bool>),
    IsNull(usize),
    Ranked(usize, Operator, Place),
    /// The ranks are sorted.
    AmongRanks(usize, Vec<i128>),
    Text(usize, Operator, String),
    /// The texts are sorted.
    AmongTexts(usize, Vec<String>),
    /// Whether the test holds, for each label.
    Labels(usize, Vec<bool>),
    Columns(usize, Operator, usize),
}

impl Condition {
    /// A name is looked up in each of `schemas` in turn. `unknown` gives the error for one that none has.
    pub(crate) fn new(
        text: &str,
        schemas: &[&Schema],
        unknown: &dyn Fn(&str) -> dtype_core::Error,
    ) -> Result<Self> {
        let mut found: Vec<Vec<&Field>> = Vec::new();
        let mut column = |parts: &[String]| {
            let name = parts.join(".");
            let path = schemas
                .iter()
                .find_map(|schema| by_parts(schema, parts).or_else(|| paths::find(schema, &name)));
            let path = path.ok_or_else(|| unknown(&name))?;
            if path[..path.len() - 1].iter().any(|outer| !outer.lists().is_empty()) {
                return Err(err!(Usage, "a condition cannot look inside a list").in_field(&name));
            }
            let field = path[path.len() - 1];
            let known = found.iter().position(|known| std::ptr::eq(known[known.len() - 1], field));
            Ok((
                known.unwrap_or_else(|| {
                    found.push(path);
                    found.len() - 1
                }),
                field,
                name,
            ))
        };
        let logic = parse(text)?.try_map(&mut |test| match test {
            Test::IsNull(Operand::Name(name)) => Ok(Logic::Test(Bound::IsNull(column(&name)?.0))),
            Test::In(Operand::Name(name), literals) => {
                let (index, field, name) = column(&name)?;
                let (nulls, values): (Vec<_>, Vec<_>) =
                    literals.into_iter().partition(|literal| matches!(literal, Literal::Null));
                let unknown = nulls.first().map(|_| Bound::Constant(None));
                let tests = [among(index, field, &values).in_field(&name)?].into_iter().chain(unknown);
                Ok(Logic::Any(tests.map(Logic::Test).collect()))
            }
            Test::Compare(Operand::Name(left), operator, Operand::Name(right)) => {
                let ((left, own, name), (right, other, _)) = (column(&left)?, column(&right)?);
                if !are_comparable(own, other) {
                    return Err(
                        err!(Usage, "cannot compare {} with {}", own.ty(), other.ty()).in_field(&name)
                    );
                }
                Ok(Logic::Test(Bound::Columns(left, operator, right)))
            }
            Test::Compare(Operand::Name(name), operator, Operand::Literal(literal)) => column(&name)
                .and_then(|(index, field, name)| compared(index, field, operator, &literal).in_field(&name))
                .map(Logic::Test),
            Test::Compare(Operand::Literal(literal), operator, Operand::Name(name)) => column(&name)
                .and_then(|(index, field, name)| {
                    compared(index, field, operator.mirrored(), &literal).in_field(&name)
                })
                .map(Logic::Test),
            Test::Compare(
                Operand::Literal(Literal::Bool(left)),
                operator,
                Operand::Literal(Literal::Bool(right)),
            ) => Ok(Logic::Test(Bound::Constant(Some(operator.holds(left.cmp(&right)))))),
            _ => Err(err!(
                Usage,
                "each test of a condition needs a field; a name takes double quotes, and a text single ones"
            )),
        })?;
        let columns = found.iter().map(|path| Column {
            path: path.iter().map(|field| field.name().into()).collect(),
            field: path[path.len() - 1].clone(),
        });
        let schema = paths::select("condition", &Vec::from_iter(found.iter().map(Vec::as_slice)))?;
        Ok(Self { schema, columns: columns.collect(), logic })
    }
}

fn by_parts<'s>(schema: &'s Schema, parts: &[String]) -> Option<Vec<&'s Field>> {
    let (first, rest) = parts.split_first()?;
    match (schema.field(first)?, rest) {
        (field, []) => Some(vec![field]),
        (field, _) if let Kind::Struct(inner) = field.item().kind() => {
            Some([vec![field], by_parts(inner, rest)?].concat())
        }
        _ => None,
    }
}

pub(super) fn scalar_dtype(field: &Field) -> Option<DType> {
    match field.ty().kind() {
        Kind::Tensor { dtype, shape }
            if shape.is_empty() && dtype.component() == dtype && dtype != DType::Bytes =>
        {
            Some(dtype)
        }
        _ => None,
    }
}

fn are_comparable(left: &Field, right: &Field) -> bool {
    scalar_dtype(left).zip(scalar_dtype(right)).is_some_and(|(own, other)| {
        own == other && left.zone().is_some() == right.zone().is_some()
            || [is_integer, is_float].iter().any(|is| is(own) && is(other))
    })
}

/// A name that is no label is most likely a typing error.
fn label_name<'l>(field: &Field, literal: &'l Literal) -> Result<&'l str> {
    let Literal::Text(name) = literal else { return Err(mismatch(literal, field)) };
    field.ty().label(name).map(|_| &**name)
}

fn compared(index: usize, field: &Field, operator: Operator, literal: &Literal) -> Result<Bound> {
    Ok(match (field.ty().kind(), scalar_dtype(field), literal) {
        (.., Literal::Null) => Bound::Constant(None),
        (Kind::Label(_), ..) if operator != operator.mirrored() => {
            return Err(err!(Usage, "labels have no order; use `=`, `!=` or `in`"));
        }
        (Kind::Label(names), ..) => {
            let wanted = label_name(field, literal)?;
            Bound::Labels(index, names.iter().map(|name| operator.holds((**name).cmp(wanted))).collect())
        }
        (_, Some(DType::Str), Literal::Text(text)) => Bound::Text(index, operator, text.clone()),
        (_, Some(dtype), _) => match place(literal, field, dtype)? {
            place if is_time(dtype) && place.rank == NAT.into() => Bound::Constant(None),
            place => Bound::Ranked(index, operator, place),
        },
        _ => return Err(mismatch(literal, field)),
    })
}

fn among(index: usize, field: &Field, literals: &[Literal]) -> Result<Bound> {
    fn sorted<T: Ord>(items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
        items.collect::<Result<std::collections::BTreeSet<_>>>().map(Vec::from_iter)
    }
    match (field.ty().kind(), scalar_dtype(field)) {
        (Kind::Label(names), _) => {
            let wanted = sorted(literals.iter().map(|literal| label_name(field, literal)))?;
            Ok(Bound::Labels(
                index,
                names.iter().map(|name| wanted.binary_search(&&**name).is_ok()).collect(),
            ))
        }
        (_, Some(DType::Str)) => {
            let text = |literal: &Literal| {
                if let Literal::Text(text) = literal {
                    Ok(text.clone())
                } else {
                    Err(mismatch(literal, field))
                }
            };
            Ok(Bound::AmongTexts(index, sorted(literals.iter().map(text))?))
        }
        (_, Some(dtype)) => {
            let rank = |literal| {
                place(literal, field, dtype).map(|place| place.is_exact.then_some(place.rank)).transpose()
            };
            Ok(Bound::AmongRanks(index, sorted(literals.iter().filter_map(rank))?))
        }
        _ => Err(err!(Usage, "`in` needs a scalar or a label, found {}", field.ty())),
    }
}
