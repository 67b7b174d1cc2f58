//! The iterators of an epoch.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;

use dtype_core::{Error, Result, err};

use crate::api::batch::{Array, ArrayOptions, Batch, Exporter};
use crate::api::row::{Lead, Row};
use crate::load::{Cut, Selection, Stream};
use crate::order::Position;
use crate::table::SharedTable;

/// The batches of one epoch, read ahead on other threads. Its [`len`](ExactSizeIterator::len) is
/// known from the footers.
///
/// It ends after an error, and dropping it stops its threads.
#[must_use = "nothing is read until it is iterated"]
pub struct Batches<B>(pub(super) Stream<B>);

impl<T: 'static, L: Lead> Batches<Batch<T, L>> {
    pub(super) fn new(selection: Selection) -> Self {
        let span = L::WINDOWED.then_some(selection.settings().span as usize);
        let make = move |table: SharedTable, cuts: &[Cut]| {
            let shared = Arc::new(table);
            cuts.iter().map(|cut| Ok(Batch::new(shared.clone(), cut.rows.clone(), span))).collect()
        };
        Self(Stream::new(selection, Arc::new(make)))
    }

    /// The same batches as plain arrays that their taker owns and may change. The workers make them.
    ///
    /// # Errors
    /// Fails if `options` do not suit the schema.
    pub fn into_arrays(self, options: &ArrayOptions) -> Result<Batches<Vec<Array>>> {
        let selection = self.0.selection();
        let span = L::WINDOWED.then_some(selection.settings().span as usize);
        let exporter = Exporter::new(selection.schema(), span, options)?;
        let make = move |shared: SharedTable, cuts: &[Cut]| {
            exporter.export(shared.table, &Vec::from_iter(cuts.iter().map(|cut| cut.rows.clone())))
        };
        Ok(Batches(self.0.making(Arc::new(make))))
    }
}

impl<B: Send + 'static> Batches<B> {
    /// Runs `change` on each batch on the worker threads, and yields the results in order.
    ///
    /// Its second argument seeds random augmentation: it is another for each batch, rank, epoch, shuffle seed
    /// and `par_map` of a chain, and the same again after a resume. Its error reaches the caller as the
    /// source of a [`Callback`](dtype_core::ErrorKind::Callback) error, or as it is if it is an [`Error`]. Its panic is
    /// resumed in the caller, at that batch.
    pub fn par_map<U, E>(self, change: impl Fn(B, u64) -> Result<U, E> + Send + Sync + 'static) -> Batches<U>
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        Batches(self.0.mapped(move |batch, number, seed| {
            change(batch, seed).map_err(|error| match error.into().downcast::<Error>() {
                Ok(ours) => *ours,
                Err(theirs) => err!(Callback, "batch {number}: {theirs}").with_source(theirs),
            })
        }))
    }
}

/// The rows of one epoch, read ahead on other threads. It ends after an error.
#[must_use = "nothing is read until it is iterated"]
// A row is made on the thread that will drop it, which keeps the allocator's caches warm.
pub struct Rows<T: Row>(pub(super) Stream<Batch<T>>);

macro_rules! epoch_iterator {
    ($name:ident, $parameter:ident, [$($bound:tt)+], $item:ty, $finish:expr) => {
        impl<$parameter: $($bound)+> $name<$parameter> {
            /// The place after the last item that was taken. Reading ahead does not move it.
            pub fn position(&self) -> Position {
                self.0.position()
            }

            /// Goes on from `position`, in this or another process, without reading what came before.
            ///
            /// The position of any one rank will do for all, also with another number of ranks or another batch size.
            ///
            /// # Errors
            /// Fails if the position was taken on other data or with other settings.
            pub fn resume(self, position: &Position) -> Result<Self> {
                self.0.resume(position).map(Self)
            }

            /// Divides the remaining items into `count` runs, and keeps only the one at `index`. So the worker
            /// processes of one rank can share its epoch.
            ///
            /// # Panics
            /// Panics unless `index` is below `count`.
            pub fn part(self, index: usize, count: usize) -> Self {
                assert!(index < count, "there is no part {index} of {count}");
                Self(self.0.part(index as u64, count as u64))
            }

            /// Goes on after `count` more items, without reading those.
            pub fn after(self, count: usize) -> Self {
                Self(self.0.after(count as u64))
            }

            /// Reports now what the first item would: a setting that makes no sense.
            ///
            /// # Errors
            /// The first such fault.
            pub fn check_settings(&self) -> Result<()> {
                self.0.check()
            }

            /// Why each row that [`skip_bad_rows`](crate::Reader::skip_bad_rows) has left out so far is bad, with its
            /// file and row.
            pub fn bad_rows(&self) -> &[Error] {
                self.0.bad_rows()
            }

            /// Whether [`next`](Iterator::next) is sure to return without waiting.
            pub fn is_ready(&self) -> bool {
                self.0.is_ready()
            }
        }

        impl<$parameter: $($bound)+> Iterator for $name<$parameter> {
            type Item = Result<$item>;

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                self.0.next($finish)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.0.remaining(), Some(self.0.remaining()))
            }
        }

        impl<$parameter: $($bound)+> ExactSizeIterator for $name<$parameter> {}

        impl<$parameter: $($bound)+> FusedIterator for $name<$parameter> {}

        impl<$parameter: $($bound)+> fmt::Debug for $name<$parameter> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({} to come)", stringify!($name), self.0.remaining())
            }
        }
    };
}

epoch_iterator!(Batches, B, [Send + 'static], B, Ok);
epoch_iterator!(Rows, T, [Row], T::Owned, |batch: Batch<T>| batch.row(0));
