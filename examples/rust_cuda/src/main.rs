//! Launches kernels that were written for rust-cuda, through plain `cust`.

use std::error::Error;
use std::process::ExitCode;

use cust::error::CudaError;
use cust::prelude::*;
use kernels::TILE;
// Only so that this program links, and starts, on a machine that has no driver.
use warpsmith as _;

static PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

const N: usize = 100;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    // `#[externally_visible]` kept this function.
    assert!(
        PTX.lines().any(|line| line.starts_with(".visible .func") && line.ends_with(" clamp("))
    );
    let _context = match cust::quick_init() {
        Err(CudaError::NoDevice) => {
            println!("plain `cust` needs an NVIDIA GPU, and there is none");
            return Ok(ExitCode::from(77));
        }
        other => other?,
    };
    println!("running rust-cuda's kind of kernels on {}", Device::get_device(0)?.name()?);
    let module = Module::from_ptx(PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    // Small integers, so that every result is exact.
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..N * N).map(|_| f32::from(rng.i8(-9..=9)))));
    let (a_gpu, b_gpu) = (a.as_slice().as_dbuf()?, b.as_slice().as_dbuf()?);
    let (a_ptr, b_ptr, len) = (a_gpu.as_device_ptr(), b_gpu.as_device_ptr(), N * N);
    let c_gpu = DeviceBuffer::<f32>::zeroed(len)?;
    let (c_ptr, blocks) = (c_gpu.as_device_ptr(), len.div_ceil(256) as u32);

    let add = module.get_function("add")?;
    // SAFETY: these are the kernel's parameters, with each slice as an address and a length.
    unsafe { launch!(add<<<blocks, 256, 0, stream>>>(a_ptr, len, b_ptr, len, c_ptr))? };
    stream.synchronize()?;
    assert_eq!(c_gpu.as_host_vec()?, Vec::from_iter((0..len).map(|i| a[i] + b[i])));
    println!("add is right");

    let (tiles, side) = (N.div_ceil(TILE) as u32, TILE as u32);
    // SAFETY: as above, and the block has the size that the kernel asks for.
    unsafe {
        launch!(module.matmul<<<(tiles, tiles), (side, side), 0, stream>>>(
            a_ptr, len, b_ptr, len, c_ptr, N, 0.5_f32
        ))?;
    }
    stream.synchronize()?;
    let product = |i: usize| (0..N).map(|k| 0.5 * a[i / N * N + k] * b[k * N + i % N]).sum::<f32>();
    assert_eq!(c_gpu.as_host_vec()?, Vec::from_iter((0..len).map(product)));
    println!("matmul is right");

    let (weights, total) = ([1.0_f32, -2.0, 3.0, 0.5], 0.0_f32.as_dbox()?);
    module.get_global(c"WEIGHTS")?.copy_from(&weights)?;
    // SAFETY: as above.
    unsafe {
        launch!(module.weighted_sum<<<blocks, 256, 0, stream>>>(
            a_ptr, len, [-3.0_f32, 5.0], total.as_device_ptr()
        ))?;
    }
    stream.synchronize()?;
    let expected: f32 = (0..len).map(|i| weights[i % 4] * a[i].clamp(-3.0, 5.0)).sum();
    assert_eq!(total.as_host_value()?, expected);
    println!("weighted_sum is right");
    Ok(ExitCode::SUCCESS)
}
