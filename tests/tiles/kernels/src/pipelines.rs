use warpsmith_device::prelude::*;
use warpsmith_device::tile::*;

/// The bytes of one of `weighted_sums`' stages.
pub const STAGE_BYTES: usize = 64 * 128;

/// Adds up each patch along a row of `x` times its number, and stops after `limit` of them.
#[kernel(tile_rows = 64)]
pub fn weighted_sums(x: Tensor<u32, 2>, limit: u32, out: DisjointTensor<u32, 2, Patches<64, 8>>) {
    let mut memory = Memory::take();
    for ([row, _], mut out) in out {
        // Such an iterator stays in local memory, where the compiler must still see that threads agree.
        let runs = move |a, b| (0..16).step_by(8).map(move |c| (a, b, c));
        let starts =
            (0..x.shape()[1]).step_by(32).flat_map(move |a| (0..2).flat_map(move |b| runs(a, b)));
        let loads = starts.map(move |(a, b, c)| x.patch::<64, 8>([row, a + 16 * b + c]));
        let (mut stages, mut sums) = (memory.pipeline(6, loads), Tile::zeros());
        for number in 1..=limit {
            let Some(tile) = stages.next() else { break };
            sums += tile.load() * number;
        }
        out.store(sums);
    }
}

/// `c = a * b`, with the factors cut off.
#[kernel(tile_rows = 64)]
pub fn matmul_tf32(
    a: Tensor<f32, 2>,
    b: Tensor<f32, 2>,
    c: DisjointTensor<f32, 2, Patches<64, 32>>,
) {
    let mut memory = Memory::take();
    for ([row, col], mut c) in c {
        let loads = (0..a.shape()[1]).step_by(32).map(|k| {
            let b = b.swap_axes(0, 1).patch::<32, 32>([col, k]);
            (a.patch::<64, 32>([row, k]).tf32(), b.tf32())
        });
        let mut sums = Tile::zeros();
        memory
            .pipeline(4, loads)
            .add_products(&mut sums, |(a, b), sums| sums.add_product(a, b.t()));
        c.store(sums);
    }
}

/// The bytes of `stream`'s outlet, where it takes any, and of its larger stage.
pub const STREAM_BYTES: usize = 128 * 128;

/// `out[row, col] = scales[row] * (x[row % 8, col] + x[row, col + shift] + x[row, col + 32 + shift] + ..)`,
/// where the first row counts from the patch's. A block leaves at its patch number `limit`.
#[kernel(tile_rows = 128)]
pub fn stream(
    x: Tensor<u32, 3>,
    shift: usize,
    scales: &[u32],
    limit: usize,
    out: DisjointTensor<u32, 3, Patches<128, 32, 2>>,
) {
    let mut memory = Memory::take();
    let mut outlet = memory.outlet::<1>();
    for (turn, (corner @ [plane, top, left], out)) in out.into_iter().enumerate() {
        // The first time, these stages are too small for the next pipeline's.
        let mut stages = memory.pipeline(2, core::iter::once(x.patch::<8, 32>(corner)));
        let small = stages.next().expect("there is one");
        let mut sums = Tile::from_fn(|row, col| small.get(row % 8, col));
        let starts = (left + shift..x.shape()[2]).step_by(32);
        let mut stages =
            memory.pipeline(5, starts.map(|col| x.patch::<128, 32>([plane, top, col])));
        while let Some(tile) = stages.next() {
            if turn == limit {
                return core::mem::forget(outlet);
            }
            sums += tile.load();
        }
        let values = out.map_inside(sums, |row, _, sum, _| scales[top + row].wrapping_mul(sum));
        outlet.store(out, values);
    }
}
