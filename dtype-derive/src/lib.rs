//! The Unischema derive of dtype.
