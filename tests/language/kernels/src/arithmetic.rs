use warpsmith_device::prelude::*;

/// It is named as its parameter is.
#[kernel]
pub fn width(width: usize, offset: usize, out: Disjoint<[usize; 2]>) {
    for (i, out) in out {
        *out = [(i + offset) / width, (i + offset) % width];
    }
}

#[kernel]
pub fn divide_words(words: &[u32], divisor: u32, out: Disjoint<[u32; 2]>) {
    for (i, out) in out {
        *out = [words[i] / divisor, words[i] % divisor];
    }
}

pub fn small(a: i8, b: i8) -> i8 {
    a.saturating_sub(2).checked_div(b).unwrap_or(1).saturating_add(a)
}

#[kernel]
pub fn small_table(words: &[u32], out: Disjoint<i8>) {
    for (i, out) in out {
        *out = small(words[i] as i8, (words[i] >> 8) as i8);
    }
}

/// Each result has its own operand, so that they share no instruction.
pub fn negations(word: u32, turns: u32) -> [i32; 9] {
    let x = |salt: u32| (word ^ salt) as i16;
    [
        x(0).wrapping_neg().into(),
        x(1).wrapping_abs().into(),
        (x(2).wrapping_neg() > x(3)).into(),
        (x(4).wrapping_abs() >> 3).into(),
        f32::from(x(5).wrapping_neg()) as i32,
        (0..turns).fold(0i16, |rest, turn| rest.wrapping_sub(x(turn + 6)) >> 1).into(),
        x(9).saturating_sub(x(word >> 1)).wrapping_neg().into(),
        (x(10) as i8).wrapping_neg().into(),
        (x(11) as i8).wrapping_abs().into(),
    ]
}

#[kernel]
pub fn negation_table(turns: u32, out: Disjoint<[i32; 9]>) {
    for (i, out) in out {
        *out = negations(i as u32, turns);
    }
}

pub fn chains(values: &[i32]) -> [i32; 4] {
    let odd = values.iter().copied().filter(|value| value & 1 == 1);
    let nearest = values.iter().enumerate().min_by_key(|(_, value)| value.abs_diff(50));
    [
        odd.clone().max().unwrap_or(-1),
        odd.reduce(|a, b| a.wrapping_mul(3).wrapping_sub(b)).unwrap_or(-1),
        nearest.map_or(-1, |(at, _)| at as i32),
        values.iter().rev().copied().max_by_key(|value| value & 3).unwrap_or(-1),
    ]
}

#[kernel]
pub fn chain_table(values: &[i32], out: Disjoint<[i32; 4]>) {
    for (i, out) in out {
        *out = chains(&values[i..i + i % 19]);
    }
}

#[kernel]
pub fn quotients(pairs: &[[f32; 2]], out: Disjoint<[f32; 2]>) {
    for (i, out) in out {
        let [a, b] = pairs[i];
        *out = [a / b, a.sqrt()];
    }
}

pub fn casts(x: f32, y: f64) -> [u64; 8] {
    [
        x as u32 as u64,
        x as i32 as u64,
        x as u64,
        x as i64 as u64,
        y as u32 as u64,
        y as i32 as u64,
        y as u64,
        y as i64 as u64,
    ]
}

#[kernel]
pub fn cast_table(singles: &[f32], doubles: &[f64], out: Disjoint<[u64; 8]>) {
    for (i, out) in out {
        *out = casts(singles[i], doubles[i]);
    }
}

/// One array is only walked, and two stay in memory.
pub fn shuffle_arrays(seed: u32) -> u32 {
    let (mut walked, mut counts) = ([seed; 48], [0x0101_0101u32; 70]);
    for i in 2..48 {
        walked[i] = walked[i - 1].rotate_left(5).wrapping_add(walked[i - 2]) ^ i as u32;
    }
    walked.iter().for_each(|word| counts[*word as usize % 70] += word >> 20);
    let mut copy = counts;
    copy[seed as usize % 70] = 7;
    copy[(seed >> 8) as usize % 70] ^ counts[(seed >> 16) as usize % 70] << 1
}

#[kernel]
pub fn array_table(seeds: &[u32], out: Disjoint<u32>) {
    for (i, out) in out {
        *out = shuffle_arrays(seeds[i]);
    }
}
