//! The memory behind `shared!`. It is handed from worker to worker and never freed, because safe
//! code can keep a reference to it in thread-local storage.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

use warpsmith_device::cpu::SharedKey;

/// More than a launch may ask for.
const DYNAMIC: SharedKey =
    SharedKey { site: std::ptr::null(), size: 256 << 10, align: 1024, layout: 0 };

#[derive(Default)]
struct Arrays(Vec<(SharedKey, *mut u8)>);

// SAFETY: the arrays move only when their system thread has ended, and every reference with it.
unsafe impl Send for Arrays {}

static SPARE: Mutex<Vec<Arrays>> = Mutex::new(Vec::new());

struct Owned(RefCell<Arrays>);

impl Drop for Owned {
    fn drop(&mut self) {
        SPARE.lock().unwrap_or_else(PoisonError::into_inner).push(self.0.take());
    }
}

thread_local! {
    static OWNED: Owned = {
        let spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Owned(RefCell::new(spare.unwrap_or_default()))
    };
}

/// This system thread's array for `key`. It starts with a pattern that stands out, since a GPU's
/// starts with anything.
pub(super) fn array(key: SharedKey) -> *mut u8 {
    OWNED.with(|owned| {
        let arrays = &mut owned.0.borrow_mut().0;
        if let Some(at) = arrays.iter().position(|(known, _)| *known == key) {
            // The running kernel's arrays drift to the front.
            arrays.swap(at, at / 2);
            return arrays[at / 2].1;
        }
        let layout = Layout::from_size_align(key.size.max(1), key.align).expect("it is a type's");
        // SAFETY: the size is not zero.
        let array = unsafe { alloc::alloc(layout) };
        if array.is_null() {
            alloc::handle_alloc_error(layout);
        }
        // SAFETY: it was just allocated.
        unsafe { array.write_bytes(0xcd, layout.size()) };
        arrays.insert(0, (key, array));
        array
    })
}

pub(super) fn dynamic(bytes: u32) -> *mut u8 {
    assert!(bytes as usize <= DYNAMIC.size, "the launch was checked against the device's limit");
    array(DYNAMIC)
}
