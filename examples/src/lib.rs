//! Runnable programs that use dtype.
