//! Grows a vector between launches, and shows that its earlier values survive.

use anyhow::{Result, ensure};
use kernels::grow::age;
use warpsmith::prelude::*;

const BATCH: usize = 100;
const ROUNDS: u32 = 5;

fn main() -> Result<()> {
    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    println!("on {device}");

    let mut years = DeviceVec::from_slice(&stream, &[0; BATCH])?;
    for round in 1..=ROUNDS {
        let len = years.len();
        age(&mut years).launch(&stream, len)?;
        years.extend_from_slice(&stream, &[0; BATCH])?;
        println!("round {round}: {} elements, room for {}", years.len(), years.capacity());
    }

    // Each batch has been through one launch fewer than the batch before it.
    for (batch, expected) in stream.download(&years)?.chunks(BATCH).zip((0..=ROUNDS).rev()) {
        println!("{} elements aged {}", batch.len(), batch[0]);
        ensure!(batch == [expected; BATCH], "earlier values were lost");
    }
    ensure!(years.len() == BATCH * (ROUNDS as usize + 1), "the length is wrong");
    Ok(())
}
