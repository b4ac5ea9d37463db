//! A panic ends the waits that it could make endless, and no others.

use std::time::Duration;

use warpsmith::prelude::*;
use warpsmith::{DeviceKind, Result};

use crate::support::*;

#[harness::test]
fn a_panic_does_not_end_the_pauses_of_another_launch() -> Result<()> {
    let stream = stream()?;
    let mut ours = stream.zeros(5000)?;
    for _ in 0..3 {
        spoilt(&stream, 1, 1)?;
        kernels::add_after_pauses(&mut ours).launch(&stream, 5000)?;
    }
    assert_eq!(stream.download(&ours)?, [3; 5000]);
    Ok(())
}

/// The wait has an end of its own after some seconds, so that a fault here cannot hang a GPU.
#[harness::test(only(Cuda, Vulkan), alone)]
fn a_wait_for_what_a_failed_launch_never_wrote_ends() -> Result<()> {
    let (a, b) = (stream()?, stream()?);
    // A software driver ends every loop after 65,535 turns, so there the kernel is held back.
    let is_gpu = a.device().properties().is_gpu;
    let turns = if a.device().kind() == DeviceKind::Cuda { 1 << 25 } else { 1 << 23 };
    let mut flag = a.zeros(2)?;
    let (mut sequence, ()) =
        b.record(|to| kernels::wait_for_flag(turns, &mut flag).launch(to, 1))?;
    for is_replay in [false, true] {
        spoil(&a, 1, &mut flag)?;
        if !is_gpu {
            a.event()?.synchronize().unwrap_err();
            b.callback(|| std::thread::sleep(Duration::from_millis(700)))?;
        }
        match is_replay {
            true => sequence.replay(&b)?,
            false => kernels::wait_for_flag(turns, &mut flag).launch(&b, 64)?,
        }
        assert_code(b.download(&flag), 1);
        b.accept_failed(&mut flag)?;
        assert_eq!(b.download(&flag)?, [0, 0], "the kernel had to give up by itself");
        b.fill(&mut flag, 0)?;
    }
    // The slots that were stopped are as good as new.
    (0..64).try_for_each(|_| kernels::add_after_pauses(&mut flag).launch(&b, 2))?;
    assert_eq!(b.download(&flag)?, [64, 64]);
    Ok(())
}

#[harness::test(only(Cpu), alone)]
fn a_deadlock_follows_the_data_like_a_panic() -> Result<()> {
    let test = "failed_waits::a_deadlock_follows_the_data_like_a_panic";
    in_own_process(test, &[("WARPSMITH_SPIN_LIMIT", "0.05")], || {
        let stream = stream()?;
        let (mut flag, mut failed_flag) = (stream.zeros(2)?, stream.zeros(2)?);
        spoil(&stream, 1, &mut failed_flag)?;
        for flag in [&mut flag, &mut failed_flag] {
            kernels::wait_for_flag(u32::MAX, flag).launch(&stream, 1)?;
        }
        for _ in 0..2 {
            assert_fails(stream.download(&flag), warpsmith::ErrorKind::Deadlock, &[]);
            assert_code(stream.download(&failed_flag), 1);
        }
        Ok(())
    })
}
