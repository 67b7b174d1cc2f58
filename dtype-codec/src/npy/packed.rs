//! A fast path for structs of plain numbers: their fields are copied end to end, without building a `Value`.

use std::borrow::Cow;
use std::ops::Range;

use dtype_core::DType;
use dtype_core::raw::memory;

use super::descr::Plain;
use super::read::Plan;

/// Where a struct's fields lie in a stored element.
#[derive(Default)]
struct Runs {
    fields: Vec<Range<usize>>,
    bools: Vec<Range<usize>>,
}

impl Runs {
    fn add(&mut self, plan: &Plan<'_>, bytes: Range<usize>) -> Option<()> {
        match plan {
            Plan::Struct(_, fields) => {
                let start = bytes.start;
                return fields
                    .iter()
                    .try_for_each(|(_, part, plan)| self.add(plan, start + part.start..start + part.end));
            }
            Plan::Tensor { dtype: DType::Bool, .. } => self.bools.push(bytes.clone()),
            Plan::Scalar(_) | Plan::Tensor { plain: Plain { big_endian: false, .. }, .. } => {}
            _ => return None,
        }
        match self.fields.last_mut() {
            Some(last) if last.end == bytes.start => last.end = bytes.end,
            _ => self.fields.push(bytes),
        }
        Some(())
    }
}

impl Plan<'_> {
    /// Repacks stored elements of `size` bytes to hold just this struct's fields, in its order. `None` if a field needs
    /// conversion or is invalid, which the general reader then handles or reports.
    pub(super) fn packed<'b>(&self, stored: &'b [u8], size: usize) -> Option<Cow<'b, [u8]>> {
        let mut runs = Runs::default();
        runs.add(self, 0..size)?;
        let packed_size = Some(runs.fields.iter().map(Range::len).sum::<usize>()).filter(|&size| size > 0)?;
        let elements = || stored.chunks_exact(size);
        if runs
            .bools
            .iter()
            .any(|run| elements().flat_map(|element| &element[run.clone()]).any(|&byte| byte > 1))
        {
            return None;
        }
        if runs.fields.len() == 1 && packed_size == size {
            return Some(stored.into());
        }
        let mut packed = Vec::new();
        memory::try_reserve(&mut packed, elements().len() * packed_size).ok()?;
        for element in elements() {
            runs.fields.iter().for_each(|run| packed.extend_from_slice(&element[run.clone()]));
        }
        Some(packed.into())
    }
}
