//! The bytes of a member, inflated and verified.

use std::borrow::Cow;
use std::cell::RefCell;

use dtype_core::raw::memory;
use dtype_core::{Error, Result, err};
use libdeflater::Decompressor;

use super::{DEFLATED, Member, STORED};
use crate::budget::Budget;
use crate::bytes::malformed;

/// Deflate spends at least two bits on 258 bytes.
const BEST_RATIO: usize = 1032;

impl<'a> Member<'a> {
    /// Whether the member is deflated. Fails if it cannot be read, or cannot have the size it claims.
    #[inline]
    pub(crate) fn is_deflated(&self) -> Result<bool> {
        match self.method {
            _ if self.encrypted => Err(err!(Unsupported, "the member is encrypted")),
            STORED if self.len == self.stored_len => Ok(false),
            DEFLATED if self.len / BEST_RATIO <= self.stored_len => Ok(true),
            STORED | DEFLATED => Err(malformed(format_args!(
                "expected a member of {} bytes, found {}",
                self.len, self.stored_len
            ))),
            method => Err(err!(
                Unsupported,
                "expected a stored or deflated member, found the compression method {method}"
            )),
        }
    }

    /// The whole content.
    #[inline]
    pub(crate) fn content(&self, budget: &mut Budget<'_>) -> Result<Cow<'a, [u8]>> {
        if !self.is_deflated()? {
            return self.verify(self.data).map(|()| self.data.into());
        }
        budget.charge_bytes(self.len)?;
        let mut content = memory::try_zeroed(self.len)?;
        self.inflate_into(&mut content).map(|()| content.into())
    }

    /// Fills `content`, which has the length of this deflated member.
    pub(crate) fn inflate_into(&self, content: &mut [u8]) -> Result<()> {
        thread_local!(static DECOMPRESSOR: RefCell<Decompressor> = RefCell::new(Decompressor::new()));
        match DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.deflate_decompress(self.data, content))
        {
            Ok(len) if len == content.len() => self.verify(content),
            _ => Err(self.cannot_inflate()),
        }
    }

    /// The first `len` bytes, or all if there are fewer. They are not verified.
    pub(crate) fn start(&self, len: usize) -> Result<Cow<'a, [u8]>> {
        let len = len.min(self.len);
        if !self.is_deflated()? {
            return self.data.get(..len).map(Cow::from).ok_or_else(|| err!(Limit, "the header is too long"));
        }
        // libdeflate cannot inflate only a prefix.
        let start =
            miniz_oxide::inflate::decompress_to_vec_with_limit(self.data, len).unwrap_or_else(|error| {
                if error.status == miniz_oxide::inflate::TINFLStatus::HasMoreOutput {
                    error.output
                } else {
                    Vec::new()
                }
            });
        if start.len() == len { Ok(start.into()) } else { Err(self.cannot_inflate()) }
    }

    #[inline]
    fn verify(&self, content: &[u8]) -> Result<()> {
        match libdeflater::crc32(content) {
            found if found == self.crc => Ok(()),
            found => Err(malformed(format_args!(
                "the member is damaged: expected the CRC {:08x}, found {found:08x}",
                self.crc
            ))),
        }
    }

    #[cold]
    fn cannot_inflate(&self) -> Error {
        malformed(format_args!("the member is damaged: it does not inflate to its {} bytes", self.len))
    }
}
