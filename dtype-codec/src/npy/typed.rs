//! Rust types as arrays. Containers of plain numbers or plain structs take the typed fast path.

use dtype_core::ndarray::{ArrayView, Dimension};
use dtype_core::raw::{Dims, element_count};
use dtype_core::rules::{NamedAxes, check_value};
use dtype_core::typed::{Item, Sink, Source, TypeInfo, pack, unpack_all};
use dtype_core::{Axis, DType, Field, FieldType, Locate, Result, Value, err};

use super::descr::Descr;
use super::header::Header;
use super::load::{PARALLEL_BYTES, filled};
use super::read::{Payload, Plan, read};
use super::write::{Layout, write, write_plain_header};
use crate::budget::Budget;
use crate::bytes::append_zeros;

/// The field that holds `info`, with `rank` axes if the type leaves that open.
#[inline]
fn field_of(info: &TypeInfo, rank: usize) -> Field {
    match info.dtype() {
        Some(dtype) if info.any_rank => {
            let rank = rank.saturating_sub(info.lists.len());
            info.to_field().with_item(Field::tensor(
                "",
                dtype,
                std::iter::repeat_n(Axis::Any, rank).collect(),
            ))
        }
        _ => info.to_field(),
    }
}

/// Checks a value of the Rust type `info`, and gives its field.
#[inline]
pub(super) fn check(info: &TypeInfo, value: &Value<'_>) -> Result<Field> {
    fn rank(value: &Value<'_>) -> usize {
        match value {
            Value::List(items) => 1 + items.first().map_or(0, rank),
            _ => value.view().map_or(0, |tensor| tensor.shape.len()),
        }
    }
    let field = field_of(info, if info.any_rank { rank(value) } else { 0 });
    check_value(field.ty(), value, &mut NamedAxes::default())?;
    Ok(field)
}

#[inline]
pub(super) fn encode<'a, T: FieldType<'a>>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    let mut sink =
        ArraySink { info: T::INFO, needs_check: const { T::INFO.needs_check() }, out, result: Ok(()) };
    value.write_to(&mut sink);
    sink.result
}

/// Whether the items of `value` lie side by side, so that `to_value` need not copy them.
pub(super) fn is_contiguous<'a>(value: &impl FieldType<'a>) -> bool {
    struct Probe(bool);
    impl Sink for Probe {
        fn value(&mut self, _: &Value<'_>) {}

        fn items<'a, C: FieldType<'a>, T: FieldType<'a>, D: Dimension>(
            &mut self,
            _: &C,
            items: ArrayView<'_, T, D>,
        ) {
            self.0 = items.as_slice_memory_order().is_some();
        }
    }
    let mut probe = Probe(true);
    value.write_to(&mut probe);
    probe.0
}

/// Writes the one value that it is given as a whole file.
struct ArraySink<'o> {
    info: &'static TypeInfo,
    needs_check: bool,
    out: &'o mut Vec<u8>,
    result: Result<()>,
}

impl Sink for ArraySink<'_> {
    fn value(&mut self, value: &Value<'_>) {
        self.result = check(self.info, value).and_then(|field| write(field.ty(), value, self.out));
    }

    #[inline]
    fn items<'a, C: FieldType<'a>, T: FieldType<'a>, D: Dimension>(
        &mut self,
        container: &C,
        items: ArrayView<'_, T, D>,
    ) {
        let is_tensor = const { T::INFO.dtype().is_some() };
        // A tensor in Fortran order stays so in the file.
        let is_fortran = || is_tensor && !items.is_standard_layout() && items.t().is_standard_layout();
        match const { T::INFO.unchecked_size() } {
            Some(size) if !self.needs_check && !is_fortran() => {
                self.result = write_packed(items, size, self.out)
            }
            // A `Value` cannot represent an ndarray of structs or labels, so write the items one by one.
            _ if !is_tensor && C::INFO.lists.is_empty() => self.result = write_each(items, self.out),
            _ => self.value(&container.to_value()),
        }
    }
}

#[inline]
fn write_packed<'a, T: FieldType<'a>, D: Dimension>(
    items: ArrayView<'_, T, D>,
    size: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    match (const { T::INFO.dtype() }, T::INFO.shape) {
        (Some(dtype), []) => write_plain_header(dtype, items.shape(), out)?,
        (Some(dtype), inner) => {
            let shape =
                Dims::from_iter(items.shape().iter().copied().chain(inner.iter().filter_map(Axis::size)));
            write_plain_header(dtype, &shape, out)?
        }
        (None, _) => {
            let item = T::INFO.to_field();
            Layout::new(item.ty()).write_header(item.ty(), items.shape(), out)?
        }
    }
    match items.as_slice().and_then(T::slice_bytes) {
        Some(bytes) => out.extend_from_slice(bytes),
        None => pack(items.view(), append_zeros(out, items.len() * size)?),
    }
    Ok(())
}

fn write_each<'a, T: FieldType<'a>, D: Dimension>(
    items: ArrayView<'_, T, D>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let item = T::INFO.to_field();
    let (ty, mut layout) = (item.ty(), Layout::new(item.ty()));
    for (index, value) in items.iter().map(T::to_value).enumerate() {
        check_value(ty, &value, &mut NamedAxes::default())
            .and_then(|()| layout.measure(ty, &value, 0))
            .at_index(index)?;
    }
    layout.write_header(ty, items.shape(), out)?;
    items.iter().try_for_each(|item| layout.write(ty, &item.to_value(), out))
}

/// Reads the array of `header` as a `T`. `load` is as for [`read`].
#[inline]
pub(super) fn decode<'a, T: FieldType<'a>>(
    header: &Header,
    budget: &mut Budget<'_>,
    load: impl FnOnce(DType) -> Result<Payload<'a>>,
) -> Result<T> {
    T::read_from(&mut ArraySource { info: T::INFO, header, budget, load: Some(load) })
}

/// Reads a whole file as the one value that it is asked for.
struct ArraySource<'h, 'l, L> {
    info: &'static TypeInfo,
    header: &'h Header,
    budget: &'h mut Budget<'l>,
    load: Option<L>,
}

impl<'a, L: FnOnce(DType) -> Result<Payload<'a>>> ArraySource<'_, '_, L> {
    #[inline]
    fn take_load(&mut self) -> Result<L> {
        self.load.take().ok_or_else(|| err!(Usage, "an .npy file holds one value"))
    }

    #[inline]
    fn value(&mut self, load: impl FnOnce(DType) -> Result<Payload<'a>>) -> Result<Value<'a>> {
        let field = field_of(self.info, self.header.shape.len());
        read(field.ty(), self.header, &mut NamedAxes::default(), self.budget, load)
    }
}

impl<'a, L: FnOnce(DType) -> Result<Payload<'a>>> Source<'a> for ArraySource<'_, '_, L> {
    #[inline]
    fn read_with<T>(&mut self, convert: impl FnOnce(Value<'a>) -> Result<T>) -> Result<T> {
        let load = self.take_load()?;
        convert(self.value(load)?)
    }

    #[inline]
    fn items<C: FieldType<'a>, T: FieldType<'a>>(
        &mut self,
        build: fn(&[usize], Vec<T>) -> Result<C>,
    ) -> Result<C> {
        let (header, load) = (self.header, self.take_load()?);
        let is_list = !C::INFO.lists.is_empty();
        let has_single_items = T::INFO.lists.is_empty()
            && match T::INFO.item {
                Item::Struct(_) | Item::Label(_) => true,
                Item::Elements(dtype) => {
                    is_list && dtype == DType::Str && T::INFO.stackable && T::INFO.shape.is_empty()
                }
                Item::Image => false,
            };
        // NumPy gives `[]` the dtype `float64`. Only the path through `Value` accepts that for any list.
        let is_empty_list = is_list && header.data_len == 0 && matches!(header.descr, Descr::Plain(_));
        if !has_single_items || is_empty_list || self.info.needs_check() {
            // The container must own its elements. Copy a large array here, where several threads can do it.
            return C::from_value(self.value(|dtype| match load(dtype)? {
                Payload::Borrowed(bytes) if bytes.len() >= PARALLEL_BYTES && dtype != DType::Bool => {
                    let copy = |start: usize, part: &mut [u8]| {
                        part.copy_from_slice(&bytes[start..][..part.len()]);
                        Ok(())
                    };
                    filled(dtype, bytes.len(), copy).map(Payload::Owned)
                }
                payload => Ok(payload),
            })?);
        }
        let item = T::INFO.to_field();
        let plan = Plan::new(item.ty(), &header.descr, &[], &mut NamedAxes::default())?;
        let count = element_count(&header.shape)?;
        self.budget.charge_values(plan.value_count().saturating_mul(count as u64))?;
        let payload = load(DType::U8)?.into_c_order(header);
        if const { T::INFO.unchecked_size().is_some() }
            && let Some(packed) = plan.packed(payload.bytes(), header.descr.size())
        {
            return build(&header.shape, unpack_all(&packed, count));
        }
        let mut items = Vec::with_capacity(count);
        for (index, value) in plan.values(&payload, 0..header.data_len, count).enumerate() {
            items.push(value.and_then(T::from_value).at_index(index)?);
        }
        build(&header.shape, items)
    }
}
