//! The rows of the six workloads, and the sum that stands in for using their values.

use dtype::ndarray::{Array2, Array3};
use dtype::{Batch, Element, Encoded, Unischema};
use serde::{Deserialize, Serialize};

/// The sum of the elements' bits, wrapped at their width. Every tool can do it as fast as memory
/// allows and in any order, so that it neither hides a reader's time nor rounds.
pub(crate) fn sum<T: Element>(elements: &[T]) -> u64 {
    let bytes: &[u8] = bytemuck::cast_slice(elements);
    match size_of::<T>() {
        1 => bytes.iter().fold(0u8, |sum, byte| sum.wrapping_add(*byte)).into(),
        2 => bytes
            .as_chunks()
            .0
            .iter()
            .fold(0u16, |sum, bits| sum.wrapping_add(u16::from_le_bytes(*bits)))
            .into(),
        4 => bytes
            .as_chunks()
            .0
            .iter()
            .fold(0u32, |sum, bits| sum.wrapping_add(u32::from_le_bytes(*bits)))
            .into(),
        _ => bytes.as_chunks().0.iter().fold(0u64, |sum, bits| sum.wrapping_add(u64::from_le_bytes(*bits))),
    }
}

pub(crate) trait Summed: Sized {
    fn sum_of_batch(batch: &Batch<Self>) -> u64;
    fn sum_of_row(&self) -> u64;
}

macro_rules! tensor_row {
    ($name:ident, $(#[$attribute:meta])* $type:ty) => {
        #[derive(Unischema)]
        pub(crate) struct $name {
            id: i64,
            $(#[$attribute])*
            x: $type,
        }

        impl Summed for $name {
            fn sum_of_batch(batch: &Batch<Self>) -> u64 {
                sum(batch.column(Self::FIELDS.x).values())
            }

            fn sum_of_row(&self) -> u64 {
                sum(dtype::ndarray::ArrayView::from(&self.x).to_slice().unwrap())
            }
        }
    };
}

tensor_row!(Embedding, #[unischema(shape = [768])] Vec<f32>);
tensor_row!(Tokens, Vec<i32>);
tensor_row!(Lidar, #[unischema(shape = [_, 3])] Array2<f32>);
tensor_row!(Pixels, #[unischema(shape = [32, 32, 3])] Array3<u8>);
tensor_row!(Photo, #[unischema(shape = [224, 224, 3], codec = jpeg(quality = 90))] Array3<u8>);

#[derive(Unischema)]
pub(crate) struct PhotoFile {
    id: i64,
    #[unischema(shape = [224, 224, 3], codec = jpeg(quality = 90))]
    x: Encoded<Array3<u8>>,
}

macro_rules! record {
    (numbers: $($number:ident: $type:ty),*; texts: $($text:ident: $text_type:ty),*) => {
        #[derive(Unischema, Serialize, Deserialize)]
        pub(crate) struct Record {
            $($number: $type,)*
            $($text: $text_type,)*
        }

        impl Summed for Record {
            fn sum_of_batch(batch: &Batch<Self>) -> u64 {
                0u64 $(.wrapping_add(sum(batch.column(Self::FIELDS.$number).values())))*
                    $(.wrapping_add(sum(batch.column(Self::FIELDS.$text).bytes())))*
            }

            fn sum_of_row(&self) -> u64 {
                std::hint::black_box(self).id as u64
            }
        }
    };
}

record! {
    numbers: id: i64, time: i64, user: i64, views: Option<i64>,
        i0: i32, i1: i32, i2: i32, i3: i32, i4: i32, i5: i32, i6: Option<i32>, i7: Option<i32>,
        f0: f32, f1: f32, f2: f32, f3: f32, f4: f32, f5: f32, f6: f32, f7: f32, f8: f32, f9: f32,
        f10: Option<f32>, f11: Option<f32>, d0: f64, d1: f64, d2: f64, d3: f64, price: f64, d5: Option<f64>,
        b0: bool, b1: bool, small: u8, medium: i16;
    texts: country: String, device: String, city: String, tag: Option<String>, name: String, note: Option<String>
}
