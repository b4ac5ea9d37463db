//! Runs a CUDA C++ kernel, from nvcc's PTX and from its cubin, after one of ours.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use warpsmith::cuda::ForeignModule;

/// `clamp_values` in `foreign.cu`. Its `Range` is laid out as two floats.
type Clamp = ([f32; 2], *mut f32, u32);

fn main() -> Result<()> {
    let device = interop_examples::cuda_device()?;
    let stream = device.stream()?;

    let ptx = ForeignModule::from_ptx(&device, &String::from_utf8(nvcc("--ptx")?)?)?;
    // SAFETY: this is the whole file that nvcc wrote.
    let cubin = unsafe { ForeignModule::from_binary(&device, &nvcc("--cubin")?) }?;

    for module in [ptx, cubin] {
        let clamp = module.kernel::<Clamp>("clamp_values")?;
        let x = stream.upload(&[-3.0, 0.25, 3.0])?;
        let mut y = stream.upload(&[0.0; 3])?;
        kernels::saxpy(2.0, &x, &mut y).launch(&stream, 3)?;
        // SAFETY: the kernel touches only the first `len` values.
        unsafe { clamp.call(([-1.0, 1.0], &mut y, 3)) }.launch(&stream, 3)?;
        let y = stream.download(&y)?;
        ensure!(y == [-1.0, 0.5, 1.0], "the result is {y:?}");

        let mistake = module.kernel::<([f32; 2], *mut f32, usize)>("clamp_values").err();
        println!("{y:?}; with a mistake: {}", mistake.context("a wrong signature passed")?);
    }
    Ok(())
}

/// A real program would do this in its build script.
fn nvcc(form: &str) -> Result<Vec<u8>> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("foreign.cu"), include_str!("foreign.cu"))?;
    let args = [form, "-arch=native", "foreign.cu", "-o", "out"];
    let Ok(status) = Command::new("nvcc").args(args).current_dir(&dir).status() else {
        interop_examples::skip("this example needs nvcc")
    };
    ensure!(status.success(), "nvcc failed");
    Ok(fs::read(dir.path().join("out"))?)
}
