//! `cuda_std`'s functions, called from kernels of our own so that the CPU can run them too.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use cuda_std::atomic::{AtomicF64, intrinsics as by_name, mid};
use cuda_std::ptr::{self, AddressSpace};
use cuda_std::warp::{self, WarpReductionOp};
use cuda_std::{FloatExt, GpuFloat, intrinsics, mem, misc, thread};
use warpsmith_device::{Disjoint, Global, kernel, shared};

use crate::put;

#[kernel]
pub fn positions(out: Disjoint<[u32; 9]>) {
    let [x, y, z] = thread::index_3d().to_array();
    let is_odd = thread::thread_idx_x() % 2;
    let (count, and) = (thread::sync_threads_count(2 * is_odd), thread::sync_threads_and(is_odd));
    let (or, first) = (thread::sync_threads_or(2 * is_odd), thread::first().into());
    put(out, [thread::index(), x, y, z, thread::grid_dim_y(), first, count, and, or]);
}

#[kernel(block = 32)]
pub fn shuffles(by: u32, width: u32, out: Disjoint<[(u128, u32); 4]>) {
    let value = u128::from(warp::lane_id()) << 100 | 7;
    // SAFETY: all lanes make the same calls.
    let results = unsafe {
        [
            warp::warp_shuffle_down(u32::MAX, value, by, width),
            warp::warp_shuffle_up(u32::MAX, value, by, width),
            warp::warp_shuffle_idx(u32::MAX, value, by, width),
            warp::warp_shuffle_xor(u32::MAX, value, by, width),
        ]
    };
    put(out, results.map(|(value, in_range)| (value, in_range.into())));
}

#[kernel(block = 32)]
pub fn votes(out: Disjoint<[u32; 7]>) {
    let lane = warp::lane_id();
    let mask = 0xffff << (lane & 16);
    // SAFETY: the lanes of each half make the same calls.
    put(out, unsafe {
        [
            warp::warp_vote_ballot(mask, lane.is_multiple_of(4)),
            warp::warp_vote_any(mask, lane == 3).into(),
            warp::warp_vote_all(mask, lane != 3).into(),
            warp::warp_match_any(mask, f64::from(lane % 2) / 4.0),
            warp::warp_match_all(mask, lane.min(16) as f32).unwrap_or(0),
            warp::warp_reduce(mask, lane, WarpReductionOp::Add),
            warp::warp_reduce(mask, 5 - lane as i32, WarpReductionOp::Min).unsigned_abs(),
        ]
    });
}

static TOTAL: AtomicF64 = AtomicF64::new(0.5);

#[kernel(block = 64)]
pub fn atomics(integers: &[Global<i32>], floats: &[Global<f64>]) {
    let rank = thread::index() as i32;
    TOTAL.fetch_add(rank.into(), Relaxed);
    thread::sync_threads();
    // SAFETY: the elements exist, and all access to them is atomic.
    unsafe {
        mid::atomic_fetch_min_i32_device(integers[0].as_ptr(), AcqRel, -rank);
        by_name::atomic_fetch_inc_relaxed_i32_block(integers[1].as_ptr());
        by_name::atomic_fetch_cas_acqrel_i32_system(integers[2].as_ptr(), 0, 9);
        by_name::membar_device();
        mid::atomic_fetch_sub_f64_device(floats[0].as_ptr(), Relaxed, 1.0);
        mid::atomic_fetch_or_f64_device(floats[1].as_ptr(), Relaxed, -0.0);
        mid::atomic_store_64_device(
            floats[2].as_ptr().cast(),
            Release,
            TOTAL.load(Acquire).to_bits(),
        );
    }
}

#[kernel]
pub fn maths(x: f32, out: Disjoint<[f32; 12]>) {
    let (fraction, exponent) = FloatExt::frexp(x);
    // SAFETY: they take only numbers.
    let (down, up, bits) = unsafe {
        let bits = intrinsics::byte_perm(0x4433_2211, x as u32, 0x7704);
        (intrinsics::float2int_rd(-x), intrinsics::fadd_ru(x, 1e-20), bits)
    };
    put(
        out,
        [
            GpuFloat::mul_add(x, x, 1.0),
            x.sinpi(),
            f64::from(x).sincospi().0 as f32,
            x.saturate(),
            x.ldexp(3),
            x.jn(2),
            x.unbiased_exp() as f32,
            fraction,
            exponent as f32,
            down as f32,
            up,
            bits as f32,
        ],
    );
}

#[kernel]
pub fn spaces(global: &[u32], out: Disjoint<[u32; 7]>) {
    let slot = shared![u32].as_ptr().cast_const();
    misc::profiler_counter(global[0]);
    // SAFETY: both are generic pointers, and the second is into shared memory.
    put(out, unsafe {
        let within = ptr::convert_generic_to_specific_address_space(slot, AddressSpace::Shared);
        let back = ptr::convert_specific_address_space_to_generic(within, AddressSpace::Shared);
        [
            ptr::is_in_address_space(global.as_ptr(), AddressSpace::Global).into(),
            ptr::is_in_address_space(global.as_ptr(), AddressSpace::Shared).into(),
            ptr::is_in_address_space(slot, AddressSpace::Shared).into(),
            (within.addr() < 1 << 18).into(),
            (back == slot).into(),
            mem::dynamic_smem_size(),
            (mem::total_smem_size() > mem::dynamic_smem_size()).into(),
        ]
    });
}
