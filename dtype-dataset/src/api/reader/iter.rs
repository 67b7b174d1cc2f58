//! The iterators of an epoch.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;

use dtype_core::{Error, Result, err};

use crate::api::batch::Batch;
use crate::api::row::{Lead, Row};
use crate::load::{Selection, Stream};
use crate::order::Position;

/// The batches of one epoch, read ahead on other threads. Its [`len`](ExactSizeIterator::len) is
/// known from the footers.
///
/// It ends after an error, and dropping it stops its threads.
#[must_use = "nothing is read until it is iterated"]
pub struct Batches<B>(pub(super) Stream<B>);

impl<T: 'static, L: Lead> Batches<Batch<T, L>> {
    pub(super) fn new(selection: Selection) -> Self {
        let span = L::WINDOWED.then_some(selection.settings.span as usize);
        Self(Stream::new(
            selection,
            Arc::new(move |shared, rows, _| Ok(Batch::new(shared.clone(), rows, span))),
        ))
    }
}

impl<B: Send + 'static> Batches<B> {
    /// Runs `change` on each batch on the worker threads, and yields the results in order.
    ///
    /// Its second argument seeds random augmentation: it is another for each batch, rank, epoch, shuffle seed
    /// and `par_map` of a chain, and the same again after a resume. Its error reaches the caller as the
    /// source of an [`ErrorKind::Callback`], or as it is if it is an [`Error`]. Its panic is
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
            /// # Errors
            /// Fails if the position was taken on other data or with other settings.
            pub fn resume(self, position: &Position) -> Result<Self> {
                self.0.resume(position).map(Self)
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
