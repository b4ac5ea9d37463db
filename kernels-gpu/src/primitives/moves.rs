//! Kernels that move each element once: map, gather, scatter and transpose.

use warpsmith_device::prelude::*;

use super::tiling::unrolled;

/// The elements that a thread of these kernels moves, so that several loads are in flight.
pub const PER_THREAD: usize = 4;

/// Sets each element of `output` to `f` of the element of `input` at its place.
#[kernel]
pub fn map<T: Plain, U: Plain, F: Fn(T) -> U>(
    input: &[T],
    f: F,
    output: Disjoint<U, Chunks<PER_THREAD>>,
) {
    for (start, output) in output {
        if output.len() == PER_THREAD {
            output.store(0, input.load::<PER_THREAD>(start).map(&f));
            continue;
        }
        for (output, input) in output.iter_mut().zip(&input[start..]) {
            hint::unroll::<1>();
            *output = f(*input);
        }
    }
}

/// `u32` or `u64`, as an index.
pub trait Index: AnyBits + Into<u64> {}
impl Index for u32 {}
impl Index for u64 {}

/// Sets `output[i]` to `input[indices[i]]`.
#[kernel]
pub fn gather<T: Plain, I: Index>(
    input: &[T],
    indices: &[I],
    output: Disjoint<T, Chunks<PER_THREAD>>,
) {
    for (start, output) in output {
        // A short chunk repeats its first index.
        let indices = indices.load_or::<PER_THREAD>(start, indices[start]);
        output.store_clipped(0, indices.map(|index| input[index.into() as usize]));
    }
}

/// Sets `output[indices[i]]` to `input[i]`.
#[kernel]
pub fn scatter<T: AnyBits, I: Index>(input: &[T], indices: &[I], output: &[Global<T>]) {
    for chunk in thread::indices(input.len().div_ceil(PER_THREAD)) {
        let start = chunk * PER_THREAD;
        let values = input.load_or::<PER_THREAD>(start, T::from_words(|| 0));
        let indices = indices.load_or::<PER_THREAD>(start, I::from_words(|| 0));
        unrolled!(for i in 0..PER_THREAD => {
            if start + i < input.len() {
                output[indices[i].into() as usize].set(values[i]);
            }
        });
    }
}

/// The rows and the columns of a tile of [`transpose`]: a warp reads or writes one row at a time.
pub const TILE: usize = 32;
/// The rows of a tile that a block moves at a time. Few, so that a thread has many loads in flight.
const ROWS_AT_ONCE: usize = 4;

/// Writes the transpose of `input` to `output`, whose rows lie `stride` apart. A tile goes through
/// shared memory so that reads and writes both run along rows; an extra column spreads its columns
/// over the banks.
#[kernel(block = [TILE, ROWS_AT_ONCE])]
pub fn transpose<T: AnyBits>(input: Matrix<T>, output: &[Global<T>], stride: usize) {
    let tile = shared![[T; TILE + 1]; TILE];
    let Dim3 { x, y, .. } = thread::idx();
    let (left, mut top) = (block::idx().x * TILE, block::idx().y * TILE);
    while top < input.rows() {
        let mut own = [T::from_words(|| 0); TILE / ROWS_AT_ONCE];
        unrolled!(for (turn, own) in own.iter_mut().enumerate() => {
            if let Some(value) = input.get(top + turn * ROWS_AT_ONCE + y, left + x) {
                *own = *value;
            }
        });
        unrolled!(for (turn, own) in own.into_iter().enumerate() => {
            tile[turn * ROWS_AT_ONCE + y][x].set(own);
        });
        block::sync();
        unrolled!(for turn in 0..TILE / ROWS_AT_ONCE => {
            let col = turn * ROWS_AT_ONCE + y;
            if left + col < input.cols() && top + x < input.rows() {
                output[(left + col) * stride + top + x].set(tile[x][col].get());
            }
        });
        block::sync();
        top += grid::dim().y * TILE;
    }
}
