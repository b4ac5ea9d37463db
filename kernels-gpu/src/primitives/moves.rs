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

/// The threads of [`scatter`] that take neighbouring elements, and so store neighbouring indices
/// together.
pub const GROUP: usize = 32;

/// Sets `output[indices[i]]` to `input[i]`.
#[kernel]
pub fn scatter<T: AnyBits, I: Index>(input: &[T], indices: &[I], output: &[Global<T>]) {
    for own in thread::indices(input.len().div_ceil(GROUP * PER_THREAD) * GROUP) {
        let start = own / GROUP * GROUP * PER_THREAD + own % GROUP;
        let values = input.load_runs_or::<1, PER_THREAD>(start, GROUP, T::from_words(|| 0));
        let indices = indices.load_runs_or::<1, PER_THREAD>(start, GROUP, I::from_words(|| 0));
        unrolled!(for i in 0..PER_THREAD => {
            if start + i * GROUP < input.len() {
                output[indices[i][0].into() as usize].set(values[i][0]);
            }
        });
    }
}

/// The rows and the columns of a tile of [`transpose`]: a warp reads or writes one row at a time.
pub const TILE: usize = 32;
/// The rows of a tile that a block moves at a time. Few, so that a thread has many loads in flight.
const ROWS_AT_ONCE: usize = 4;

/// Writes the transpose of `input` to `output`. A tile goes through shared memory so that reads
/// and writes both run along rows; an extra column spreads its columns over the banks.
///
/// # Safety
/// `output` has the transpose's shape, and the launch has one block along z.
#[kernel(block = [TILE, ROWS_AT_ONCE])]
pub unsafe fn transpose<T: AnyBits>(input: Matrix<T>, mut output: DisjointMatrix<T>) {
    let (stride, output) = (output.stride(), output.as_mut_ptr());
    let tile = shared![[T; TILE + 1]; TILE];
    let Dim3 { x, y, .. } = thread::idx();
    // Arithmetic limits this kernel, so each element gets only one comparison, of 32 bits.
    let extent = |start: usize, end: usize| end.saturating_sub(start).min(TILE) as u32;
    let (left, mut top) = (block::idx().x * TILE, block::idx().y * TILE);
    while top < input.rows() {
        let (rows, cols) = (extent(top, input.rows()), extent(left, input.cols()));
        let lines = if (x as u32) < cols { rows.saturating_sub(y as u32) } else { 0 };
        let mut from = below(input.as_ptr(), top + y, input.stride()).wrapping_add(left + x);
        let mut own = [T::from_words(|| 0); TILE / ROWS_AT_ONCE];
        unrolled!(for (turn, own) in own.iter_mut().enumerate() => {
            if ((turn * ROWS_AT_ONCE) as u32) < lines {
                // SAFETY: the element is in the matrix.
                *own = unsafe { from.read() };
            }
            from = below(from, ROWS_AT_ONCE, input.stride());
        });
        unrolled!(for (turn, own) in own.into_iter().enumerate() => {
            tile[turn * ROWS_AT_ONCE + y][x].set(own);
        });
        block::sync();
        let lines = if (x as u32) < rows { cols.saturating_sub(y as u32) } else { 0 };
        let mut to = below(output, left + y, stride).wrapping_add(top + x);
        unrolled!(for turn in 0..TILE / ROWS_AT_ONCE => {
            let value = tile[x][turn * ROWS_AT_ONCE + y].get();
            if ((turn * ROWS_AT_ONCE) as u32) < lines {
                // SAFETY: the element is in the output, and falls to this thread alone.
                unsafe { to.cast_mut().write(value) };
            }
            to = below(to, ROWS_AT_ONCE, stride);
        });
        block::sync();
        top += grid::dim().y * TILE;
    }
}

/// The place `rows` further down, which may be outside the matrix.
#[inline(always)]
fn below<T>(place: *const T, rows: usize, stride: usize) -> *const T {
    place.wrapping_add(rows.wrapping_mul(stride))
}
