//! Tensors that another tool stores as a struct of their elements and their sizes.

use dtype_core::raw::{Data, Dims, element_count};
use dtype_core::rules::{NamedAxes, check_tensor, unexpected};
use dtype_core::{Axis, DType, ErrorKind, Field, Result, Schema, Tensor, Type, Value};

use super::bind::Bound;
use crate::parquet::{FlatTensor, ShapedTensor};
use crate::table::{Body, ColumnData, Faults};

pub(super) struct Shaped {
    /// The struct that is read: the elements, and then the sizes.
    pub(super) members: Field,
    pub(super) bound: Bound,
    /// As in [`FlatTensor`].
    pub(super) permutation: Vec<usize>,
}

impl Shaped {
    pub(super) fn members(layout: &ShapedTensor, dtype: DType, is_nullable: bool) -> Result<Field> {
        let flat = |name: &str, dtype| Field::tensor(name, dtype, [Axis::Any].into_iter().collect());
        let size = |name: &&str| {
            if layout.size_members.len() == 1 {
                flat(name, DType::U64)
            } else {
                Field::scalar(*name, DType::U64)
            }
        };
        let fields =
            [flat(ShapedTensor::DATA, dtype)].into_iter().chain(layout.size_members.iter().map(size));
        let members = Field::structure("", Schema::new("", fields)?);
        Ok(if is_nullable { members.nullable() } else { members })
    }

    /// Turns a column of `self.members` into one of `ty`.
    pub(super) fn tensors(
        &self,
        structs: &ColumnData,
        ty: Type<'_>,
        faults: &mut Faults,
    ) -> Result<ColumnData> {
        let Body::Struct(members) = &structs.body else { unreachable!("the column was made for a struct") };
        let mut column = ColumnData::new(ty);
        column.reserve_nulls(structs.len)?;
        for slot in 0..structs.len {
            let is_whole = structs.is_valid(slot) && members.iter().all(|member| member.is_valid(slot));
            let tensor = is_whole.then(|| self.tensor(members, slot, ty)).transpose();
            let tensor = tensor.unwrap_or_else(|error| {
                faults.push((slot, error));
                None
            });
            column.push(&tensor.map_or(Value::Null, Value::from));
        }
        Ok(column)
    }

    fn tensor<'c>(&self, members: &'c [ColumnData], slot: usize, ty: Type<'_>) -> Result<Tensor<'c>> {
        let (data, sizes) = (members[0].tensors(), members[1..].iter().map(ColumnData::tensors));
        let sizes = sizes.flat_map(|sizes| &sizes.values.typed::<u64>()[sizes.elements(slot..slot + 1)]);
        let stored = Vec::from_iter(sizes.map(|size| usize::try_from(*size).unwrap_or(usize::MAX)));
        let (dtype, elements) = (data.values.dtype, data.elements(slot..slot + 1));
        if stored.len() != self.permutation.len() || element_count(&stored).ok() != Some(elements.len()) {
            let found = format_args!("{} elements with the shape {stored:?}", elements.len());
            return Err(unexpected(ErrorKind::Shape, ty, found));
        }
        let flat = FlatTensor { stored, permutation: self.permutation.clone() };
        let shape: Dims = flat.shape();
        check_tensor(ty, dtype, &shape, &mut NamedAxes::default())?;
        let elements = if flat.is_permuted() {
            Data::Owned(flat.to_c_order(dtype, data.values.raw(elements))?)
        } else {
            data.values.data(elements)
        };
        Ok(Tensor::from_data_unchecked(dtype, &shape, false, elements))
    }
}
