//! DLPack from Rust. The Python example's tests check it against NumPy and PyTorch.

use warpsmith::Result;
use warpsmith::interop::dlpack::Tensor;
use warpsmith::prelude::*;

#[harness::test(except(Vulkan, Check) = "tensors lie in CUDA or CPU memory")]
fn a_tensor_keeps_its_memory_and_shape(stream: &Stream) -> Result<()> {
    let buffer = stream.upload(&[1, 2, 3, 4, 5, 6])?;
    let address = buffer.as_slice().as_ptr();
    let raw = Tensor::from_buffer(stream, buffer, &[2, 3])?.into_raw();
    // SAFETY: it is ours, and ready on the stream.
    let tensor = unsafe { Tensor::from_raw(raw) }?;
    assert_eq!(tensor.shape(), [2, 3]);
    let buffer = tensor.into_buffer::<i32>(stream)?;
    assert_eq!(buffer.as_slice().as_ptr(), address);
    assert_eq!(stream.download(&buffer)?, [1, 2, 3, 4, 5, 6]);
    Ok(())
}

#[harness::test(except(Vulkan, Check) = "tensors lie in CUDA or CPU memory")]
fn another_stream_waits_for_the_tensor(stream: &Stream) -> Result<()> {
    let (mut buffer, other) = (stream.upload(&[1.0; 64])?, stream.device().stream()?);
    kernels::increment_late(30, &mut buffer).launch(stream, 64)?;
    let buffer = Tensor::from_buffer(stream, buffer, &[64])?.into_buffer::<f32>(&other)?;
    assert_eq!(other.download(&buffer)?, [2.0; 64]);
    Ok(())
}

#[harness::test(except(Vulkan, Check) = "tensors lie in CUDA or CPU memory")]
fn a_wrong_shape_or_type_is_named(stream: &Stream) -> Result<()> {
    let tensor = |shape| Tensor::from_buffer(stream, stream.zeros::<u8>(6)?, shape);
    assert!(tensor(&[4, 2]).unwrap_err().to_string().contains("[4, 2] does not hold"));
    let refusal = tensor(&[6])?.into_buffer::<f32>(stream).unwrap_err();
    assert!(refusal.to_string().contains("dtype uint8, not float32"), "{refusal}");
    Ok(())
}

#[harness::test(except(Vulkan, Check) = "tensors lie in CUDA or CPU memory")]
fn failed_data_does_not_become_a_tensor(stream: &Stream) -> Result<()> {
    let (too_short, mut buffer) = (stream.zeros(1)?, stream.zeros(64)?);
    kernels::saxpy(1.0, &too_short, &mut buffer).launch(stream, 64)?;
    let error = Tensor::from_buffer(stream, buffer, &[64]).unwrap_err();
    assert!(error.to_string().contains("index out of bounds"), "{error}");
    Ok(())
}
