//! Allocates, copies and frees, showing the device's memory along the way.

use anyhow::{Result, ensure};
use warpsmith::prelude::*;

const LEN: usize = 4 << 20;

fn show(device: &Device, when: &str) -> Result<usize> {
    let memory = device.memory()?;
    println!("{when:<18} {:>3} MiB used, {} MiB free", memory.used >> 20, memory.free >> 20);
    Ok(memory.used)
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let stream = device.stream()?;
    println!("on {device}");
    show(&device, "at the start")?;

    let numbers: Vec<u32> = (0..LEN as u32).collect();
    let first = stream.upload(&numbers)?;
    show(&device, "after an upload")?;

    let mut second = stream.filled(2 * LEN, 7)?;
    stream.copy(&first, second.slice_mut(LEN..)?)?;
    show(&device, "after a copy")?;

    // The copy may still be running; the memory is freed after it.
    drop(first);
    let result = stream.download(&second)?;
    ensure!(result[..LEN].iter().all(|&n| n == 7) && result[LEN..] == numbers, "the copy is wrong");

    drop(second);
    device.trim()?;
    ensure!(show(&device, "after freeing")? == 0, "memory has leaked");

    let too_much = stream.zeros::<u8>(device.properties().total_memory + 1);
    println!("asking for too much: {}", too_much.expect_err("no device has more than its memory"));
    Ok(())
}
