//! Launches and replays.

use std::ptr;

use benches::{Result, ensure_equal, random, wall_ms};
use fastrand::Rng;
use kernels::runtime::scale_add;
use warpsmith::prelude::*;

use crate::{BLOCK, Bench, Handle, status};

const LEN: usize = 1024;

/// An input, and an output for each side.
fn buffers(stream: &Stream) -> Result<[DeviceBuffer<u32>; 3]> {
    let x = stream.upload(&random(LEN, 1, |rng: &mut Rng| rng.u32(..)))?;
    Ok([x, stream.zeros(LEN)?, stream.zeros(LEN)?])
}

pub fn launch(Bench { suite, peers, stream }: &Bench, case: &str) -> Result<()> {
    // Few enough to fit the driver's queue, so that the device's pace is not what is timed.
    const BATCH: usize = 250;
    type Launch = unsafe extern "C" fn(Handle, *const u32, *mut u32, usize, usize) -> i32;
    // SAFETY: that is its signature.
    let peer = unsafe { peers.get::<Launch>("launch") }?;
    // The peer has a stream of its own, as few programs share theirs.
    // SAFETY: that is its signature.
    let idle = unsafe { peers.get::<unsafe extern "C" fn(*mut Handle) -> i32>("idle_stream") }?;
    let mut handle = std::ptr::null_mut();
    // SAFETY: it writes one handle.
    status(unsafe { idle(&mut handle) })?;
    let wait = || {
        stream.synchronize()?;
        // SAFETY: as above.
        status(unsafe { idle(&mut std::ptr::null_mut()) })
    };
    let [x, mut ours, mut theirs] = buffers(stream)?;
    let batches = |batch: &mut dyn FnMut() -> Result<()>| {
        (0..8).map(|_| wait().and(wall_ms(&mut *batch))).sum()
    };
    let mut launch =
        |_| scale_add(3, &x, &mut ours).launch(stream, Shape::threads(LEN).block(BLOCK));
    // SAFETY: both buffers have `LEN` elements, and all other work on them has been waited for.
    let mut launch_all =
        || status(unsafe { peer(handle, x.as_ptr(), theirs.as_mut_ptr(), LEN, BATCH) });
    suite.with_more_rounds().compare(
        case,
        "cuLaunchKernel",
        || batches(&mut || Ok((0..BATCH).try_for_each(&mut launch)?)),
        || batches(&mut launch_all),
    )?;
    wait()?;
    ensure_equal(case, &stream.download(&ours)?, &stream.download(&theirs)?)
}

pub fn replay(Bench { suite, peers, stream }: &Bench, case: &str) -> Result<()> {
    let handle = warpsmith::cuda::stream_handle(stream)?;
    const LAUNCHES: usize = 100;
    const REPLAYS: usize = 20;
    type Record =
        unsafe extern "C" fn(Handle, *const u32, *mut u32, usize, usize, *mut Handle) -> i32;
    type Replay = unsafe extern "C" fn(Handle, Handle) -> i32;
    // SAFETY: those are their signatures.
    let (record, replay) =
        unsafe { (peers.get::<Record>("record")?, peers.get::<Replay>("replay")?) };
    let [x, mut ours, mut theirs] = buffers(stream)?;

    let (mut sequence, ()) = stream.record(|to| {
        let shape = Shape::threads(LEN).block(BLOCK);
        (0..LAUNCHES).try_for_each(|_| scale_add(3, &x, &mut ours).launch(to, shape))
    })?;
    let mut graph = ptr::null_mut();
    // SAFETY: both buffers have `LEN` elements, outlive the replays, and stay on this stream.
    status(unsafe { record(handle, x.as_ptr(), theirs.as_mut_ptr(), LEN, LAUNCHES, &mut graph) })?;

    let mean = |replay: &mut dyn FnMut() -> Result<()>| {
        let total = wall_ms(|| {
            (0..REPLAYS).try_for_each(|_| replay())?;
            anyhow::Ok(stream.synchronize()?)
        });
        total.map(|total| total / REPLAYS as f64)
    };
    suite.compare(
        case,
        "CUDA graph",
        || mean(&mut || Ok(sequence.replay(stream)?)),
        // SAFETY: as above.
        || mean(&mut || status(unsafe { replay(handle, graph) })),
    )?;
    ensure_equal(case, &stream.download(&ours)?, &stream.download(&theirs)?)
}
