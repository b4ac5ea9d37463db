//! A spin of any form ends where it would on a GPU.

use kernels::spins::*;
use warpsmith::prelude::*;
use warpsmith::{AnyBits, ErrorKind, Result};

use harness::Kind;

/// Waits within a block, and for a block that the CPU has not started.
fn wait<T: AnyBits>(
    stream: &Stream,
    launch: impl Fn(&mut DeviceBuffer<T>, &mut DeviceBuffer<u32>, Shape) -> Result<()>,
    expected: u32,
    is_across_blocks: bool,
) -> Result<()> {
    let blocks = if is_across_blocks { 5 } else { 1 };
    let (mut flags, mut out) = (stream.zeros(128)?, stream.zeros(1)?);
    launch(&mut flags, &mut out, Shape::new(blocks, 40))?;
    assert_eq!(stream.download(&out)?, [expected]);
    Ok(())
}

fn wait_in_every_form(stream: &Stream, is_across_blocks: bool) -> Result<()> {
    for form in 0..FORMS {
        let launch = |flags: &mut _, out: &mut _, shape| {
            wait_for_last(form, flags, out).launch(stream, shape)
        };
        wait::<u32>(stream, launch, form + 1, is_across_blocks)?;
    }
    let launch =
        |permits: &mut _, out: &mut _, shape| take_a_permit(permits, out).launch(stream, shape);
    wait::<i32>(stream, launch, 1, is_across_blocks)
}

#[harness::test(except(Vulkan) = "a thread that spins may starve the others")]
fn a_thread_waits_for_a_later_one(stream: &Stream) -> Result<()> {
    wait_in_every_form(stream, false)
}

#[harness::test(only(Cpu, Cuda))]
fn a_block_waits_for_a_later_one(stream: &Stream) -> Result<()> {
    wait_in_every_form(stream, true)
}

#[harness::test(except(Vulkan) = "a thread that spins may starve the others")]
fn a_spin_that_always_sees_something_new(stream: &Stream) -> Result<()> {
    let launch =
        |flag: &mut _, out: &mut _, shape| count_while_waiting(flag, out).launch(stream, shape);
    [false, true]
        .into_iter()
        .try_for_each(|is_across_blocks| wait::<u64>(stream, launch, 1, is_across_blocks))
}

#[harness::test(faults, except(Vulkan) = "a thread that spins may starve the others")]
fn a_spin_on_a_volatile_read(stream: &Stream) -> Result<()> {
    let launch = |flag: &mut _, out: &mut _, shape| {
        // SAFETY: the flag is zero.
        unsafe { poll_volatile(flag, out) }.launch(stream, shape)
    };
    let result = wait::<u32>(stream, launch, 1, false);
    if harness::kind() == Kind::Check {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Check);
        return Ok(());
    }
    result.and_then(|()| wait::<u32>(stream, launch, 1, true))
}

#[harness::test(except(Vulkan) = "a thread that spins may starve the others")]
fn a_whole_block_spins(stream: &Stream) -> Result<()> {
    let (mut turn, mut order) = (stream.zeros(1)?, stream.zeros(100)?);
    take_turns(&mut turn, &mut order).launch(stream, Shape::new(1, 100))?;
    assert_eq!(stream.download(&order)?, Vec::from_iter((0..100).rev()));
    Ok(())
}

#[harness::test(only(Cpu, Check))]
fn a_panic_ends_those_that_spin(stream: &Stream) -> Result<()> {
    wait_in_vain(5, &mut stream.zeros(1)?).launch(stream, Shape::new(2, 8))?;
    assert_eq!(stream.synchronize().unwrap_err().panic().expect("it panics").message, "gave up");
    Ok(())
}

#[harness::test(only(Cpu, Check))]
fn an_endless_spin_is_an_error(stream: &Stream) -> Result<()> {
    let limit = [("WARPSMITH_SPIN_LIMIT", "0.02")];
    if !crate::passes_in_new_process("spins::an_endless_spin_is_an_error", &limit) {
        wait_in_vain(usize::MAX, &mut stream.zeros(1)?).launch(stream, Shape::new(2, 4))?;
        assert_eq!(stream.synchronize().unwrap_err().kind(), ErrorKind::Deadlock);
    }
    Ok(())
}
