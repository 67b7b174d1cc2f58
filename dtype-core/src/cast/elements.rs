//! Casting flat elements: the choice of kernels, and the error for a value that does not fit.

use std::mem::MaybeUninit;

use smallvec::SmallVec;

use super::kernels::{self, Kernel};
use super::scaled::Scaled;
use super::{Rounding, minifloat};
use crate::value::Buffer;
use crate::value::memory::Spare;
use crate::{DType, Error, ErrorKind, Scalar, err};

/// Whether [`cast_elements`] knows this pair of types. Single values may still not fit.
pub fn can_cast(from: DType, to: DType) -> bool {
    Plan::new(from, to).is_some()
}

/// Appends the elements of `source`, which may lie at any address, to `target` as `to`.
///
/// # Errors
/// Gives the position of the first element that does not fit, and leaves `target` as it was.
pub fn cast_elements(
    from: DType,
    to: DType,
    rounding: Rounding,
    source: &[u8],
    target: &mut Buffer,
) -> Result<(), (usize, Error)> {
    let (Some(plan), Some(from_size), Some(to_size)) = (Plan::new(from, to), from.size(), to.size()) else {
        return Err((0, err!(DType, "there is no cast from {from} to {to}")));
    };
    let before = target.bytes().len();
    target.try_reserve((source.len() / from_size).saturating_mul(to_size)).map_err(|error| (0, error))?;
    plan.run(rounding, source, (from_size, to_size), target).map_err(|position| {
        let element = &source[position * from_size..][..from_size];
        let rounds = plan.run(Rounding::Nearest, element, (from_size, to_size), target).is_ok();
        target.resize(before);
        (position, unfit(Scalar::from_bytes(from, element), to, rounds))
    })
}

enum Plan {
    Copy,
    /// A pipeline: each kernel reads the previous one's output.
    Kernels(SmallVec<[Kernel; MOST_KERNELS]>),
    Scaled(Scaled),
}

/// The longest pipeline is from a complex number to a small float.
const MOST_KERNELS: usize = 3;

/// Small enough that a block stays in the L1 cache from one kernel to the next.
const BLOCK_BYTES: usize = 4096;

#[repr(align(64))]
struct Block([MaybeUninit<u8>; BLOCK_BYTES]);

impl Plan {
    fn new(from: DType, to: DType) -> Option<Self> {
        use DType::{Datetime, I64, Timedelta};
        match (from, to) {
            _ if from == to => from.size().map(|_| Self::Copy),
            (I64, Datetime(_) | Timedelta(_)) | (Datetime(_) | Timedelta(_), I64) => Some(Self::Copy),
            _ if from.is_numeric() && to.is_numeric() => Some(Self::Kernels(numeric_kernels(from, to))),
            _ => Scaled::new(from, to).map(Self::Scaled),
        }
    }

    /// Fails with the position of the first element that does not fit. `target` has room for all.
    fn run(
        &self,
        rounding: Rounding,
        source: &[u8],
        (from_size, to_size): (usize, usize),
        target: &mut Buffer,
    ) -> Result<(), usize> {
        match self {
            Self::Copy => target.extend(source),
            Self::Scaled(scaled) => {
                for (position, element) in source.chunks_exact(from_size).enumerate() {
                    target.extend(&scaled.cast(element, rounding).ok_or(position)?.to_le_bytes()[..to_size]);
                }
            }
            Self::Kernels(kernels) => {
                let between = if kernels.len() > 1 { size_of::<f32>() } else { 1 };
                let count = BLOCK_BYTES / from_size.max(to_size).max(between);
                let blocks = &mut [const { Block([MaybeUninit::uninit(); BLOCK_BYTES]) }; MOST_KERNELS - 1];
                let mut fits =
                    |part: &[u8]| target.extend_with(|spare| through(kernels, rounding, part, blocks, spare));
                for (number, part) in source.chunks(count * from_size).enumerate() {
                    if !fits(part) {
                        return Err(
                            number * count + part.chunks(from_size).take_while(|one| fits(one)).count()
                        );
                    }
                }
            }
        }
        Ok(())
    }
}

fn through<'t>(
    kernels: &[Kernel],
    rounding: Rounding,
    source: &[u8],
    blocks: &mut [Block],
    target: &'t mut Spare,
) -> Option<&'t [u8]> {
    let (last, before) = kernels.split_last()?;
    let source = before
        .iter()
        .zip(blocks)
        .try_fold(source, |source, (kernel, block)| kernel(source, &mut block.0, rounding))?;
    last(source, target, rounding)
}

/// Complex numbers are cast by component, and floats of under 32 bits by way of `float32`.
fn numeric_kernels(from: DType, to: DType) -> SmallVec<[Kernel; MOST_KERNELS]> {
    let (from_complex, to_complex) = (from != from.component(), to != to.component());
    let (mut from, to) = (from.component(), to.component());
    let mut all = SmallVec::new();
    if from_complex && !to_complex {
        all.push(kernels::real_part(from));
    }
    if let Some((widen, _)) = minifloat::kernels(from) {
        all.push(widen);
        from = DType::F32;
    }
    if let Some((_, narrow)) = minifloat::kernels(to) {
        all.extend((from != DType::F32).then(|| kernels::to_odd_f32(from)));
        all.push(narrow);
    } else if from != to {
        all.push(kernels::between(from, to));
    }
    if to_complex && !from_complex {
        all.push(kernels::with_zero_imaginary(to));
    }
    all
}

#[cold]
fn unfit(value: Scalar, to: DType, rounds: bool) -> Error {
    let (from, value) = (value.dtype(), value.show());
    let message = if rounds {
        format!("cannot cast {value} from {from} to {to} exactly")
    } else {
        format!("cannot cast {value} from {from} to {to}, which has no such value")
    };
    Error::new(ErrorKind::Value, message)
}
