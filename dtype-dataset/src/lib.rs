//! Parquet datasets, batches and the training loader of dtype.
