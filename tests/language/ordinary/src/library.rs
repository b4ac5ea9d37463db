//! Parts of `core` that a GPU has no instruction for.

use warpsmith_device::prelude::*;

use crate::put;

#[kernel]
pub fn compare_bytes(left: &[u8], right: &[u8], out: Disjoint<[i32; 2]>) {
    put(out, [(left == right).into(), left.cmp(right) as i32]);
}

#[kernel]
pub fn equal_words(left: &[i32], right: &[i32], out: Disjoint<u32>) {
    put(out, (left == right).into());
}

pub fn wide_arithmetic(a: u128, b: u128) -> [u128; 14] {
    let (signed_a, signed_b, shift) = (a as i128, b as i128, b as u32 % 128);
    [
        a.wrapping_add(b),
        a.wrapping_mul(b),
        a.checked_mul(b).unwrap_or(1),
        a.checked_div(b).unwrap_or(1),
        a.checked_rem(b).unwrap_or(1),
        signed_a.checked_div(signed_b).unwrap_or(1) as u128,
        signed_a.checked_rem_euclid(signed_b).unwrap_or(1) as u128,
        signed_a.saturating_mul(signed_b) as u128,
        a << shift ^ (signed_a >> shift) as u128,
        a.rotate_left(shift).swap_bytes().reverse_bits(),
        (a.leading_zeros() << 16 | a.trailing_zeros() << 8 | a.count_ones()).into(),
        a.isqrt(),
        (a as f64).to_bits().into(),
        (signed_a as f32).to_bits().into(),
    ]
}

#[kernel]
pub fn wide(inputs: &[[u128; 2]], out: Disjoint<[u128; 14]>) {
    for (i, out) in out {
        *out = wide_arithmetic(inputs[i][0], inputs[i][1]);
    }
}

pub fn rearrange(row: &mut [u32], by: usize) {
    let len = row.len();
    row.sort_unstable();
    let found = row.binary_search(&500).unwrap_or_else(|place| place);
    row.rotate_left(by);
    row.copy_within(..len / 2, by);
    row.copy_within(by.., 0);
    let (front, back) = row.split_at_mut(by);
    front.copy_from_slice(&back[1..=by]);
    back.chunks_mut(3).for_each(<[u32]>::reverse);
    row[len - by..].fill(found as u32);
    row[0] = row.windows(2).filter(|pair| pair[0] > pair[1]).count() as u32;
}

#[kernel]
pub fn rearrange_rows(by: usize, rows: DisjointMatrix<u32, Rows>) {
    for (_, row) in rows {
        rearrange(row, by);
    }
}

#[kernel]
pub fn sum_words(text: &[u8], out: Disjoint<[i64; 2]>) {
    let words = str::from_utf8(text).unwrap().split(',').map(str::trim);
    let letters = words.clone().flat_map(str::chars).filter(|c| c.is_alphabetic()).count();
    put(out, [words.filter_map(|word| word.parse::<i64>().ok()).sum(), letters as i64]);
}

/// What GPUs have no instruction for, and their compilers have been seen to get wrong.
pub fn long_arithmetic(a: u64, b: u64) -> [u64; 23] {
    let (signed_a, signed_b) = (a as i64, b as i64);
    let mut shifted = [0; 7];
    shifted[a as usize % 7] = b;
    shifted.copy_within(1.., 0);
    [
        a.checked_div(b).unwrap_or(1),
        a.checked_rem(b).unwrap_or(1),
        3_u64.checked_rem(b).unwrap_or(1),
        signed_a.checked_div(signed_b).unwrap_or(1) as u64,
        signed_a.checked_rem(signed_b).unwrap_or(1) as u64,
        a / 7,
        a % (u64::MAX - 58),
        (signed_a / -10) as u64,
        (signed_a % i64::MIN) as u64,
        a.cmp(&b) as u64,
        (a as u32).checked_mul(b as u32).map_or(u64::MAX, u64::from),
        (a as i8).saturating_mul(b as i8) as u64,
        (a as u32).isqrt().into(),
        f64::from(signed_a as f32).to_bits(),
        (signed_a as f64 as f32).to_bits().into(),
        b as u32 as f32 as u64,
        (-(a as f32 - b as f32)).to_bits().into(),
        a as f32 as u64 as u32 as u64,
        (a as u16).swap_bytes().into(),
        a.saturating_add(b),
        u128::from(b as u32).saturating_sub(31 * u128::from(a as u32)) as u64,
        walk(a as u32, b as usize % 12),
        shifted[1..].iter().fold(0, |sum, &element| element.wrapping_add(sum)),
    ]
}

/// The optimiser makes this index the difference of two large sums.
fn walk(start: u32, steps: usize) -> u64 {
    let mut marks = [1u16, 2, 3, 4, 5, 6, 7];
    for step in 1..steps {
        marks[(start as usize + step) % 7] *= 3;
    }
    marks.iter().fold(0, |all, &mark| all << 9 | u64::from(mark))
}

#[kernel]
pub fn long(inputs: &[[u64; 2]], out: Disjoint<[u64; 23]>) {
    for (i, out) in out {
        *out = long_arithmetic(inputs[i][0], inputs[i][1]);
    }
}
