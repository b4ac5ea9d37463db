use warpsmith_device::prelude::*;

#[kernel]
pub fn paint(a: &[Global<u32>], n: u32, m: u32) {
    for i in 0..n {
        let j = if i < m { i / 3 } else { i };
        a[j as usize * 3 + 1].set(7);
    }
}

/// Loops from `i` with the limit `n`. Their counters have 32 bits, so even a miscounted one ends.
pub fn run(shape: u32, mut i: u32, n: u32, a: &[u32]) -> u64 {
    let mut digits = 0u64;
    let mut see = |i: u32| digits = digits.wrapping_mul(10).wrapping_add(i.into());
    match shape {
        0 => loop {
            see(i);
            i = i.wrapping_sub(1);
            if i > n {
                break;
            }
        },
        1 => {
            while i < n {
                see(i);
                i = i.wrapping_sub(1);
            }
        }
        2 => loop {
            see(a[i as i32 as usize]);
            i = i.wrapping_add(1);
            if i as i32 >= n as i32 {
                break;
            }
        },
        3 => {
            while i != n {
                see(i);
                i = i.wrapping_add(1);
            }
        }
        _ => {
            while (i as i32) < n as i32 {
                see(i);
                i = i.wrapping_add(1 << 24);
            }
        }
    }
    digits
}

#[kernel]
pub fn count(cases: &[[u32; 3]], a: &[u32], out: Disjoint<u64>) {
    for (index, out) in out {
        let [shape, i, n] = cases[index];
        *out = run(shape, i, n, a);
    }
}

/// More words than fit in registers.
pub const SPILLED: usize = 400;

/// Keeps all the words alive across its call. Each has its own address, or ptxas would merge them.
fn dive(data: &[Global<u64>; SPILLED], depth: u32) {
    let mut values = [0; SPILLED];
    for (value, word) in values.iter_mut().zip(data) {
        hint::unroll_fully();
        *value = word.atomic().load(Ordering::Relaxed);
    }
    if depth > 0 {
        dive(data, depth - 1);
    }
    for (value, word) in values.iter().zip(data) {
        hint::unroll_fully();
        word.atomic().store(*value, Ordering::Relaxed);
    }
}

#[kernel]
pub fn spill(data: &[Global<u64>], depth: u32) {
    dive(data.first_chunk().unwrap(), depth);
}

/// The words of [`weigh`]'s table.
pub const TABLE: usize = 64;

/// Sums a table in shared memory, and the values of the items that are light enough.
#[kernel(block = TABLE)]
pub fn weigh(items: &[[u32; 2]], out: Disjoint<[u32; 2]>) {
    let table = shared![u32; TABLE];
    table[thread::rank()].set(items[thread::rank()][1]);
    block::sync();
    for (i, out) in out {
        let all = table.iter().fold(i as u32, |sum, word| sum.rotate_left(1) ^ word.get());
        let light = items[i..].iter().filter(|item| item[0] < i as u32).map(|item| item[1]);
        *out = [all, light.fold(0, |sum, value| sum.rotate_left(1) ^ value)];
    }
}

/// Copies, moves and fills parts of a row whose lengths only the launch knows.
pub fn shuffle<T: Copy>(from: &[T], row: &mut [T], cut: usize, filler: T) {
    let (len, cut) = (row.len(), cut % row.len());
    row.copy_from_slice(&from[cut..][..len]);
    row.copy_within(..len - cut, cut);
    row.copy_within(cut / 2..cut, 0);
    row[len - cut / 3..].fill(filler);
}

#[kernel]
pub fn shuffle_rows(
    bytes: &[u8],
    triples: &[[u32; 3]],
    of_bytes: DisjointMatrix<u8, Rows>,
    of_triples: DisjointMatrix<[u32; 3], Rows>,
) {
    for ((i, of_bytes), (_, of_triples)) in of_bytes.into_iter().zip(of_triples) {
        shuffle(bytes, of_bytes, i, 7);
        shuffle(triples, of_triples, i, [0; 3]);
    }
}

/// Follows the links from `at` to node 0, and hashes the way by `table`.
pub fn follow(links: &[u32], table: &[u32], mut at: usize) -> [u32; 2] {
    let (mut steps, mut hash) = (0, 0u32);
    while at != 0 {
        (at, steps) = (links[at] as usize, steps + 1);
        hash = hash.rotate_left(3) ^ at as u32;
    }
    let step = |hash: u32, link: &u32| table[(hash ^ link) as u8 as usize] ^ hash >> 8;
    [steps, links[..40].iter().fold(hash, step)]
}

#[kernel]
pub fn follow_all(links: &[u32], table: &[u32], first: usize, out: Disjoint<[u32; 2]>) {
    for (i, out) in out {
        *out = follow(links, table, first + i);
    }
}
