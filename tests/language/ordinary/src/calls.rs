use core::sync::atomic::AtomicU32;

use warpsmith_device::prelude::*;

use crate::put;

pub fn ackermann(m: u32, n: u32) -> u32 {
    match (m, n) {
        (0, n) => n + 1,
        (m, 0) => ackermann(m - 1, 1),
        (m, n) => ackermann(m - 1, ackermann(m, n - 1)),
    }
}

#[kernel]
pub fn recurse(m: u32, first: u32, out: Disjoint<u32>) {
    for (n, out) in out {
        *out = ackermann(m, first + n as u32);
    }
}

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
