//! The global allocator, on the driver's device heap.

use core::alloc::{GlobalAlloc, Layout};

unsafe extern "C" {
    fn malloc(size: usize) -> *mut u8;
    fn free(block: *mut u8);
}

/// What `malloc` guarantees.
const NATURAL_ALIGN: usize = 16;

/// The device heap.
pub struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: blocks come from `malloc`. A stricter alignment is met inside a larger block, whose own
// address is kept just below the one that is handed out.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let padding = if layout.align() > NATURAL_ALIGN { layout.align() } else { 0 };
        // SAFETY: `malloc` takes any size, and a layout's size plus its alignment fits a `usize`.
        let block = unsafe { malloc(layout.size() + padding) };
        if padding == 0 || block.is_null() {
            return block;
        }
        // SAFETY: this skips from 16 to `padding` bytes, which leaves room for a pointer.
        unsafe {
            let aligned = block.add(padding - block.addr() % padding);
            aligned.cast::<*mut u8>().sub(1).write(block);
            aligned
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        let is_padded = layout.align() > NATURAL_ALIGN;
        // SAFETY: `start` came from `alloc`, with this layout.
        unsafe { free(if is_padded { start.cast::<*mut u8>().sub(1).read() } else { start }) }
    }
}
