//! Who hears of a panic, and what is left of a device after a fatal fault.

use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

use crate::support::*;

/// Queues a kernel that panics on the buffer, which holds a 7.
fn panicking(stream: &Stream) -> Result<DeviceBuffer<u32>> {
    let mut buffer = stream.upload(&[0, 0, 7])?;
    kernels::refuse(7, &mut buffer).launch(stream, 3)?;
    Ok(buffer)
}

#[track_caller]
fn assert_panics<T: std::fmt::Debug>(outcome: Result<T>) {
    assert_fails(outcome, ErrorKind::Panic, &["refuse", "bad value"]);
}

#[harness::test]
fn a_panic_is_one_error_and_the_device_goes_on() -> Result<()> {
    let (stream, bystander) = (stream()?, stream()?);
    let (kept, _also_alive) = (stream.upload(&[1, 2])?, stream.zeros::<u8>(5)?);
    for _ in 0..3 {
        let _buffer = panicking(&stream)?;
        bystander.synchronize()?;
        let error = stream.synchronize().unwrap_err();
        let panic = error.panic().unwrap();
        assert_eq!((&*panic.message, panic.block, panic.thread), ("bad value", [0; 3], [2, 0, 0]));
        assert!(panic.file.ends_with("lib.rs") && panic.line > 0, "{error}");
        stream.synchronize()?;
        assert_eq!(stream.download(&kept)?, [1, 2]);
    }
    Ok(())
}

#[harness::test]
fn a_download_after_a_panic_fails_through_other_streams() -> Result<()> {
    let (a, b, c) = (stream()?, stream()?, stream()?);
    let spoilt = panicking(&a)?;
    let mut derived = b.zeros(3)?;
    b.copy(&spoilt, &mut derived)?;
    drop(spoilt);
    let mut untouched = [9; 3];
    assert_panics(c.read(&derived, &mut untouched));
    assert_eq!(untouched, [9; 3]);
    for stream in [&b, &a] {
        assert_panics(stream.synchronize());
    }
    [a, b, c].iter().try_for_each(Stream::synchronize)
}

#[harness::test]
fn a_panic_outlives_its_stream() -> Result<()> {
    let spoilt = panicking(&stream()?)?;
    assert_panics(stream()?.download(&spoilt));
    Ok(())
}

#[harness::test]
fn a_panic_that_nobody_heard_does_not_reach_a_new_stream() -> Result<()> {
    for _ in 0..100 {
        panicking(&stream()?)?;
        stream()?.synchronize()?;
    }
    Ok(())
}

#[harness::test]
fn every_wait_behind_a_panic_fails_and_none_before_it() -> Result<()> {
    let stream = stream()?;
    let mut pinned = PinnedBuffer::zeros(stream.device(), 3)?;
    let before = stream.event()?;
    let spoilt = panicking(&stream)?;
    let (first, second) = (stream.download_async(&spoilt)?, stream.download_async(&spoilt)?);
    stream.copy(&spoilt, &mut pinned)?;
    let after = stream.event()?;
    while !after.is_done()? {
        std::thread::yield_now();
    }
    before.synchronize()?;
    assert_panics(pinned.read());
    assert_panics(first.wait());
    assert_panics(pollster::block_on(second));
    assert_panics(after.synchronize());
    stream.synchronize()
}

#[harness::test]
fn a_panic_behind_a_reported_one_is_not_lost() -> Result<()> {
    let stream = stream()?;
    panicking(&stream)?;
    let between = stream.event()?;
    let spoilt = panicking(&stream)?;
    assert_panics(between.synchronize());
    assert_panics(stream.download(&spoilt));
    stream.synchronize()
}

#[harness::test]
fn a_callbacks_panic_is_an_error() -> Result<()> {
    let stream = stream()?;
    stream.callback(|| std::panic::resume_unwind(Box::new("out of biscuits")))?;
    assert_fails(stream.synchronize(), ErrorKind::Panic, &["callback", "out of biscuits"]);
    stream.synchronize()
}

#[harness::test(only(Cuda), faults, alone)]
fn after_a_fatal_fault_every_call_names_it() -> Result<()> {
    in_own_process("errors::after_a_fatal_fault_every_call_names_it", &[], || {
        let (stream, other) = (stream()?, stream()?);
        let mut buffer = stream.zeros(4)?;
        let _alive = (
            DeviceVec::<u8>::with_capacity(&stream, 4 << 20)?,
            PinnedBuffer::<u8>::zeros(stream.device(), 4)?,
            stream.record(|to| to.fill(&mut buffer, 1))?,
        );
        let nowhere = std::ptr::without_provenance_mut(16);
        // SAFETY: none; the GPU faults, and this process is there to be lost.
        unsafe { kernels::increment_at(nowhere) }.launch(&stream, 1)?;
        let awaited = pollster::block_on(stream.done());
        let first = assert_fails(awaited, ErrorKind::DeviceLost, &["ILLEGAL_ADDRESS"]).to_string();
        for outcome in [
            other.synchronize(),
            other.zeros::<u8>(1).map(drop),
            other.download(&buffer).map(drop),
            kernels::add(1, &mut buffer).launch(&stream, 4),
            device().stream().map(drop),
            device().memory().map(drop),
        ] {
            assert_fails(outcome, ErrorKind::DeviceLost, &[&first]);
        }
        Ok(())
    })
}
