//! A field's Rust type, narrowed by its attributes at compile time.

use std::ops::Bound;

use super::fault::{self, Aspect, Fault};
use super::inline_name::InlineName;
use super::{Axis, Codec, Item, Number, TypeInfo};

/// A type with a field's attributes, where `shape` has `N` axes. As a `&'static` constant it owns those axes.
///
/// Building it never panics, so that a mistake gives only the error from [`assert`](Self::assert).
#[derive(Clone, Copy)]
pub struct Declared<const N: usize> {
    info: TypeInfo,
    /// The axes of `shape`, with each `_` replaced by the type's own axis.
    merged: [Axis; N],
    /// A bit for each [`Aspect`] that has an attribute.
    given: u16,
}

impl<const N: usize> Declared<N> {
    /// The type, with `shape = […]` if there is one.
    pub const fn new(info: &TypeInfo, shape: Option<[Axis; N]>) -> Self {
        let Some(merged) = shape else { return Self { info: *info, merged: [Axis::Any; N], given: 0 } };
        let mut declared = Self { info: *info, merged, given: 0 }.giving(Aspect::Shape);
        let mut index = 0;
        while index < N {
            if let (Axis::Any, Some(axis)) = (declared.merged[index], declared.axis_of_type(index)) {
                declared.merged[index] = axis;
            }
            index += 1;
        }
        declared
    }

    /// `codec = …`
    pub const fn codec(mut self, codec: Codec) -> Self {
        self.info.attributes.codec = codec;
        self.giving(Aspect::Codec)
    }

    /// `convert = rgb`
    pub const fn convert(mut self) -> Self {
        self.info.attributes.to_rgb = true;
        self.giving(Aspect::Convert)
    }

    /// `upright`
    pub const fn upright(mut self) -> Self {
        self.info.attributes.is_upright = true;
        self.giving(Aspect::Upright)
    }

    /// `zone = "…"`
    pub const fn zone(mut self, zone: &str) -> Self {
        self.info.attributes.zone = Some(InlineName::new(zone));
        self.giving(Aspect::Zone)
    }

    /// `finite`
    pub const fn finite(mut self) -> Self {
        self.info.attributes.constraints.is_finite = true;
        self.giving(Aspect::Finite)
    }

    /// `range = …`
    pub const fn range(mut self, start: Bound<Number>, end: Bound<Number>) -> Self {
        self.info.attributes.constraints =
            self.info.attributes.constraints.within(self.info.dtype(), start, end);
        self.giving(Aspect::Range)
    }

    /// `default = value`, but not a bare `default`.
    pub const fn default_value(self) -> Self {
        self.giving(Aspect::Default)
    }

    const fn giving(self, aspect: Aspect) -> Self {
        Self { given: self.given | 1 << aspect as u8, ..self }
    }

    const fn gives(&self, aspect: Aspect) -> bool {
        self.given >> aspect as u8 & 1 == 1
    }

    /// How many of the attribute's axes are list lengths: all of those, or none.
    const fn list_axes(&self) -> usize {
        let lists = self.info.lists.len();
        if !self.info.any_rank && N == lists + self.info.shape.len() { lists } else { 0 }
    }

    const fn axis_of_type(&self, index: usize) -> Option<Axis> {
        match index.checked_sub(self.list_axes()) {
            None => Some(self.info.lists[index]),
            Some(index) if index < self.info.shape.len() => Some(self.info.shape[index]),
            Some(_) => None,
        }
    }

    /// The narrowed type.
    pub const fn info(&'static self) -> TypeInfo {
        let mut info = self.info;
        if self.gives(Aspect::Shape) {
            let (lists, shape) = self.merged.split_at(self.list_axes());
            (info.shape, info.any_rank, info.has_declared_shape) = (shape, false, true);
            if !lists.is_empty() {
                info.lists = lists;
            }
        }
        info.stackable &= matches!(info.attributes.codec, Codec::Native);
        info.has_own_error |= self.fault().is_some();
        info
    }

    /// Panics if the first fault lies in `aspect`. A fault of an attribute that is not given lies in the type.
    #[track_caller]
    pub const fn assert(&self, aspect: Aspect) {
        if let Some(fault) = self.fault() {
            let culprit = if self.gives(fault.aspect) { fault.aspect } else { Aspect::Type };
            assert!(aspect as u8 != culprit as u8, "{}", fault.message());
        }
    }

    const fn fault(&self) -> Option<Fault> {
        let info = &self.info;
        if info.has_own_error {
            return None;
        }
        if let Some(refusal) = info.refusal {
            return Some(Fault::new(Aspect::Type, refusal));
        }
        if let Some(fault) = self.shape_fault() {
            return Some(fault);
        }
        if self.gives(Aspect::Default) && info.nullable & 1 == 1 {
            return Some(Fault::new(Aspect::Default, fault::DEFAULT_ON_OPTION));
        }
        let shape =
            if self.gives(Aspect::Shape) { self.merged.split_at(self.list_axes()).1 } else { info.shape };
        info.attributes.fault(info.dtype(), matches!(info.item, Item::Image), shape, info.lists.len())
    }

    const fn shape_fault(&self) -> Option<Fault> {
        let (rank, lists) = (self.info.shape.len(), self.info.lists.len());
        match (self.gives(Aspect::Shape), self.info.any_rank) {
            (false, true) => {
                return Some(Fault::new(
                    Aspect::Type,
                    "this type does not tell its rank; add a shape such as `#[unischema(shape = [_, _])]`",
                ));
            }
            (false, false) | (true, true) => return None,
            (true, false) => {}
        }
        if N != rank && N != lists + rank {
            let fault = Fault::new(Aspect::Shape, "`shape` has ").axes(N).text(", but the type has ");
            return Some(match (rank, lists) {
                (0, 0) => fault.text("none; remove `shape`"),
                (0, _) | (_, 0) => fault.number(rank + lists).text("; give one entry for each axis"),
                _ => fault
                    .number(rank)
                    .text(", or ")
                    .number(rank + lists)
                    .text(" with its lists; give one entry for each axis"),
            });
        }
        let mut index = 0;
        while index < N {
            if let Some(Axis::Fixed(size)) = self.axis_of_type(index)
                && !matches!(self.merged[index], Axis::Fixed(declared) if declared == size)
            {
                let fault =
                    Fault::new(Aspect::Shape, "the type fixes axis ").number(index).text(" at ").number(size);
                let fault = match self.merged[index] {
                    Axis::Fixed(declared) => fault.text(", but `shape` says ").number(declared),
                    _ => fault.text(", so it cannot be named"),
                };
                return Some(fault.text("; write ").number(size).text(" or `_`"));
            }
            index += 1;
        }
        None
    }
}
