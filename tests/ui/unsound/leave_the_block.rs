//! Lending shared memory, or a racy cell, to another system thread.

use warpsmith_device::prelude::*;

fn needs_sync<T: Sync>(_: &T) {}

#[kernel]
fn lend(global: &[Global<u32>]) {
    let slot = shared![u32];
    needs_sync(slot);
    needs_sync(&*slot.atomic());
    needs_sync(&global[0]);
}

fn main() {}
