use warpsmith_device::prelude::*;
use warpsmith_device::warp::{Group, Reduction};

use crate::barriers::{Affine, compose};
use crate::put;

#[kernel]
pub fn geometry(out: Disjoint<[u32; 4]>) {
    let is_active = warp::active_mask() >> warp::lane() & 1;
    put(out, [warp::size() as u32, warp::rank() as u32, warp::lane() as u32, is_active]);
}

#[kernel]
pub fn shuffles<T: AnyBits>(values: &[T], width: usize, by: usize, out: Disjoint<[T; 4]>) {
    let (group, value) = (Group::tile(width), values[thread::index()]);
    put(
        out,
        [
            group.shuffle(value, by),
            group.shuffle_up(value, by),
            group.shuffle_down(value, by),
            group.shuffle_xor(value, by),
        ],
    );
}

instantiate!(shuffles::<u8>, shuffles::<f32>, shuffles::<[u16; 3]>, shuffles::<(u8, u64)>);

#[kernel]
pub fn votes(values: &[u64], out: Disjoint<[u32; 5]>) {
    let value = values[thread::index()];
    let is_odd = value % 2 == 1;
    put(
        out,
        [
            warp::ballot(is_odd),
            warp::any(is_odd).into(),
            warp::all(is_odd).into(),
            warp::match_any(value),
            warp::match_all(value).into(),
        ],
    );
}

#[kernel]
pub fn match_floats(values: &[f32], out: Disjoint<u32>) {
    put(out, warp::match_any(values[thread::index()]));
}

#[kernel]
pub fn match_bytes(values: &[i8], out: Disjoint<u32>) {
    put(out, warp::match_any(values[thread::index()]));
}

#[kernel]
pub fn reductions<T: warp::Integer>(values: &[T], out: Disjoint<[T; 6]>) {
    use Reduction::{Add, And, Max, Min, Or, Xor};
    let value = values[thread::index()];
    put(out, [Add, Min, Max, And, Or, Xor].map(|how| warp::reduce_integer(value, how)));
}

instantiate!(reductions::<u32>, reductions::<i32>);

#[kernel]
pub fn in_order(values: &[Affine], width: usize, out: Disjoint<[Affine; 2]>) {
    let (group, value) = (Group::tile(width), values[thread::index()]);
    put(out, [group.reduce(value, compose), group.inclusive_scan(value, compose)]);
}

/// The lanes of each key sum their own values, all at the same time.
#[kernel]
pub fn sum_by_key(keys: &[u32], out: Disjoint<u32>) {
    let peers = Group::from_mask(warp::match_any(keys[thread::index()]));
    put(out, peers.reduce(thread::index() as u32, |a, b| a + b));
}

#[kernel(block = 64)]
pub fn through_memory(out: Disjoint<u32>) {
    let slots = shared![u32; 64];
    slots[thread::rank()].set(3 * thread::rank() as u32);
    warp::sync();
    put(out, slots[thread::rank() ^ 1].get());
}
