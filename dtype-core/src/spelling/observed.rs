//! The field that holds any number of JSON values.

use std::collections::HashMap;

use super::NumberRange;
use super::parse_element::NOT_FINITE;
use super::scan::Scanner;
use crate::rules::{MAX_LIST_DEPTH, MAX_STRUCT_DEPTH};
use crate::{Axis, DType, Error, ErrorKind, Field, Kind, Locate, Result, Schema, err};

/// Objects with more keys than this between them are maps, whose keys are data.
const MOST_KEYS: usize = 10_000;
const MOST_DEPTH: usize = MAX_STRUCT_DEPTH + MAX_LIST_DEPTH;
const NOUNS: [&str; 5] = ["true or false", "a number", "a string", "a list", "an object"];
const BOOL: usize = 0;
const NUMBER: usize = 1;
const TEXT: usize = 2;
const LIST: usize = 3;
const OBJECT: usize = 4;

/// Where a value stands: the caller's numbers for a file, and for a line or row in it.
pub type Place = (usize, u64);

/// What the JSON values at one path have in common.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// How many values there were, without nulls.
    count: u64,
    has_null: bool,
    /// For each of `NOUNS`, where it first occurred.
    first: [Option<Place>; 5],
    numbers: NumberRange,
    /// A string such as `"NaN"` occurred, which is a float among numbers and text among strings.
    quoted_not_finite: Option<Place>,
    /// The items of all lists, and the least and greatest length.
    lists: Option<Box<(Self, [usize; 2])>>,
    members: Vec<(String, Self)>,
    positions: HashMap<String, usize>,
}

impl Observed {
    /// Adds the value that `text` holds.
    ///
    /// # Errors
    /// Fails if it is not JSON, or nests too deeply.
    pub fn add(&mut self, text: &str, place: Place) -> Result<()> {
        let mut scanner = Scanner::new(text);
        self.value(&mut scanner, place, 0).and_then(|()| scanner.finish())
    }

    /// [`add`](Self::add) for a row, which must be an object.
    ///
    /// # Errors
    /// Fails also on any other value.
    pub fn add_row(&mut self, text: &str, place: Place) -> Result<()> {
        let mut scanner = Scanner::new(text);
        if scanner.peek() != b'{' {
            return Err(scanner.mismatch(ErrorKind::DType, &"an object with a key for each field"));
        }
        self.add(text, place)
    }

    #[inline(always)]
    pub(super) fn value(&mut self, scanner: &mut Scanner<'_>, place: Place, depth: usize) -> Result<()> {
        let kind = match scanner.peek() {
            b'-' | b'0'..=b'9' if let Some(number) = scanner.number() => {
                self.numbers.add(&number);
                NUMBER
            }
            _ if let Some(kind) = self.other_value(scanner, place, depth)? => kind,
            _ => return Ok(()),
        };
        self.count += 1;
        self.first[kind].get_or_insert(place);
        Ok(())
    }

    /// `None` for a value that has no kind of its own.
    fn other_value(
        &mut self,
        scanner: &mut Scanner<'_>,
        place: Place,
        depth: usize,
    ) -> Result<Option<usize>> {
        Ok(Some(match scanner.peek() {
            b'[' | b'{' if depth > MOST_DEPTH => {
                return Err(err!(Limit, "the value nests more than {MOST_DEPTH} deep"));
            }
            _ if let Some(text) = scanner.string()? => {
                if NOT_FINITE.iter().any(|(word, _)| *word == text) {
                    self.count += 1;
                    self.quoted_not_finite.get_or_insert(place);
                    return Ok(None);
                }
                TEXT
            }
            _ if scanner.eat(b'[') => {
                let ((items, [least, most]), mut len) = (self.lists_mut(), 0);
                while scanner.has_item(len, b']')? {
                    items.value(scanner, place, depth + 1)?;
                    len += 1;
                }
                (*least, *most) = (len.min(*least), len.max(*most));
                LIST
            }
            _ if scanner.eat(b'{') => self.object(scanner, place, depth).map(|()| OBJECT)?,
            _ if scanner.eat_word("null") => {
                self.has_null = true;
                return Ok(None);
            }
            _ if scanner.eat_word("true") || scanner.eat_word("false") => BOOL,
            _ if NOT_FINITE.iter().any(|(word, _)| scanner.eat_word(word)) => {
                self.numbers.add_not_finite();
                NUMBER
            }
            _ => return Err(scanner.syntax("a value")),
        }))
    }

    fn object(&mut self, scanner: &mut Scanner<'_>, place: Place, depth: usize) -> Result<()> {
        let (mut count, mut next) = (0, 0);
        while scanner.has_item(count, b'}')? {
            let position = match self.members.get(next) {
                Some((name, _)) if scanner.eat_key(name) => Some(next),
                _ => {
                    let key = scanner.string()?.ok_or_else(|| scanner.syntax("a key in double quotes"))?;
                    scanner.expect(b':')?;
                    self.position(&key)
                }
            };
            match position.map(|position| &mut self.members[position]) {
                Some((name, member)) => member.value(scanner, place, depth + 1).in_field(name)?,
                None => Self::default().value(scanner, place, depth + 1)?,
            }
            (count, next) = (count + 1, position.map_or(0, |position| position + 1));
        }
        Ok(())
    }

    fn lists_mut(&mut self) -> &mut (Self, [usize; 2]) {
        self.lists.get_or_insert_with(|| Box::new((Self::default(), [usize::MAX, 0])))
    }

    /// `None` for a new key once there are too many.
    fn position(&mut self, key: &str) -> Option<usize> {
        if !self.positions.contains_key(key) && self.members.len() <= MOST_KEYS {
            self.positions.insert(key.into(), self.members.len());
            self.members.push((key.into(), Self::default()));
        }
        self.positions.get(key).copied()
    }

    /// Adds all values of `later`.
    pub fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.has_null |= later.has_null;
        self.first.iter_mut().zip(later.first).for_each(|(own, later)| *own = own.or(later));
        self.numbers.merge(later.numbers);
        self.quoted_not_finite = self.quoted_not_finite.or(later.quoted_not_finite);
        if let Some((more, [shortest, longest])) = later.lists.map(|lists| *lists) {
            let (items, [least, most]) = self.lists_mut();
            (*least, *most) = (shortest.min(*least), longest.max(*most));
            items.merge(more);
        }
        for (name, member) in later.members {
            if let Some(position) = self.position(&name) {
                self.members[position].1.merge(member);
            }
        }
    }

    /// How many values there were, without nulls.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// A nameless field that changes none of the values. Where there were only nulls or empty lists, it holds text.
    ///
    /// # Errors
    /// Fails if there is none. `describe` puts a place into words for that message.
    pub fn field(&self, describe: &dyn Fn(Place) -> String) -> Result<Field> {
        let (mut first, mut numbers) = (self.first, self.numbers);
        if self.quoted_not_finite.is_some() {
            numbers.add_not_finite();
            first[TEXT] = first[TEXT].or(self.quoted_not_finite.filter(|_| first[NUMBER].is_none()));
        }
        let mut kinds = (0..NOUNS.len()).filter_map(|kind| Some((kind, first[kind]?)));
        let field = match (kinds.next(), kinds.next()) {
            (Some(one), Some(other)) => {
                let [one, other] =
                    [one, other].map(|(kind, place)| format!("{} in {}", NOUNS[kind], describe(place)));
                return Err(err!(Unsupported, "expected values of one type, found {one} and {other}"));
            }
            (Some((BOOL, _)), _) => Field::scalar("", DType::Bool),
            (Some((NUMBER, _)), _) => Field::scalar(
                "",
                numbers.dtype().ok_or_else(|| {
                    err!(
                        Unsupported,
                        "no dtype holds all these numbers exactly; to round them, give the option `schema`"
                    )
                })?,
            ),
            (Some((LIST, _)), _) if let Some((items, [least, most])) = self.lists.as_deref() => {
                let item = items.field(describe)?;
                let is_numeric =
                    matches!(item.ty().kind(), Kind::Tensor { dtype, .. } if dtype.size().is_some());
                item.in_list(if is_numeric && least == most { Axis::Fixed(*least) } else { Axis::Any })
            }
            (Some((OBJECT, _)), _) => {
                let fields = self.members(describe)?.into_iter().collect::<Result<Vec<_>>>()?;
                Field::structure("", Schema::new("Struct", fields)?)
            }
            _ => Field::scalar("", DType::Str),
        };
        field.check_declaration().map_err(|error| Error::new(ErrorKind::Unsupported, error.message()))?;
        Ok(if self.has_null { field.nullable() } else { field })
    }

    /// For objects: the [`field`](Self::field) of each key, which is nullable if some lack it.
    ///
    /// # Errors
    /// Fails if there are no keys or too many.
    pub fn members(&self, describe: &dyn Fn(Place) -> String) -> Result<Vec<Result<Field>>> {
        match self.members.len() {
            0 => return Err(err!(Unsupported, "found only objects without keys, which Parquet cannot hold")),
            1..=MOST_KEYS => {}
            _ => {
                return Err(err!(
                    Unsupported,
                    "the objects have over {MOST_KEYS} keys between them; make a map a list of pairs"
                ));
            }
        }
        let field = |(name, member): &(String, Self)| {
            let field = member.field(describe).in_field(name)?.with_name(name);
            let field = match field.item().kind() {
                Kind::Struct(inner) => field.with_fields(Schema::new(name, inner.fields().to_vec())?),
                _ => field,
            };
            Ok(if member.count < self.count { field.nullable() } else { field })
        };
        Ok(self.members.iter().map(field).collect())
    }
}
