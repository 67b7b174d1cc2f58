//! Which declarations are valid. These are `const fn`s, so that the derive and run-time schemas
//! share them.

use super::{Axis, Codec};
use crate::{DType, TimeUnit};

/// The most axes of a tensor, as in NumPy.
pub const MAX_RANK: usize = 64;
/// The most lists around one field's item.
pub const MAX_LIST_DEPTH: usize = 16;
/// The most structs inside one another.
pub const MAX_STRUCT_DEPTH: usize = 32;

pub(super) const DEFAULT_ON_OPTION: &str = "an optional field cannot have a default value, since absent already means `None`; remove the default or the `Option`";

/// The part of a declaration that a fault is reported at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The Rust type.
    Type,
    /// `shape = …`
    Shape,
    /// `codec = …`
    Codec,
    /// `convert = …`
    Convert,
    /// `zone = …`
    Zone,
    /// `default = …`
    Default,
}

/// A message built in a constant, where `format!` is not available.
#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub(super) aspect: Aspect,
    len: usize,
    bytes: [u8; 256],
}

impl Fault {
    pub(super) const fn new(aspect: Aspect, text: &str) -> Self {
        Self { aspect, len: 0, bytes: [0; 256] }.text(text)
    }

    pub(super) const fn text(mut self, text: &str) -> Self {
        self.bytes.split_at_mut(self.len).1.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        self.len += text.len();
        self
    }

    pub(super) const fn number(mut self, number: usize) -> Self {
        if number >= 10 {
            self = self.number(number / 10);
        }
        self.bytes[self.len] = b'0' + (number % 10) as u8;
        self.len += 1;
        self
    }

    pub(super) const fn axes(self, count: usize) -> Self {
        self.number(count).text(if count == 1 { " axis" } else { " axes" })
    }

    pub(super) const fn message(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

/// What the rules need to know of a field.
pub(super) struct Parts<'a> {
    pub(super) dtype: Option<DType>,
    pub(super) is_image: bool,
    pub(super) lists: usize,
    pub(super) shape: &'a [Axis],
    pub(super) codec: Codec,
    pub(super) to_rgb: bool,
    pub(super) encoded: bool,
    pub(super) zone: Option<&'a str>,
}

impl Parts<'_> {
    pub(super) const fn fault(&self) -> Option<Fault> {
        if let Some(fault) = self.type_fault() {
            return Some(fault);
        }
        if let Some(fault) = self.codec_fault() {
            return Some(fault);
        }
        if self.to_rgb && !(self.codec.is_image() && matches!(self.shape, [_, _, Axis::Fixed(3)])) {
            return Some(Fault::new(
                Aspect::Convert,
                "`convert = rgb` needs an image field of 3 channels; add `shape = [_, _, 3]` and an image codec",
            ));
        }
        self.zone_fault()
    }

    const fn zone_fault(&self) -> Option<Fault> {
        use TimeUnit::{Hours, Micros, Millis, Minutes, Nanos, Seconds};
        let Some(zone) = self.zone else { return None };
        let message = match self.dtype {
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

    const fn type_fault(&self) -> Option<Fault> {
        Some(match self.dtype {
            _ if self.shape.len() > MAX_RANK => Fault::new(Aspect::Shape, "NumPy allows at most ")
                .axes(MAX_RANK)
                .text(", found ")
                .number(self.shape.len()),
            _ if self.lists > MAX_LIST_DEPTH => {
                Fault::new(Aspect::Type, "lists nest more than ").number(MAX_LIST_DEPTH).text(" deep")
            }
            Some(DType::Decimal { precision, scale })
                if precision == 0 || precision > 38 || scale > precision =>
            {
                Fault::new(
                    Aspect::Type,
                    "a decimal needs a precision from 1 to 38 and a scale no larger, found ",
                )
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

    const fn codec_fault(&self) -> Option<Fault> {
        if !self.codec.is_image() && (self.encoded || self.is_image) {
            return Some(Fault::new(
                Aspect::Codec,
                "an encoded image needs the codec `png`, `jpeg` or `image`",
            ));
        }
        if self.is_image && !self.encoded {
            return Some(Fault::new(
                Aspect::Type,
                "an image with no dtype and shape cannot be decoded; declare a tensor",
            ));
        }
        if let Codec::Jpeg { quality: quality @ (0 | 101..) } = self.codec {
            return Some(
                Fault::new(Aspect::Codec, "JPEG quality must be from 1 to 100, found ")
                    .number(quality as usize),
            );
        }
        match (self.codec, self.dtype) {
            (Codec::Native, _) => None,
            (_, None) if self.is_image => None,
            (_, None) => Some(self.holds().text("a tensor, not a struct or a label; remove the codec")),
            (Codec::Npy | Codec::Npz, Some(DType::Decimal { .. })) => {
                Some(self.holds().text("NumPy's types, not decimal; remove the codec"))
            }
            (Codec::Npy | Codec::Npz, _) => None,
            (_, Some(dtype)) => self.image_fault(dtype),
        }
    }

    const fn image_fault(&self, dtype: DType) -> Option<Fault> {
        let jpeg = matches!(self.codec, Codec::Jpeg { .. });
        Some(match (dtype, self.shape) {
            (DType::U16, _) if jpeg => self.holds().text("uint8, not uint16; use `png` for 16-bit images"),
            (DType::U8 | DType::U16, [Axis::Fixed(0), _, ..] | [_, Axis::Fixed(0), ..]) => {
                self.holds().text("at least one pixel; a height or width of 0 never fits")
            }
            (DType::U8, [_, _, Axis::Fixed(channels @ (0 | 2 | 4..))]) if jpeg => {
                self.holds().text("1 or 3 channels, not ").number(*channels).text("; `png` takes 1 to 4")
            }
            (DType::U8 | DType::U16, [_, _, Axis::Fixed(channels @ (0 | 5..))]) => self
                .holds()
                .text("1 to 4 channels, not ")
                .number(*channels)
                .text("; channels are the last axis"),
            (DType::U8 | DType::U16, [_, _] | [_, _, _]) => return None,
            (DType::U8 | DType::U16, shape) => self
                .holds()
                .text("[height, width] or [height, width, channels], not ")
                .axes(shape.len())
                .text("; use `npz` for other tensors"),
            _ => self
                .holds()
                .text(if jpeg { "uint8, not " } else { "uint8 or uint16, not " })
                .text(dtype.base_name())
                .text("; use `npz`, or convert the values yourself"),
        })
    }

    const fn holds(&self) -> Fault {
        Fault::new(Aspect::Codec, "the `").text(self.codec.name()).text("` codec holds ")
    }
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
