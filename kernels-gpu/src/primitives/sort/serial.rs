//! A pass in which no thread waits for another: each counts the digits of its own chunk of the
//! keys, a scan turns the counts into places, and each moves its chunk. It needs no warps and no
//! shared memory, and is what suits a CPU best.

use warpsmith_device::prelude::*;

use super::{DIGITS, Pass};
use crate::primitives::order::Bits;

/// Counts each digit in each chunk; the counts of one digit lie together, in the digits' order.
#[kernel]
pub fn count_chunks<K: Bits>(keys: &[K], chunk_len: usize, pass: Pass<K>, counts: &[Global<u64>]) {
    let chunks = counts.len() / DIGITS;
    for chunk in thread::indices(chunks) {
        let mut own = [0u32; DIGITS];
        for key in keys[chunk * chunk_len..].iter().take(chunk_len) {
            hint::unroll::<1>();
            own[place_of_digit(key.fold(pass.fold_in), pass)] += 1;
        }
        for (digit, count) in own.iter().enumerate() {
            hint::unroll::<1>();
            counts[digit * chunks + chunk].set(u64::from(*count));
        }
    }
}

/// Moves each chunk's keys and values to the `starts` that scanning its counts gave.
#[kernel]
pub fn move_chunks<K: Bits, V: AnyBits>(
    keys: &[K],
    values: &[V],
    chunk_len: usize,
    pass: Pass<K>,
    starts: &[u64],
    sorted_keys: &[Global<K>],
    sorted_values: &[Global<V>],
) {
    let chunks = starts.len() / DIGITS;
    for chunk in thread::indices(chunks) {
        let mut next = [0; DIGITS];
        for (digit, next) in next.iter_mut().enumerate() {
            hint::unroll::<1>();
            *next = starts[digit * chunks + chunk] as usize;
        }
        for index in chunk * chunk_len..keys.len().min((chunk + 1) * chunk_len) {
            hint::unroll::<1>();
            let key = keys[index].fold(pass.fold_in);
            let next = &mut next[place_of_digit(key, pass)];
            sorted_keys[*next].set(key.fold(pass.fold_out));
            if size_of::<V>() > 0 {
                sorted_values[*next].set(values[index]);
            }
            *next += 1;
        }
    }
}

#[inline(always)]
fn place_of_digit<K: Bits>(key: K, pass: Pass<K>) -> usize {
    (key.digit(pass.shift) ^ pass.flip) as usize % DIGITS
}
