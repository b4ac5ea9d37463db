//! Ordering between cudarc's streams and ours.

use anyhow::Result;
use cudarc::driver::CudaContext;
use warpsmith::interop::cudarc::SharedStream;
use warpsmith::prelude::*;

#[harness::test(only(Cuda), alone)]
fn each_library_waits_for_the_other(stream: &Stream) -> Result<()> {
    let context = CudaContext::new(stream.device().properties().index)?;
    for shared in [
        SharedStream::from_warpsmith(stream.clone(), &context)?,
        SharedStream::from_cudarc(context.default_stream())?,
    ] {
        // Each side works on a stream of its own, which the other has never heard of.
        let (our_other, their_other) = (stream.device().stream()?, context.new_stream()?);
        let mut theirs = their_other.clone_htod(&[1.0f32; 64])?;
        shared.borrow(|borrower| {
            kernels::increment_late(30, borrower.write(theirs.as_view_mut())?)
                .launch(&our_other, 64)
        })?;
        assert_eq!(their_other.clone_dtoh(&theirs)?, [2.0; 64]);

        let mut ours = our_other.upload(&[5.0; 64])?;
        kernels::increment_late(30, &mut ours).launch(&our_other, 64)?;
        shared.lend(|lender| {
            anyhow::Ok(shared.cudarc().memcpy_dtod(&lender.read(&ours)?, &mut theirs)?)
        })?;
        drop(ours);
        assert_eq!(their_other.clone_dtoh(&theirs)?, [6.0; 64]);
    }
    Ok(())
}

#[harness::test(only(Cuda), alone)]
fn what_cannot_be_ordered_is_refused(device: &Device) -> Result<()> {
    let open = || CudaContext::new(device.properties().index);
    let refusal = SharedStream::from_cudarc(open()?.per_thread_stream()).unwrap_err();
    assert!(refusal.to_string().contains("per-thread"));

    let shared = SharedStream::from_cudarc(open()?.new_stream()?)?;
    let stranger = open()?.default_stream().alloc_zeros::<f32>(1)?;
    let refusal = shared.borrow(|borrower| borrower.read(stranger.as_view()).map(drop));
    assert!(refusal.unwrap_err().to_string().contains("another `CudaContext`"));
    Ok(())
}
