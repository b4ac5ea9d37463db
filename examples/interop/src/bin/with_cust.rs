//! Adds a kernel to a program that already uses cust: its stream, its buffer, and no copy.

use std::sync::Arc;

use anyhow::{Result, ensure};
use cust::memory::{AsyncCopyDestination, CopyDestination, DeviceSlice};
use cust::stream::StreamFlags;
use warpsmith::interop::cust::{LendToCust, borrow, share_stream};

fn main() -> Result<()> {
    let device = interop_examples::cuda_device()?;
    cust::init(cust::CudaFlags::empty())?;
    let gpu = cust::device::Device::get_device(device.properties().index as u32)?;
    // Dropping it would reset the device.
    std::mem::forget(cust::context::Context::new(gpu)?);
    let theirs = Arc::new(cust::stream::Stream::new(StreamFlags::DEFAULT, None)?);
    let ours = share_stream(&device, Arc::clone(&theirs))?;

    let mut their_y = cust::memory::DeviceBuffer::from_slice(&[10.0f32, 20.0, 30.0])?;
    let mut our_x = ours.upload(&[1.0, 2.0, 3.0])?;
    let mut y = [0.0; 3];

    // Our kernel, on cust's buffer.
    borrow(&ours, |borrower| {
        kernels::saxpy(2.0, &our_x, borrower.write(&mut their_y)?).launch(&ours, 3)
    })?;
    their_y.copy_to(&mut y)?;
    ensure!(y == [12.0, 24.0, 36.0], "our kernel left {y:?}");

    // cust's work, on our buffer.
    ours.lend(|lender| {
        let x = lender.write_cust(&mut our_x)?;
        // SAFETY: both have three elements, and outlive the work on the shared stream.
        anyhow::Ok(unsafe {
            DeviceSlice::from_raw_parts_mut(x, 3).async_copy_from(&their_y, &theirs)
        }?)
    })?;
    let x = ours.download(&our_x)?;
    ensure!(x == y, "cust's copy left {x:?}");
    println!("both libraries now hold {x:?}");
    Ok(())
}
