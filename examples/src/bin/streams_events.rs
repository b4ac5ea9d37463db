//! Two streams, one waiting for the other's event, timed.

use anyhow::{Result, ensure};
use kernels::streams_events::{count_steps, steps};
use warpsmith::prelude::*;

const LEN: usize = 100_000;

fn main() -> Result<()> {
    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let (first, second) = (device.stream()?, device.stream()?);
    println!("on {device}");

    let numbers: Vec<u64> = (1..=2 * LEN as u64).collect();
    let (mut low, mut high) = (first.upload(&numbers[..LEN])?, second.upload(&numbers[LEN..])?);

    let start = first.event()?;
    count_steps(&mut low).launch(&first, LEN)?;
    let middle = first.event()?;

    // The launches share no buffer, so without this they would run side by side.
    second.wait(&middle)?;
    count_steps(&mut high).launch(&second, LEN)?;
    let end = second.event()?;

    end.synchronize()?;
    ensure!(middle.is_done()?, "the second stream did not wait");
    println!("first stream   {:.2?}", middle.elapsed_since(&start)?);
    println!("second stream  {:.2?}", end.elapsed_since(&middle)?);

    // Any stream can read any buffer: it waits for the writer by itself.
    let counts = [second.download(&low)?, first.download(&high)?].concat();
    ensure!(counts.into_iter().eq(numbers.into_iter().map(steps)), "the counts are wrong");
    Ok(())
}
