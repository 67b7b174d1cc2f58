//! Limits on the bytes and values that decoding one input may produce.

use dtype_core::{Result, Value, err};

use crate::Limits;

/// Values allowed beyond what the input's size justifies, since empty items and absent fields take no bytes in it.
const SPARE_VALUES: u64 = 1 << 20;
const VALUES_PER_BYTE: u64 = 8;

/// Sums what all parts of one input expand to, so that many small parts cannot evade a limit.
pub(crate) struct Budget<'l> {
    pub(crate) limits: &'l Limits,
    decoded: u64,
    values_left: u64,
}

impl<'l> Budget<'l> {
    #[inline]
    pub(crate) fn new(limits: &'l Limits, input_len: u64) -> Self {
        let values_left = input_len.saturating_mul(VALUES_PER_BYTE).saturating_add(SPARE_VALUES);
        Self { limits, decoded: 0, values_left }
    }

    /// Accounts for bytes that come out of a decompressor.
    pub(crate) fn charge_bytes(&mut self, bytes: usize) -> Result<()> {
        self.values_left = self.values_left.saturating_add((bytes as u64).saturating_mul(VALUES_PER_BYTE));
        self.spend(bytes as u64)
    }

    /// Accounts for separate values: list items, struct fields and strings.
    #[inline]
    pub(crate) fn charge_values(&mut self, count: u64) -> Result<()> {
        self.values_left = self.values_left.checked_sub(count).ok_or_else(|| {
            err!(Limit, "the input claims {count} more values, but has next to no bytes for them")
        })?;
        match self.decoded {
            0 => Ok(()),
            _ => self.spend(count.saturating_mul(size_of::<Value<'_>>() as u64)),
        }
    }

    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.decoded = self.decoded.saturating_add(bytes);
        self.limits.check_decoded("the decoded data", self.decoded)
    }
}
