use ::kernels::hardware as kernels;
use warpsmith::cuda::TensorMap;
use warpsmith::prelude::*;
use warpsmith::{Feature, Result};

#[harness::test]
fn either_path_fills_the_tile(stream: &Stream) -> Result<()> {
    let run = |i: u8| [0, 1, 2, 3].map(|j| f32::from(4 * i + j));
    let input = stream.upload(&Vec::from_iter((0..32).flat_map(run)))?;
    let mut out = stream.zeros(32)?;
    kernels::reverse_runs(&input, &mut out).launch(stream, 32)?;
    assert_eq!(stream.download(&out)?, Vec::from_iter((0..32).rev().map(run)));
    Ok(())
}

#[harness::test(only(Cuda))]
fn tma_moves_a_tile(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (x, mut out) = (stream.filled(8 * 32, 1.5)?, stream.zeros(8 * 32)?);
    if !device.has_feature(&kernels::reverse_runs(&x, &mut stream.zeros(0)?), Feature::Tma)? {
        harness::skip("needs TMA");
    }
    let (source, sink) = (TensorMap::new(x.matrix(8, 32))?, TensorMap::new(out.matrix_mut(8, 32))?);
    // SAFETY: 32 threads are one block.
    unsafe { kernels::double(source, sink) }.launch(&stream, 32)?;
    assert_eq!(stream.download(&out)?, [3.0; 8 * 32]);
    Ok(())
}
