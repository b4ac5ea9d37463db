use warpsmith_device::prelude::*;

use crate::put;

#[kernel(block = N)]
pub fn mirror<T: AnyBits, const N: usize>(values: Disjoint<T>) {
    let slots = shared![T; N];
    for (_, value) in values {
        slots[thread::rank()].set(*value);
        block::sync();
        *value = slots[N - 1 - thread::rank()].get();
    }
}

instantiate!(mirror::<u8, 33>, mirror::<u8, 64>, mirror::<f64, 64>, mirror::<(u8, u64), 33>);

#[inline(always)]
fn exchange<T: AnyBits>(value: T, between: impl FnOnce()) -> T {
    let slots = shared![T; 32];
    slots[thread::rank()].set(value);
    block::sync();
    between();
    slots[thread::rank() ^ 1].get()
}

/// Arrays of the same size must not overlap, whether the type or the place tells them apart.
#[kernel(block = 32)]
pub fn separate_arrays(out: Disjoint<[u32; 4]>) {
    let (first, second) = (shared![u32; 32], shared![u32; 32]);
    let (rank, mut float) = (thread::rank() as u32, 0.0);
    first[thread::rank()].set(100 + rank);
    second[thread::rank()].set(200 + rank);
    let integer = exchange(300 + rank, || float = exchange(400.0 + rank as f32, || ()));
    let other = thread::rank() ^ 1;
    put(out, [first[other].get(), second[other].get(), integer, float as u32]);
}

#[kernel(block = [16, 16])]
pub fn transpose(from: Matrix<u32>, to: DisjointMatrix<u32, BlockTiles<16, 16>>) {
    let tile = shared![[u32; 17]; 16];
    let Dim3 { x, y, .. } = thread::idx();
    for ((top, left), to) in to {
        tile[y][x].set(from.get(left + y, top + x).copied().unwrap_or(0));
        block::sync();
        for ((row, col), to) in to {
            *to = tile[col][row].get();
        }
        block::sync();
    }
}

/// Also has static shared memory, in `block::sum`, which must not overlap the dynamic.
#[kernel]
pub fn sum_dynamic(value: u32, out: Disjoint<[u32; 2], PerBlock>) {
    let words = shared![u32; ..];
    let share = |first: usize| words.iter().skip(first).step_by(block::size());
    share(thread::rank()).for_each(|word| word.set(value));
    let threads = block::sum(1_u32) as usize;
    let sum = block::sum(share(threads - 1 - thread::rank()).map(Shared::get).sum());
    for (_, out) in out {
        *out = [words.len() as u32, sum];
    }
}

#[kernel]
pub fn reinterpret(word: u32, out: Disjoint<[u8; 4]>) {
    shared![u32; ..][1].set(word);
    let bytes = shared![u8; ..];
    put(out, [4, 5, 6, 7].map(|i| bytes[i].get()));
}

/// Whatever it reads, the index is checked against the value that is then used.
#[kernel]
pub fn index_by_unwritten(table: &[u32], out: Disjoint<u32>) {
    let index = shared![u32; 32][thread::rank() % 32].get();
    put(out, table.get(index as usize).copied().unwrap_or(7));
}
