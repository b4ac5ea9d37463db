//! Lists the devices and their properties, and picks one.

use anyhow::{Result, ensure};
use warpsmith::prelude::*;

fn main() -> Result<()> {
    for device in Device::all()? {
        let properties = device.properties();
        println!("{device}");
        println!("  memory              {} MiB", properties.total_memory >> 20);
        if let Some((major, minor)) = properties.compute_capability {
            println!("  compute capability  {major}.{minor}");
        }
        println!("  multiprocessors     {}", properties.multiprocessors);
        println!("  threads in a block  {}", properties.max_threads_per_block);
        println!("  shared memory       {} KiB", properties.max_shared_bytes >> 10);
    }

    let device = Device::best()?;
    println!("picked {device}; set WARPSMITH_DEVICE to pick another");
    let stream = device.stream()?;
    ensure!(stream.download(&stream.upload(&[1, 2, 3])?)? == [1, 2, 3], "the round trip failed");
    Ok(())
}
