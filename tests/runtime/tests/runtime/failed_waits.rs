//! A panic ends the waits that it could make endless, and no others.

use std::time::Duration;

use kernels::spins;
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
    // A software driver would soon be through the turns, so there the kernel is held back.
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

/// Queues each form of spin on flags that `make` gives. Gives the forms that had to give up.
fn outlasting_spins(
    stream: &Stream,
    (code, most_turns): (u32, u32),
    make: impl Fn() -> Result<DeviceBuffer<u32>>,
    assert_error: impl Fn(u32, Result<Vec<u32>>),
) -> Result<Vec<u32>> {
    let mut all = (0..spins::FORMS).map(|_| make()).collect::<Result<Vec<_>>>()?;
    // A software driver ends every loop after 65,535 turns, so there the kernels are held back.
    if !stream.device().properties().is_gpu && stream.synchronize().is_err() {
        stream.callback(|| std::thread::sleep(Duration::from_millis(700)))?;
    }
    for (form, flags) in (0..).zip(&mut all) {
        spins::spin(form, code, most_turns, flags).launch(stream, 64)?;
    }
    let mut outlasting = Vec::new();
    for (form, flags) in (0..).zip(&mut all) {
        assert_error(form, stream.download(&*flags));
        stream.accept_failed(&mut *flags)?;
        outlasting.extend((stream.download(&*flags)?[0] != 0).then_some(form));
    }
    Ok(outlasting)
}

#[harness::test(only(Cuda, Vulkan), alone)]
fn a_spin_ends_if_and_only_if_its_launch_or_its_input_has_failed() -> Result<()> {
    const SECONDS_OF_TURNS: u32 = 1 << 24;
    let stream = stream()?;
    let (good, has_code) = (|| stream.zeros(4), |_, outcome| assert_code(outcome, 7));
    assert_eq!(outlasting_spins(&stream, (7, SECONDS_OF_TURNS), good, has_code)?, []);

    let failed = || good().and_then(|mut flags| spoil(&stream, 7, &mut flags).map(|()| flags));
    assert_eq!(outlasting_spins(&stream, (0, SECONDS_OF_TURNS), failed, has_code)?, []);

    let gave_up = |form, outcome: Result<_>| match outcome {
        Ok(_) => assert_eq!(form, spins::FORMS - 1),
        Err(error) => assert!(error.to_string().contains("gave up"), "{error}"),
    };
    let outlasting = outlasting_spins(&stream, (0, 3000), good, gave_up)?;
    assert_eq!(outlasting, Vec::from_iter(0..spins::FORMS));
    Ok(())
}

#[harness::test(only(Cpu))]
fn a_loop_that_cannot_spin_gets_no_test() {
    let image = warpsmith_image::Image::decode(include_kernels!("kernels").as_bytes()).unwrap();
    let pauses = |name| image.kernels.iter().any(|k| k.instance.ends_with(name) && k.pauses);
    assert_eq!(["::spin", "::never_waits"].map(pauses), [true, false]);
    assert_eq!(["::follow", "::never_follows"].map(pauses), [true, false]);
}

#[harness::test(alone)]
fn a_loop_that_trusts_failed_data_ends() -> Result<()> {
    // Without its test, the kernel would never end.
    a_loop_that_cannot_spin_gets_no_test();
    let (a, b) = (stream()?, stream()?);
    let (good, mut failed) = (a.upload(&[2, 0, 3, 1])?, a.zeros(4)?);
    let mut outs = (0..2 * spins::WALKS).map(|_| a.zeros(3)).collect::<Result<Vec<_>>>()?;
    let (mut sequence, ()) = b.record(|to| {
        let mut replayed = (0..).zip(&mut outs[spins::WALKS as usize..]);
        replayed.try_for_each(|(form, out)| spins::follow(form, &failed, out).launch(to, 3))
    })?;
    spoil(&a, 5, &mut failed)?;
    for (form, out) in (0..spins::WALKS).zip(&mut outs) {
        spins::follow(form, &failed, out).launch(&b, 3)?;
    }
    sequence.replay(&b)?;
    outs.iter().for_each(|out| assert_code(b.download(out), 5));

    for (form, turns) in (0..).zip([2, 1, 1, 3]) {
        let mut out = b.zeros(3)?;
        spins::follow(form, &good, &mut out).launch(&b, 3)?;
        assert_eq!(b.download(&out)?, [turns; 3]);
    }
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
