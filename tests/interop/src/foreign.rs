//! Kernels from other compilers.

use warpsmith::cuda::ForeignModule;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

/// Adds `step` to the first element.
const BUMP: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry bump(.param .u32 step, .param .u64 values) {
    .reg .u32 %step;
    .reg .u64 %address;
    ld.param.u32 %step, [step];
    ld.param.u64 %address, [values];
    red.add.u32 [%address], %step;
    ret;
}";

type Bump = (u32, *mut u32);

#[harness::test(only(Cuda))]
fn a_call_can_be_launched_and_recorded(stream: &Stream) -> Result<()> {
    let bump = ForeignModule::from_ptx(stream.device(), BUMP)?.kernel::<Bump>("bump")?;
    let mut total = stream.zeros(1)?;
    // SAFETY: the buffer has a first element.
    let call = unsafe { bump.call((5, &mut total)) };
    call.launch(stream, Shape::new(2, 3))?;
    let (mut sequence, _) = stream.record(|recorder| call.launch(recorder, Shape::new(1, 1)))?;
    drop(call);
    sequence.replay(stream)?;
    sequence.replay(stream)?;
    assert_eq!(stream.download(&total)?, [40]);
    Ok(())
}

#[harness::test(only(Cuda))]
fn mistakes_are_refused_before_any_launch(device: &Device) -> Result<()> {
    let module = ForeignModule::from_ptx(device, BUMP)?;
    for (refusal, reason) in [
        (module.kernel::<Bump>("bmup").err(), "no such kernel"),
        (module.kernel::<(u32,)>("bump").err(), "it has 2 parameters, and the signature 1"),
        (module.kernel::<(f32, *mut u32)>("bump").err(), "the signature's is a float"),
        (module.kernel::<(u64, *mut u32)>("bump").err(), "parameter 0 is an integer"),
        (ForeignModule::from_ptx(device, &BUMP.replace("red.", "read.")).err(), "line 10"),
        (ForeignModule::from_ptx(device, "\x7fELF").err(), "not PTX"),
    ] {
        let refusal = refusal.expect(reason);
        assert!(
            refusal.kind() == ErrorKind::Image && refusal.to_string().contains(reason),
            "{refusal}"
        );
    }
    Ok(())
}

#[harness::test(only(Cuda))]
fn it_does_not_run_on_another_device(device: &Device) -> Result<()> {
    let bump = ForeignModule::from_ptx(device, BUMP)?.kernel::<Bump>("bump")?;
    let cpu = Device::open("cpu")?.stream()?;
    let mut total = cpu.zeros(1)?;
    // SAFETY: the buffer has a first element.
    let launched = unsafe { bump.call((5, &mut total)) }.launch(&cpu, 1);
    let refusal = launched.and_then(|()| cpu.synchronize()).unwrap_err();
    assert!(refusal.to_string().contains("only on the CUDA device that loaded"), "{refusal}");
    Ok(())
}

#[harness::test(except(Cuda) = "it needs a device that cannot load PTX")]
fn only_a_cuda_device_loads_one(device: &Device) {
    assert_eq!(ForeignModule::from_ptx(device, BUMP).unwrap_err().kind(), ErrorKind::Unsupported);
}
