//! From the pages of one leaf column to its values, with a shape for each tensor.

mod cache;
pub(crate) mod cells;
mod dictionary;
mod find_pages;
pub(crate) mod leaf;
pub(super) mod page;
mod page_start;
