use warpsmith_device::prelude::*;

#[constant]
pub static PRIMES: [u16; 8] = [2, 3, 5, 7, 11, 13, 17, 19];

pub static SQUARES: [u32; 8] = [0, 1, 4, 9, 16, 25, 36, 49];

pub const CUBES: [u32; 8] = [0, 1, 8, 27, 64, 125, 216, 343];

#[kernel]
pub fn tables(out: Disjoint<[u32; 3]>) {
    for (i, out) in out {
        *out = [PRIMES[i].into(), SQUARES[i], CUBES[i]];
    }
}

#[kernel]
pub fn convolve(taps: Constant<[i32; 300]>, signal: &[i32], out: Disjoint<i32>) {
    for (i, out) in out {
        *out = taps.iter().zip(&signal[i..]).map(|(tap, x)| tap * x).sum();
    }
}

#[kernel]
pub fn unrolled(values: &[u32], out: Disjoint<[u32; 3]>) {
    let mut sums = [0; 3];
    for value in values {
        hint::unroll::<4>();
        sums[0] += value;
    }
    for value in values {
        hint::unroll::<1>();
        sums[1] += value;
    }
    for value in &values[..5] {
        hint::unroll_fully();
        sums[2] += value;
    }
    crate::put(out, sums);
}
