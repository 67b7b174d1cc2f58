//! A column as arrays: stacked, padded or ragged.

use std::ops::Range;

use dtype_core::ndarray::{Array, Array2, ArrayView, Dimension};
use dtype_core::raw::{Data, Dims, dimension, element_count};
use dtype_core::rules::describe;
use dtype_core::{ColumnType, Element, Error, Kind, Result, Scalar, Tensor, Type, err};

use super::column::Column;
use crate::api::row::Lead;
use crate::table::{Body, ColumnData, Pool, Shapes, declared_sizes};

/// A column whose rows each keep their own shape.
#[derive(Clone, Debug)]
pub struct Ragged<'b, E, D> {
    values: &'b [E],
    offsets: Vec<usize>,
    shapes: Vec<Option<D>>,
}

impl<'b, E, D: Dimension> Ragged<'b, E, D> {
    /// All elements, row after row in C order.
    pub fn values(&self) -> &'b [E] {
        self.values
    }

    /// Row `i` has the values `offsets[i]..offsets[i + 1]`.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// A view of `row`; `None` if it is null or past the end.
    pub fn get(&self, row: usize) -> Option<ArrayView<'b, E, D>> {
        ArrayView::from_shape(
            self.shapes.get(row)?.clone()?,
            &self.values[self.offsets[row]..self.offsets[row + 1]],
        )
        .ok()
    }

    /// A view of each row; `None` for a null.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<ArrayView<'b, E, D>>> {
        (0..self.shapes.len()).map(|row| self.get(row))
    }
}

/// A column by Hugging Face's rule. Unlike the other forms, which one it is depends on the rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Consolidated<'b, E, D: Dimension, S: Dimension> {
    /// All rows have one shape, and none is null.
    Stacked(ArrayView<'b, E, S>),
    /// A view of each row; `None` for a null.
    Listed(Vec<Option<ArrayView<'b, E, D>>>),
}

type Stacked<F, L> = <L as Lead>::Stacked<<F as ColumnType>::Dim>;
pub(super) type StackedView<'b, F, L> = ArrayView<'b, <F as ColumnType>::Elem, Stacked<F, L>>;
pub(super) type Padded<F, L> = (Array<<F as ColumnType>::Elem, Stacked<F, L>>, Array2<usize>);
type ConsolidatedOf<'b, F, L> =
    Consolidated<'b, <F as ColumnType>::Elem, <F as ColumnType>::Dim, Stacked<F, L>>;

impl<'b, F: ColumnType<Elem: Element>, L: Lead> Column<'b, F, L> {
    /// All rows as one view, with the rows on the first axis. It copies nothing.
    ///
    /// # Errors
    /// Names the first row that is null or has another shape than the first.
    pub fn stacked(&self) -> Result<StackedView<'b, F, L>> {
        let shape = self.stacked_shape()?;
        Ok(ArrayView::from_shape(dimension::<Stacked<F, L>>(&shape)?, self.values())
            .expect("the rows fill the shape"))
    }

    /// A copy in which every row is filled up with `fill` to the largest size of each axis, and
    /// each row's own sizes. A null is all `fill`, with sizes of 0.
    ///
    /// # Panics
    /// Panics where [`try_padded`](Self::try_padded) fails.
    pub fn padded(&self, fill: F::Elem) -> Padded<F, L> {
        self.try_padded(fill).unwrap_or_else(|error| panic!("{error}"))
    }

    /// [`padded`](Self::padded) for rows of untrusted sizes.
    ///
    /// # Errors
    /// Fails if the result is too large for any array, or for the memory.
    pub fn try_padded(&self, fill: F::Elem) -> Result<Padded<F, L>> {
        let padded = self.data.padded(self.ty, self.slots.clone(), Scalar::new(fill), &Pool::new(0))?;
        let shapes = Array2::from_shape_vec((self.len(), padded.largest.len()), padded.shapes);
        let shape = self.with_lead(&padded.largest);
        let elements =
            Tensor::from_data_unchecked(F::Elem::DTYPE, &shape, false, Data::Owned(padded.elements));
        Ok((elements.into_array()?, shapes.expect("each row has a shape")))
    }

    /// The flat values with each row's offset and shape. It copies no values.
    ///
    /// # Errors
    /// Fails only for a list column, if the items of one row differ in shape or are null.
    pub fn ragged(&self) -> Result<Ragged<'b, F::Elem, F::Dim>> {
        let mut offsets = Vec::with_capacity(self.len() + 1);
        offsets.push(0);
        let shape = |(row, slot): (usize, usize)| {
            let cell = Column::<F, L>::new(self.ty, self.data, slot..slot + 1, None);
            offsets.push(offsets[row] + cell.elements().1.len());
            let shape = self.data.is_valid(slot).then(|| common_shape(self.ty, self.data, slot..slot + 1));
            let shape = shape.transpose().map_err(|(_, error)| self.locate(error, row))?;
            shape.map(|shape| dimension(&shape)).transpose()
        };
        let shapes = self.slots.clone().enumerate().map(shape).collect::<Result<_>>()?;
        Ok(Ragged { values: self.values(), offsets, shapes })
    }

    /// [`stacked`](Self::stacked) where that works, and else a view of each row.
    ///
    /// # Errors
    /// As [`ragged`](Self::ragged).
    pub fn consolidate(&self) -> Result<ConsolidatedOf<'b, F, L>> {
        self.stacked()
            .map(Consolidated::Stacked)
            .or_else(|_| Ok(Consolidated::Listed(self.ragged()?.iter().collect())))
    }
}

impl<'b, F, L> Column<'b, F, L> {
    /// [`stacked`](Self::stacked) for any dtype, strings included, as a tensor that borrows.
    ///
    /// # Errors
    /// As [`stacked`](Self::stacked), and on a struct.
    pub fn to_tensor(&self) -> Result<Tensor<'b>> {
        let dtype = self.dtype().ok_or_else(|| self.refusal("tensors"))?;
        let (shape, (tensors, elements)) = (self.stacked_shape()?, self.elements());
        Ok(Tensor::from_data_unchecked(dtype, &shape, false, tensors.values.data(elements)))
    }

    #[inline]
    fn stacked_shape(&self) -> Result<Dims> {
        let shape = common_shape(self.ty, self.data, self.slots.clone())
            .map_err(|(slot, error)| self.locate(error, slot - self.slots.start))?;
        self.count(&shape).map(|_| self.with_lead(&shape))
    }

    /// The elements of all rows at `shape` each. The leading axes may take an array past NumPy's rank.
    #[inline]
    fn count(&self, shape: &[usize]) -> Result<usize> {
        let nonzero = shape.iter().fold(1, |product: usize, size| product.saturating_mul((*size).max(1)));
        element_count(&[self.len(), nonzero, usize::from(!shape.contains(&0))])
    }

    #[inline]
    fn with_lead(&self, shape: &[usize]) -> Dims {
        let mut full = Dims::new();
        full.push(self.len() / self.span.unwrap_or(1));
        full.extend(self.span.into_iter().chain(shape.iter().copied()));
        full
    }

    fn locate(&self, error: Error, row: usize) -> Error {
        error.in_field(self.ty.field().name()).in_row(row as u64)
    }
}

/// The shape, lists included, that all `slots` have; or the first that is null or differs.
#[inline]
fn common_shape(ty: Type<'_>, data: &ColumnData, slots: Range<usize>) -> Result<Dims, (usize, Error)> {
    const HINT: &str = "use `padded` or `ragged`";
    if slots.is_empty() {
        return Ok(declared_sizes(ty));
    }
    let null = data.first_null(slots.clone());
    let before_null = slots.start..null.unwrap_or(slots.end);
    let shape = match (&data.body, ty.kind()) {
        _ if before_null.is_empty() => Dims::new(),
        (Body::Tensors(tensors), _) => {
            let first = tensors.shape(slots.start);
            if let Shapes::Varying { .. } = tensors.shapes
                && let Some(slot) = before_null.clone().find(|&slot| tensors.shape(slot) != first)
            {
                let [expected, found] =
                    [first, tensors.shape(slot)].map(|shape| describe(tensors.values.dtype, shape));
                return Err((slot, err!(Shape, "expected {expected}, as before, found {found}; {HINT}")));
            }
            Dims::from_slice(first)
        }
        (Body::List { offsets, items }, Kind::List { item, .. }) => {
            let len = |slot: usize| offsets[slot + 1] - offsets[slot];
            let odd = before_null.clone().find(|&slot| len(slot) != len(slots.start));
            let mut shape =
                common_shape(item, items, offsets[slots.start]..offsets[odd.unwrap_or(before_null.end)])
                    .map_err(|(item, error)| (offsets.partition_point(|start| *start <= item) - 1, error))?;
            if let Some(slot) = odd {
                let (before, found) = (len(slots.start), len(slot));
                let error =
                    err!(Shape, "expected a list of {before}, as before, found one of {found}; {HINT}");
                return Err((slot, error));
            }
            shape.insert(0, len(slots.start));
            shape
        }
        _ => unreachable!("a column of elements holds no struct"),
    };
    null.map_or(Ok(shape), |slot| Err((slot, err!(Null, "expected a value to stack, found null; {HINT}"))))
}
