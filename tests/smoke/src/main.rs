//! The shortest way from a kernel to its result.

use warpsmith::Result;
use warpsmith::prelude::*;

harness::main!(include_kernels!("kernels"));

#[harness::test]
fn saxpy_scales_and_adds(stream: &Stream) -> Result<()> {
    let x = stream.upload(&[1.0, 2.0, 3.0])?;
    let mut y = stream.upload(&[10.0, 20.0, 30.0])?;
    kernels::saxpy(2.0, &x, &mut y).launch(stream, 3)?;
    assert_eq!(stream.download(&y)?, [12.0, 24.0, 36.0]);
    Ok(())
}

#[harness::test(only(Cuda))]
fn a_gpu_runs_the_gpu_compilation(stream: &Stream) -> Result<()> {
    let mut out = stream.zeros(1)?;
    kernels::compiled_for_gpu(&mut out).launch(stream, 1)?;
    assert_eq!(stream.download(&out)?, [1]);
    Ok(())
}
