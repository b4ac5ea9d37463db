//! The corpus: how each faulty kernel and its twin are launched, and what the checker must say.

use warpsmith::prelude::*;
use warpsmith::{Kernels, Result};

/// The compiled kernels.
pub const KERNELS: Kernels = include_kernels!("kernels");

const LEN: usize = 256;

/// A faulty kernel with its twin.
pub struct Case {
    /// The kernel's name.
    pub name: &'static str,
    /// The code of its finding.
    pub code: &'static str,
    /// The text of its file.
    pub source: &'static str,
    launch: fn(&Stream, &mut Buffers, bool) -> Result<()>,
}

impl Case {
    /// Queues the faulty kernel, or its twin, on new buffers.
    pub fn launch(&self, stream: &Stream, is_mended: bool) -> Result<()> {
        (self.launch)(stream, &mut Buffers::new(stream)?, is_mended)
    }
}

struct Buffers {
    /// Counts up from 0.
    input: DeviceBuffer<u32>,
    /// Zeros, as are the flags.
    out: DeviceBuffer<u32>,
    flags: DeviceBuffer<u32>,
    fresh: DeviceBuffer<u32>,
    half_written: DeviceBuffer<u32>,
    stale: *const u32,
}

impl Buffers {
    fn new(stream: &Stream) -> Result<Self> {
        let numbers: Vec<_> = (0..LEN as u32).collect();
        // SAFETY: the host reads neither, and the kernels that do are what is being tested.
        let (fresh, mut half_written) = unsafe { (stream.uninit(LEN)?, stream.uninit(LEN)?) };
        stream.write(&numbers[..LEN / 2], half_written.slice_mut(..LEN / 2)?)?;
        let (input, out, flags) =
            (stream.upload(&numbers)?, stream.zeros(LEN)?, stream.zeros(LEN)?);
        let stale = stream.upload(&numbers)?.as_ptr();
        Ok(Self { input, out, flags, fresh, half_written, stale })
    }
}

/// Lists the cases as `kernel(arguments) [blocks, threads] code`, by file.
macro_rules! cases {
    ($b:ident; $($file:ident { $($name:ident $args:tt [$blocks:expr, $threads:expr] $code:literal,)* })*) => {
        /// Every case.
        pub const CASES: &[Case] = &[$($(Case {
            name: stringify!($name),
            code: $code,
            source: include_str!(concat!("../kernels/src/", stringify!($file), ".rs")),
            launch: |stream, $b, is_mended| {
                #[allow(unused_unsafe, reason = "only some kernels are unsafe")]
                // SAFETY: the twins are sound. Only the checker and the sanitizer run the others.
                let call = unsafe {
                    match is_mended {
                        true => kernels::$file::$name::<true> $args,
                        false => kernels::$file::$name::<false> $args,
                    }
                };
                call.launch(stream, Shape::new($blocks, $threads).shared_bytes(512))
            },
        },)*)*];
    };
}

cases! { b;
    shared_races {
        reverse(&mut b.out) [1, 64] "race",
        reused_tile(&b.input, &mut b.out) [1, 64] "race",
        tree_sum(&b.input, &mut b.out) [1, 128] "race",
        scan_in_place(&b.input, &mut b.out) [1, 64] "race",
        many_writers(&mut b.out) [1, 64] "race",
        plain_histogram(&b.input, &mut b.out) [1, 64] "race",
        late_clear(&mut b.out) [1, 64] "race",
        lockstep(&mut b.out) [1, 32] "race",
        shuffle_as_sync(&mut b.out) [1, 32] "race",
        warp_sync_across_warps(&mut b.out) [1, 64] "race",
        narrow_tile(&mut b.out) [1, 32] "race",
        overlapping_arrays(&mut b.out) [1, 64] "race",
    }
    global_races {
        same_index_in_each_block(&mut b.out) [4, 64] "race",
        shift_in_warp(&mut b.out) [1, 32] "race",
        handover_between_warps(&mut b.out) [1, 64] "race",
        block_sync_across_blocks(&mut b.out) [2, 32] "race",
        plain_total(&b.input, &mut b.out) [4, 64] "race",
        relaxed_last_block(&mut b.out, &mut b.flags) [6, 32] "race",
        missing_acquire(&mut b.out, &mut b.flags) [2, 1] "race",
        flag_before_data(&mut b.out, &mut b.flags) [2, 1] "race",
        narrow_fence(&mut b.out, &mut b.flags) [2, 1] "race",
        narrow_atomic(&mut b.out, &mut b.flags) [2, 32] "race",
        leaky_lock(&mut b.out, &mut b.flags) [4, 8] "race",
        early_announcement(&mut b.out, &mut b.flags) [2, 64] "race",
        volatile_flag(&mut b.flags) [1, 64] "race",
    }
    unwritten {
        ragged_tile(&b.input, &mut b.out) [1, 64] "unwritten",
        uncleared_bins(&mut b.out) [1, 64] "unwritten",
        left_by_another_block(&mut b.out) [2, 64] "unwritten",
        accumulate_into_fresh(&b.input, &mut b.fresh) [4, 64] "unwritten",
        past_the_upload(&b.half_written, &mut b.out) [4, 64] "unwritten",
        gap_in_wide_load(&mut b.fresh, &mut b.out) [1, 64] "unwritten",
    }
    async_copies {
        copy_without_wait(&b.input, &mut b.out) [1, 32] "async-copy",
        copy_without_commit(&b.input, &mut b.out) [1, 32] "async-copy",
        newest_stage(&b.input, &mut b.out) [1, 32] "async-copy",
        barrier_before_wait(&b.input, &mut b.out) [1, 32] "race",
        racy_fallback(&b.input, &mut b.out) [1, 32] "race",
    }
    barriers {
        early_return(&b.input, &mut b.out) [1, 64] "barrier",
        barrier_in_branch(&mut b.out) [1, 64] "barrier",
        barrier_in_each_arm(&mut b.out) [1, 64] "barrier",
        uneven_loop(&b.input, &mut b.out) [1, 64] "barrier",
        partial_block_sum(&b.input, &mut b.out) [1, 64] "barrier",
        helper_in_each_arm(&mut b.out) [1, 64] "barrier",
    }
    warps {
        returned_lane(&b.input, &mut b.out) [1, 32] "warp",
        half_a_warp(&b.input, &mut b.out) [1, 48] "warp",
        lane_outside_mask(&mut b.out) [1, 32] "warp",
        mask_without_caller(&mut b.out) [1, 32] "warp",
        full_mask_in_branch(&mut b.out) [1, 32] "warp",
    }
    deadlocks {
        warp_sync_against_barrier(&mut b.out) [1, 32] "deadlock",
        overlapping_masks(&mut b.out) [1, 32] "deadlock",
        wait_for_later_block(&mut b.flags) [16, 1] "deadlock",
        homemade_grid_barrier(&mut b.flags, &mut b.out) [16, 1] "deadlock",
        lock_never_opened(&mut b.out, &mut b.flags) [1, 8] "deadlock",
        flag_behind_barrier(&mut b.flags) [1, 64] "deadlock",
    }
    pointers {
        one_past_the_end(&b.input, &mut b.out) [4, 64] "bounds",
        unguarded_tail(&mut b.out, LEN) [3, 96] "bounds",
        before_the_start(&b.input, &mut b.out) [1, 64] "bounds",
        out_of_the_slice(b.input.slice(..50)?, &mut b.out) [1, 64] "bounds",
        into_the_next_array(&mut b.out) [1, 64] "bounds",
        short_dynamic_memory(&mut b.out) [1, 128] "bounds",
        local_overflow(&b.input, &mut b.out) [1, 32] "bounds",
        null_link(&b.flags, &mut b.out) [1, 1] "bounds",
        odd_address(&b.input, 5, &mut b.out) [1, 1] "misaligned",
        misaligned_pair(&mut b.out) [1, 32] "misaligned",
        stale_pointer(b.stale, &b.input, &mut b.out) [1, 32] "freed",
        dropped_box(&b.input, &mut b.out) [1, 1] "freed",
        write_to_input(&b.input, &mut b.out) [1, 1] "read-only",
    }
}
