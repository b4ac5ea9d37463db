//! A forked child gets a clear error from whatever it asks, and its parent goes on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kernels::others::own_bytes;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

fn assert_refused<T>(result: Result<T>) {
    let error = result.map(drop).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unsupported && error.to_string().contains("forked"),
        "{error}"
    );
}

#[harness::test(alone)]
fn a_child_is_refused(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (mut out, mut other) = (stream.zeros(100)?, stream.zeros(100)?);
    let (mut sequence, ()) =
        stream.record(|recorder| own_bytes(&mut other).launch(recorder, 100))?;
    let (release, gate) = std::sync::mpsc::channel::<()>();
    own_bytes(&mut out).launch(&stream, 100)?;
    // The child's copy of this stream never gets any further.
    stream.callback(move || _ = gate.recv())?;
    let event = stream.event()?;

    // SAFETY: the child only calls the library, and the C library's allocator survives a fork.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: it only sets a timer, which ends a child that hangs.
        unsafe { libc::alarm(60) };
        let outcome = catch_unwind(AssertUnwindSafe(move || {
            assert_refused(Device::best());
            assert_refused(Device::open("cpu"));
            assert_refused(Device::all());
            assert_refused(device.stream());
            assert_refused(device.load(checker_tests::KERNELS));
            assert_refused(device.memory());
            assert_refused(device.trim());
            assert_refused(stream.zeros::<u32>(1));
            assert_refused(own_bytes(&mut out).launch(&stream, 100));
            assert_refused(kernels::others::count_call().launch(&stream, 1));
            assert_refused(sequence.replay(&stream));
            assert_refused(stream.download(&out));
            assert_refused(stream.synchronize());
            assert_refused(event.is_done());
            assert_refused(event.synchronize());
            drop(other);
        }));
        // SAFETY: it only ends the child, without the exit handlers, in which Vulkan's validation
        // layer would wait for its parent's threads.
        unsafe { libc::_exit(outcome.is_err().into()) };
    }
    let mut status = -1;
    // SAFETY: it only writes the status.
    unsafe { libc::waitpid(child, &mut status, 0) };
    drop(release);
    assert_eq!(status, 0);
    assert!(stream.download(&out)?.into_iter().eq(0..100));
    Ok(())
}
