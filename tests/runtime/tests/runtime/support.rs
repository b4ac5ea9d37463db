//! What the tests share.

use std::fmt::Debug;
use std::process::Output;
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use warpsmith::prelude::*;
use warpsmith::{Error, ErrorKind, Result, Writable};

/// Long enough that nothing which can finish fails to.
pub const PATIENCE: Duration = Duration::from_secs(20);

pub fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| prepare(Device::best().unwrap()).unwrap());
    DEVICE.clone()
}

/// A second device, whose memory no other test counts against.
pub fn other_device() -> Result<Device> {
    prepare(device().isolated()?)
}

/// A kernel's first launch may wait for the whole device, which a closed gate would hold up.
fn prepare(device: Device) -> Result<Device> {
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
    kernels::add(0, &mut y).launch(&stream, 1)?;
    kernels::mix(0, &x, &mut y).launch(&stream, 1)?;
    kernels::sum(&x, &mut y).launch(&stream, 1)?;
    kernels::refuse(1, &mut y).launch(&stream, 1)?;
    kernels::mix_or_fail(0, 0, &x, &mut y).launch(&stream, 1)?;
    stream.synchronize()?;
    Ok(device)
}

pub fn stream() -> Result<Stream> {
    device().stream()
}

/// Holds a stream back until it is dropped.
pub struct Gate(#[expect(dead_code, reason = "dropping it is the signal")] Sender<()>);

pub fn gate(stream: &Stream) -> Result<Gate> {
    let (sender, receiver) = channel();
    stream.callback(move || {
        let timed_out = Err(std::sync::mpsc::RecvTimeoutError::Timeout);
        assert_ne!(receiver.recv_timeout(PATIENCE), timed_out, "the host waited for a held stream");
    })?;
    Ok(Gate(sender))
}

/// Holds a stream back for long enough that work which is not ordered after it would overtake it.
pub fn delay(stream: &Stream) -> Result<()> {
    stream.callback(|| std::thread::sleep(Duration::from_millis(30)))
}

/// Checks that `outcome` is an error of this `kind`, whose text has all the `phrases`.
#[track_caller]
pub fn assert_fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, phrases: &[&str]) -> Error {
    let error = outcome.expect_err("it should have failed");
    assert_eq!(error.kind(), kind, "{error}");
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "`{phrase}` is not in: {error}");
    }
    error
}

#[track_caller]
pub fn assert_invalid<T: Debug>(outcome: Result<T>, phrases: &[&str]) {
    assert_fails(outcome, ErrorKind::InvalidInput, phrases);
}

/// Queues a kernel that may write `data`, and panics with `code`.
pub fn spoil<'a>(on: &impl Enqueue, code: u32, data: impl Writable<'a, Item = u32>) -> Result<()> {
    let data = DeviceSliceMut::from_writable(data);
    let zeros = on.zeros(data.len())?;
    kernels::mix_or_fail(code, 0, &zeros, data).launch(on, zeros.len())
}

/// `len` ones, which have failed with `code`.
pub fn spoilt(stream: &Stream, code: u32, len: usize) -> Result<DeviceBuffer<u32>> {
    let mut buffer = stream.filled(len, 1)?;
    spoil(stream, code, &mut buffer)?;
    Ok(buffer)
}

/// Checks that `outcome` is the panic that a kernel made with `code`.
#[track_caller]
pub fn assert_code<T: Debug>(outcome: Result<T>, code: u32) {
    assert_fails(outcome, ErrorKind::Panic, &[&format!("code {code}.")]);
}

/// Runs `body` in a process that has these `variables`, by running the test named `test` again.
pub fn in_own_process(
    test: &str,
    variables: &[(&str, &str)],
    body: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Some(Output { status, stdout, stderr }) = harness::in_new_process(test, variables) else {
        return body();
    };
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    assert!(status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
    assert_eq!(stderr, "", "drops should be quiet");
    Ok(())
}
