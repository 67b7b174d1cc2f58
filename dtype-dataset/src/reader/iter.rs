//! The iterators of an epoch.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result};

use crate::load::{Recipe, Stream};
use crate::order::mix;
use crate::{Batch, Lead, Position, Row};

/// The batches of one epoch, read ahead on other threads. Its [`len`](ExactSizeIterator::len) is
/// known from the footers.
///
/// It ends after an error, and dropping it stops its threads.
#[must_use = "nothing is read until it is iterated"]
pub struct Batches<B>(pub(super) Stream<B>);

impl<T: 'static, L: Lead> Batches<Batch<T, L>> {
    pub(super) fn new(recipe: Recipe, size: Option<u64>) -> Self {
        let span = L::WINDOWED.then_some(recipe.settings.span as usize);
        Self(Stream::new(
            recipe,
            size,
            Arc::new(move |shared, rows, _| Ok(Batch::new(shared.clone(), rows, span))),
        ))
    }
}

impl<B: Send + 'static> Batches<B> {
    /// Runs `change` on each batch on the worker threads, and yields the results in order.
    ///
    /// Its second argument seeds random augmentation: it is another for each batch, rank, epoch
    /// and shuffle seed, and the same again after a resume. Its error reaches the caller as the
    /// source of an [`ErrorKind::Callback`], or as it is if it is an [`Error`]. Its panic is
    /// resumed in the caller, at that batch.
    pub fn par_map<U, E>(self, change: impl Fn(B, u64) -> Result<U, E> + Send + Sync + 'static) -> Batches<U>
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let settings = self.0.recipe.settings;
        Batches(self.0.mapped(move |batch, number| {
            let seed =
                mix([settings.seed.map_or(0, |seed| mix([seed])), settings.epoch, 4, settings.rank, number]);
            change(batch, seed).map_err(|error| match error.into().downcast::<Error>() {
                Ok(ours) => *ours,
                Err(theirs) => {
                    Error::new(ErrorKind::Callback, format!("batch {number}: {theirs}")).with_source(theirs)
                }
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
                self.0.next().map(|item| item.and_then($finish))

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
epoch_iterator!(Rows, T, [Row], T::Owned, |batch| batch.row(0));

/// The first `most` rows of a dataset, in batches of the sizes that are fastest to read. The rows
/// before a fault come before its error.
pub fn runs<T>(reader: &super::Reader<T>, most: u64) -> impl Iterator<Item = Result<Batch<T>>> + use<T> {
    let (scan, mut recipe) = (reader.recipe.scan.clone(), reader.recipe.clone());
    recipe.rows = crate::order::RowSet::all(scan.catalog.rows().min(most)).into();
    recipe
        .tables()
        .flat_map(move |(rows, table)| {
            let (table, faults) = match table {
                Ok(read) => read,
                Err(error) => return [Some(Err(error)), None],
            };
            let fault = crate::load::first_fault(&scan, faults, |position| rows.row(position));
            let sound = fault.as_ref().map_or(table.len, |(row, _)| *row);
            [
                Some(Ok(Batch::whole(scan.schema.clone(), table).slice(..sound))),
                fault.map(|(_, error)| Err(error)),
            ]
        })
        .flatten()
}
