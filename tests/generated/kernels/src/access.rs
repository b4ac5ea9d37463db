//! The accesses that programs make, of which the host can record the stores.

use warpsmith_device::prelude::*;

/// A load that the compiler neither moves nor removes.
pub fn volatile<T: Copy>(value: &T) -> T {
    // SAFETY: a reference is valid to read.
    unsafe { core::ptr::read_volatile(value) }
}

/// `value`, through a real call and the stack, as constant-time code hides one from the optimiser.
#[inline(never)]
pub fn opaque<T: Copy>(value: T) -> T {
    volatile(&value)
}

/// The kinds of store.
pub trait Store {
    /// A plain one.
    fn put(&self, value: u32);
    /// A volatile one.
    fn put_volatile(&self, value: u32);
    /// An atomic sum.
    fn add(&self, value: u32);
}

impl Store for Global<u32> {
    fn put(&self, value: u32) {
        self.set(value);
        record(self);
    }

    fn put_volatile(&self, value: u32) {
        // SAFETY: the element is valid, and a program's slice is its thread's alone.
        unsafe { self.as_ptr().write_volatile(value) };
        record(self);
    }

    fn add(&self, value: u32) {
        self.atomic().fetch_add(value, Ordering::Relaxed);
        record(self);
    }
}

#[cfg(target_arch = "nvptx64")]
fn record(_: &Global<u32>) {}

#[cfg(not(target_arch = "nvptx64"))]
use host::record;
#[cfg(not(target_arch = "nvptx64"))]
pub use host::recording;

#[cfg(not(target_arch = "nvptx64"))]
mod host {
    use std::cell::RefCell;
    use std::vec::Vec;

    use super::Global;

    std::thread_local! {
        static STORES: RefCell<Option<Vec<(usize, u32)>>> = const { RefCell::new(None) };
    }

    pub fn record(element: &Global<u32>) {
        STORES.with_borrow_mut(|stores| {
            if let Some(stores) = stores {
                stores.push((element.as_ptr().addr(), element.get()));
            }
        });
    }

    /// Runs `work`, and gives the address and value of each store that it made to a `Global`.
    pub fn recording<T>(work: impl FnOnce() -> T) -> (T, Vec<(usize, u32)>) {
        STORES.set(Some(Vec::new()));
        (work(), STORES.take().unwrap_or_default())
    }
}
