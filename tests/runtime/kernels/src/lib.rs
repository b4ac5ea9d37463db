//! The kernels of the runtime's tests.

#![no_std]
#![cfg_attr(target_os = "cuda", feature(asm_experimental_arch))]
#![expect(missing_docs, reason = "the tests say what each is for")]

pub mod forks;
pub mod spins;

use warpsmith_device::prelude::*;

pub mod stencils;

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(u8)]
pub enum Colour {
    Red = 3,
    Blue = 9,
}

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
#[repr(C)]
pub struct Padded {
    pub small: u8,
    pub large: u64,
}

#[kernel]
pub fn add(addend: u32, y: Disjoint<u32>) {
    for (_, y) in y {
        *y = y.wrapping_add(addend);
    }
}

#[kernel]
pub fn add_float(addend: f32, y: Disjoint<f32>) {
    for (_, y) in y {
        *y += addend;
    }
}

#[kernel]
pub fn double(y: Disjoint<u32>) {
    for (_, y) in y {
        *y *= 2;
    }
}

/// No two of these commute, so any change of order shows.
#[kernel]
pub fn mix(addend: u32, x: &[u32], y: Disjoint<u32>) {
    for (i, y) in y {
        *y = y.wrapping_mul(3).wrapping_add(x[i]).wrapping_add(addend);
    }
}

#[kernel]
pub fn sum(x: &[u32], total: Disjoint<u32>) {
    for (_, total) in total {
        *total = x.iter().sum();
    }
}

#[kernel]
pub fn refuse(value: u32, y: Disjoint<u32>) {
    for (_, y) in y {
        assert!(*y != value, "bad value");
    }
}

#[kernel]
pub fn add_high_index(y: Disjoint<u8>) {
    for (i, y) in y {
        *y += 1 + (i >> 32) as u8;
    }
}

/// # Safety
/// `address` holds a number, and one thread is launched.
#[kernel]
pub unsafe fn increment_at(address: *mut u32) {
    // SAFETY: the caller's promise.
    unsafe { *address += 1 };
}

#[kernel]
pub fn push_odd(x: &[u32], out: Append<u32>) {
    thread::indices(x.len()).filter(|&i| x[i] % 2 == 1).for_each(|i| out.push(x[i]));
}

#[kernel]
pub fn push_unequal(value: u32, x: &[u32], out: Append<u32>) {
    thread::indices(x.len()).filter(|&i| x[i] != value).for_each(|i| out.push(x[i]));
}

/// Writes the grid and the block.
fn write_shape(out: Disjoint<[usize; 6]>) {
    let (grid, block) = (grid::dim(), block::dim());
    for (_, out) in out {
        *out = [grid.x, grid.y, grid.z, block.x, block.y, block.z];
    }
}

#[kernel]
pub fn shape(out: Disjoint<[usize; 6]>) {
    write_shape(out);
}

#[kernel(block = [8, 4])]
pub fn fixed_shape(out: Disjoint<[usize; 6]>) {
    write_shape(out);
}

#[kernel(max_threads = 64)]
pub fn small_shape(out: Disjoint<[usize; 6]>) {
    write_shape(out);
}

/// Sets every word of dynamic shared memory to 1, and sums them.
#[kernel]
pub fn count_shared(total: Disjoint<u32>) {
    let words = shared![u32; ..];
    for word in words.iter().skip(thread::rank()).step_by(block::size()) {
        word.set(1);
    }
    block::sync();
    for (_, total) in total {
        *total = words.iter().map(Shared::get).sum();
    }
}

/// Counts the threads, and after a grid-wide barrier adds 1 to each element if all are counted.
#[kernel(cooperative)]
pub fn roll_call(fail: bool, present: &[Atomic<u32>], y: Disjoint<u32>) {
    assert!(!fail || thread::index() != 0, "absent");
    present[0].fetch_add(1, Ordering::Relaxed);
    grid::sync();
    for (_, y) in y {
        *y += u32::from(present[0].load(Ordering::Relaxed) as usize == thread::count());
    }
}

/// Only the instance for 1 is compiled for the GPU.
#[kernel]
pub fn add_constant<const N: u32>(y: Disjoint<u32>) {
    for (_, y) in y {
        *y += N;
    }
}

instantiate!(add_constant::<1>);

#[kernel]
pub fn scale(factor: u32, y: Disjoint<u32>) {
    for (_, y) in y {
        *y *= factor;
    }
}

#[kernel]
pub fn halve(y: Disjoint<f64>) {
    for (_, y) in y {
        *y /= 2.0;
    }
}

/// Each thread writes 1 at its own index only, so a block that never starts leaves zeros.
#[kernel]
pub fn mark_own(mut y: Disjoint<u32>) {
    if let Some((_, y)) = y.mine() {
        *y = 1;
    }
}

/// Its parameters are too large for Vulkan's push constants.
#[kernel]
pub fn look_up(table: [u32; 100], y: Disjoint<u32>) {
    for (_, y) in y {
        *y = table[*y as usize];
    }
}

/// As `mix`; but unless `code` is 0, the first element's thread panics with it.
#[kernel]
pub fn mix_or_fail(code: u32, addend: u32, x: &[u32], y: Disjoint<u32>) {
    for (i, y) in y {
        assert!(code == 0 || i != 0, "code {code}.");
        *y = y.wrapping_mul(3).wrapping_add(x[i]).wrapping_add(addend);
    }
}

#[kernel]
pub fn pick(table: &[u32], indices: &[u32], y: Disjoint<u32>) {
    for (i, y) in y {
        *y = table[indices[i] as usize];
    }
}

#[kernel]
pub fn set_matrix(value: u32, y: DisjointMatrix<u32>) {
    for (_, y) in y {
        *y = value;
    }
}

/// # Safety
/// `address` holds a number, and one thread is launched.
#[kernel]
pub unsafe fn refuse_at(address: *mut u32) {
    // SAFETY: the caller's promise.
    assert!(unsafe { *address } != 7, "bad value");
}

#[kernel]
pub fn push_or_fail(code: u32, x: &[u32], out: Append<u32>) {
    thread::indices(x.len()).for_each(|i| out.push(x[i]));
    assert!(code == 0, "code {code}.");
}

/// Pauses a few times before it adds 1, as a wait for another thread would.
#[kernel]
pub fn add_after_pauses(y: Disjoint<u32>) {
    (0..3).for_each(|_| thread::pause(0));
    for (_, y) in y {
        *y += 1;
    }
}

/// Waits until `flag[0]` is set. If it gives up first, it sets `flag[1]`.
#[kernel]
pub fn wait_for_flag(most_turns: u32, flag: &[Atomic<u32>]) {
    for _ in 0..most_turns {
        if flag[0].load(Ordering::Relaxed) != 0 {
            return;
        }
        thread::pause(0);
    }
    flag[1].store(1, Ordering::Relaxed);
}

static STATE: Atomic<u32> = Atomic::new(0);
static OTHER_STATE: Atomic<u32> = Atomic::new(0);

#[kernel]
pub fn set_state(code: u32, value: u32) {
    assert!(code == 0, "code {code}.");
    STATE.store(value, Ordering::Relaxed);
}

#[kernel]
pub fn get_state(code: u32, y: Disjoint<u32>) {
    assert!(code == 0, "code {code}.");
    for (_, y) in y {
        *y = STATE.load(Ordering::Relaxed);
    }
}

#[kernel]
pub fn swap_other_state(value: u32, y: Disjoint<u32>) {
    for (_, y) in y {
        *y = OTHER_STATE.swap(value, Ordering::Relaxed);
    }
}

#[kernel]
pub fn count_lanes(y: Disjoint<u32>) {
    let lanes = warp::ballot(true).count_ones();
    for (_, y) in y {
        *y = lanes;
    }
}
