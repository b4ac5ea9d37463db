use core::sync::atomic::{AtomicPtr, AtomicU32};

use warpsmith_device::prelude::*;

use crate::put;

trait Animal {
    fn legs(&self) -> u32;
}

struct Bird;
struct Centipede(u32);

impl Animal for Bird {
    fn legs(&self) -> u32 {
        2
    }
}

impl Animal for Centipede {
    fn legs(&self) -> u32 {
        2 * self.0
    }
}

#[kernel]
pub fn dynamic(segments: u32, out: Disjoint<[u32; 3]>) {
    let animals: [&dyn Animal; 2] = [&Bird, &Centipede(segments)];
    let functions: [fn(u32) -> u32; 3] = [|x| x + 1, u32::isqrt, u32::reverse_bits];
    let closures: [&dyn Fn(u32) -> u32; 2] = [&|x| x + segments, &|x| x * segments];
    for (i, out) in out {
        *out = [animals[i % 2].legs(), functions[i % 3](segments), closures[i % 2](i as u32)];
    }
}

static CHOSEN: AtomicPtr<fn(u32) -> u32> = AtomicPtr::new(core::ptr::null_mut());

#[kernel]
pub fn choose_function(index: usize) {
    static FUNCTIONS: [fn(u32) -> u32; 2] = [|x| 3 * x, |x| x / 3];
    CHOSEN.store((&raw const FUNCTIONS[index]).cast_mut(), Ordering::Relaxed);
}

/// Calls the chosen function if there is one, and otherwise one of its own of that type.
#[kernel]
pub fn call_chosen(x: u32, out: Disjoint<u32>) {
    // SAFETY: it is null, or points at a static that is never written.
    let chosen = unsafe { CHOSEN.load(Ordering::Relaxed).as_ref() };
    put(out, chosen.copied().unwrap_or(u32::isqrt)(x));
}

#[inline(never)]
fn sum_in_block(value: u32) -> u32 {
    block::sum(value)
}

#[kernel]
pub fn barrier_in_a_call(out: Disjoint<u32>) {
    put(out, sum_in_block(1) + sum_in_block(thread::rank() as u32));
}

#[inline(never)]
fn bump(cell: &AtomicU32, by: u32) -> u32 {
    cell.fetch_add(by, Ordering::AcqRel) + cell.load(Ordering::Acquire)
}

/// A GPU's atomic instructions do not reach a thread's stack.
#[kernel]
pub fn atomic_on_the_stack(global: &[AtomicU32], out: Disjoint<u32>) {
    let own = AtomicU32::new(10);
    let cell = global.get(thread::index()).unwrap_or(&own);
    put(out, bump(core::hint::black_box(cell), 3));
}

struct Note<'a>(&'a core::cell::Cell<u32>, u32);

impl Drop for Note<'_> {
    fn drop(&mut self) {
        self.0.set(10 * self.0.get() + self.1);
    }
}

#[kernel]
pub fn drop_order(early: bool, out: Disjoint<u32>) {
    let order = core::cell::Cell::new(0);
    {
        let (first, _second) = (Note(&order, 1), Note(&order, 2));
        if early {
            drop(first);
        }
    }
    put(out, order.get());
}
