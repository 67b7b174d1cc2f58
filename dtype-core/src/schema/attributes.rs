//! What a field's attributes say of its item, and which declarations are valid.
//!
//! These are `const fn`s, so that the derive and run-time schemas share them.

use super::fault::{Aspect, Fault};
use super::inline_name::InlineName;
use super::{Axis, Codec, Constraints};
use crate::rules::{MAX_LIST_DEPTH, MAX_RANK};
use crate::{DType, TimeUnit};

/// The settings of a field's item apart from its type and shape. A Rust type and a `Field` hold the same struct.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attributes {
    /// `codec = …`
    pub codec: Codec,
    /// `convert = rgb`
    pub to_rgb: bool,
    /// `upright`
    pub is_upright: bool,
    /// Reading yields the codec's file, as for `Encoded`.
    pub encoded: bool,
    pub(super) zone: Option<InlineName>,
    pub(crate) constraints: Constraints,
    pub(super) is_enum: bool,
}

impl Attributes {
    pub(super) const NONE: Self = Self {
        codec: Codec::Native,
        to_rgb: false,
        is_upright: false,
        encoded: false,
        zone: None,
        constraints: Constraints::NONE,
        is_enum: false,
    };

    /// The first fault of an item with these attributes inside `lists` lists. An item without a `dtype` is
    /// an image if `is_image`, and else a label or a struct.
    pub(super) const fn fault(
        &self,
        dtype: Option<DType>,
        is_image: bool,
        shape: &[Axis],
        lists: usize,
    ) -> Option<Fault> {
        if let Some(fault) = type_fault(dtype, shape, lists) {
            return Some(fault);
        }
        if !self.codec.is_image() && (self.encoded || is_image) {
            return Some(Fault::new(
                Aspect::Codec,
                "an encoded image needs the codec `png`, `jpeg` or `image`",
            ));
        }
        if is_image && !self.encoded {
            return Some(Fault::new(
                Aspect::Type,
                "an image with no dtype and shape cannot be decoded; declare a tensor",
            ));
        }
        if let Some(fault) = self.codec.fault(dtype, is_image, shape) {
            return Some(fault);
        }
        if self.to_rgb && !(self.codec.is_image() && matches!(shape, [_, _, Axis::Fixed(3)])) {
            return Some(Fault::new(
                Aspect::Convert,
                "`convert = rgb` needs an image field of 3 channels; add `shape = [_, _, 3]` and an image codec",
            ));
        }
        if self.is_upright && !self.codec.is_image() {
            return Some(Fault::new(
                Aspect::Upright,
                "`upright` needs an image codec; add one, or remove `upright`",
            ));
        }
        if let Some(fault) = self.constraints.fault(dtype, self.codec.is_image()) {
            return Some(fault);
        }
        if let Some(zone) = &self.zone { zone_fault(zone.as_str(), dtype) } else { None }
    }
}

const fn zone_fault(zone: &str, dtype: Option<DType>) -> Option<Fault> {
    use TimeUnit::{Hours, Micros, Millis, Minutes, Nanos, Seconds};
    let message = match dtype {
        _ if !is_zone_name(zone) => "expected a time zone such as `UTC`, `America/New_York` or `+05:30`",
        Some(DType::Datetime(step))
            if matches!(step.unit, Hours | Minutes | Seconds | Millis | Micros | Nanos) =>
        {
            return None;
        }
        _ => "only a `datetime64` of hours to nanoseconds has a time zone; remove `zone`",
    };
    Some(Fault::new(Aspect::Zone, message))
}

const fn type_fault(dtype: Option<DType>, shape: &[Axis], lists: usize) -> Option<Fault> {
    Some(match dtype {
        _ if shape.len() > MAX_RANK => Fault::new(Aspect::Shape, "NumPy allows at most ")
            .axes(MAX_RANK)
            .text(", found ")
            .number(shape.len()),
        _ if lists > MAX_LIST_DEPTH => {
            Fault::new(Aspect::Type, "lists nest more than ").number(MAX_LIST_DEPTH).text(" deep")
        }
        Some(DType::Decimal { precision, scale })
            if precision == 0 || precision > 38 || scale > precision =>
        {
            Fault::new(Aspect::Type, "a decimal needs a precision from 1 to 38 and a scale no larger, found ")
                .number(precision as usize)
                .text(" and ")
                .number(scale as usize)
        }
        Some(DType::Datetime(step) | DType::Timedelta(step))
            if step.count == 0 || (step.count > 1 && matches!(step.unit, TimeUnit::Generic)) =>
        {
            Fault::new(Aspect::Type, "a time step needs a count of at least 1, and a unit to count")
        }
        _ => return None,
    })
}

const fn is_zone_name(zone: &str) -> bool {
    let mut rest = zone.as_bytes();
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'/' | b'_' | b'+' | b'-' | b':' | b'.', more @ ..] =
        rest
    {
        rest = more;
    }
    rest.is_empty() && !zone.is_empty()
}
