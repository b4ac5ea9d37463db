//! Warp operations with a wrong mask, or that read an absent lane.

use warpsmith_device::prelude::*;
use warpsmith_device::warp::Group;

/// Shuffles from lanes that have returned.
#[kernel]
pub fn returned_lane<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let t = thread::rank();
    if !MENDED && t >= 20 {
        return;
    }
    let value = if t < 20 { input[t] } else { 0 };
    out[t].set(value + warp::shuffle_down(value, 16)); // fault
}

/// Sums by shuffles in a block of one and a half warps.
#[kernel]
pub fn half_a_warp<const MENDED: bool>(input: &[u32], out: &[Global<u32>]) {
    let mut sum = input[thread::rank()];
    if MENDED {
        sum = warp::sum(sum);
    } else {
        for bits in [16, 8, 4, 2, 1] {
            sum += warp::shuffle_xor(sum, bits); // fault
        }
    }
    out[thread::rank()].set(sum);
}

/// Reads a lane that is not in the group.
#[kernel]
pub fn lane_outside_mask<const MENDED: bool>(out: &[Global<u32>]) {
    let t = thread::rank();
    let odd = warp::ballot(t % 2 == 1);
    if t % 2 == 1 {
        let leader = if MENDED { odd.trailing_zeros() as usize } else { 0 };
        out[t].set(Group::from_mask(odd).shuffle(t as u32, leader)); // fault
    }
}

/// The mask leaves out some of the lanes that use it.
#[kernel]
pub unsafe fn mask_without_caller<const MENDED: bool>(out: &[Global<u32>]) {
    let mask = if MENDED { u32::MAX } else { 0xffff };
    unsafe { warpsmith_device::sys::warp_sync(mask) }; // fault
    out[thread::rank()].set(1);
}

/// The vote of half a warp has the full mask, and so meets the next vote of the other half.
#[kernel]
pub fn full_mask_in_branch<const MENDED: bool>(out: &[Global<u32>]) {
    let t = thread::rank();
    if t < 16 {
        let group = if MENDED { Group::tile(16) } else { Group::warp() };
        out[t].set(group.ballot(t > 3)); // fault
    }
    out[32 + t].set(warp::ballot(t > 20)); // fault
}

twins!(returned_lane, half_a_warp, lane_outside_mask, mask_without_caller, full_mask_in_branch);
