//! JSON's `[]` does not show the sizes after an empty axis. A named axis there takes its size from the other fields.

use std::collections::HashMap;

use crate::value::Dims;
use crate::{Axis, AxisName, Field, Kind, Locate, Result, Tensor, Type, Value};

type Sizes = HashMap<AxisName, usize>;

/// Gives each named axis after an empty one the size that it has elsewhere in the struct.
pub(super) fn settle(fields: &[Field], values: &mut [Value<'_>]) -> Result<()> {
    let mut sizes = Sizes::new();
    fields.iter().zip(&*values).for_each(|(field, value)| learn(field.ty(), value, &mut sizes));
    fields
        .iter()
        .zip(values)
        .try_for_each(|(field, value)| apply(field.ty(), value, &sizes).in_field(field.name()))
}

/// [`settle`] for a value that stands alone.
pub(super) fn settle_alone(ty: Type<'_>, value: &mut Value<'_>) -> Result<()> {
    let mut sizes = Sizes::new();
    learn(ty, value, &mut sizes);
    apply(ty, value, &sizes)
}

/// How many axes nested lists show: those up to the first empty one.
fn shown(shape: &[usize]) -> usize {
    shape.iter().position(|&size| size == 0).map_or(shape.len(), |empty| empty + 1)
}

fn learn(ty: Type<'_>, value: &Value<'_>, sizes: &mut Sizes) {
    let mut note = |axis: &Axis, size: usize| {
        if let Axis::Named(name) = axis {
            sizes.entry(*name).or_insert(size);
        }
    };
    match (ty.kind(), value) {
        (Kind::List { len, item }, Value::List(items)) => {
            note(len, items.len());
            items.iter().for_each(|value| learn(item, value, sizes));
        }
        (Kind::Tensor { shape: axes, .. }, Value::Tensor(tensor)) => {
            let shape = tensor.shape();
            axes.iter().zip(&shape[..shown(shape)]).for_each(|(axis, &size)| note(axis, size));
        }
        _ => {}
    }
}

fn apply(ty: Type<'_>, value: &mut Value<'_>, sizes: &Sizes) -> Result<()> {
    match (ty.kind(), value) {
        (Kind::List { item, .. }, Value::List(items)) => {
            items.iter_mut().try_for_each(|value| apply(item, value, sizes))
        }
        (Kind::Tensor { shape: axes, .. }, Value::Tensor(tensor)) if tensor.shape().contains(&0) => {
            let mut shape = Dims::from_slice(tensor.shape());
            for (axis, size) in axes.iter().zip(&mut shape).skip(shown(tensor.shape())) {
                if let Axis::Named(name) = axis {
                    *size = sizes.get(name).copied().unwrap_or(*size);
                }
            }
            **tensor = Tensor::from_data(tensor.dtype(), &shape, false, tensor.clone().into_data())?;
            Ok(())
        }
        _ => Ok(()),
    }
}
