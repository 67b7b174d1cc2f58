//! The system's allocator, with large blocks aligned to 64 bytes, so that JAX can share a batch's memory.
//!
//! Asking the system for that alignment would cost `calloc`'s untouched pages and `realloc`'s remapping. So each
//! block gets a margin, and the byte before its start says how much of the margin lies in front.

#![expect(unsafe_code, reason = "an allocator has no safe form")]

use std::alloc::{GlobalAlloc, Layout, System};

pub(crate) const ALIGNMENT: usize = 64;

/// Copying a smaller array to an aligned place costs next to nothing.
const LARGE: usize = 4096;

#[global_allocator]
static ALLOCATOR: Aligning = Aligning;

struct Aligning;

/// What is asked of the system, if it is not `layout` itself.
fn with_margin(layout: Layout) -> Option<Layout> {
    let is_large = layout.size() >= LARGE && layout.align() <= ALIGNMENT;
    Layout::from_size_align(layout.size() + ALIGNMENT, 1).ok().filter(|_| is_large)
}

fn margin(block: *mut u8) -> usize {
    ALIGNMENT - block.addr() % ALIGNMENT
}

/// # Safety
/// `block` is null, or has a margin.
unsafe fn start_in(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        return block;
    }
    // SAFETY: the margin is from 1 to `ALIGNMENT` bytes, and the block has that many to spare.
    unsafe {
        let start = block.add(margin(block));
        start.sub(1).write(margin(block) as u8);
        start
    }
}

// SAFETY: a layout decides whether its block has a margin, and callers free a block with the layout that it has.
// So the system gets back its own pointers and layouts, and each start is aligned and followed by the size asked for.
unsafe impl GlobalAlloc for Aligning {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        unsafe {
            with_margin(layout).map_or_else(|| System.alloc(layout), |wide| start_in(System.alloc(wide)))
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        unsafe {
            with_margin(layout)
                .map_or_else(|| System.alloc_zeroed(layout), |wide| start_in(System.alloc_zeroed(wide)))
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe {
            match with_margin(layout) {
                Some(wide) => System.dealloc(start.sub(start.sub(1).read().into()), wide),
                None => System.dealloc(start, layout),
            }
        }
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above. The caller vouches for the new size, and `kept` bytes lie in both blocks.
        unsafe {
            let (new_layout, kept) =
                (Layout::from_size_align_unchecked(size, layout.align()), size.min(layout.size()));
            match (with_margin(layout), with_margin(new_layout)) {
                (None, None) => System.realloc(start, layout, size),
                (Some(wide), Some(new_wide)) => {
                    let before = usize::from(start.sub(1).read());
                    let block = System.realloc(start.sub(before), wide, new_wide.size());
                    if !block.is_null() && margin(block) != before {
                        block.add(before).copy_to(block.add(margin(block)), kept);
                    }
                    start_in(block)
                }
                _ => {
                    let moved = self.alloc(new_layout);
                    if !moved.is_null() {
                        start.copy_to_nonoverlapping(moved, kept);
                        self.dealloc(start, layout);
                    }
                    moved
                }
            }
        }
    }
}
