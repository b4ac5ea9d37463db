//! Finds the barrier that a reduction lacks, with no GPU, and then passes the mended kernel.

use anyhow::{Result, bail, ensure};
use kernels::find_race::{THREADS, mended_sum, racy_sum};
use warpsmith::ErrorKind;
use warpsmith::prelude::*;

const LEN: usize = 8 * THREADS;

fn main() -> Result<()> {
    // Any program that calls `Device::best` gets this device from `WARPSMITH_DEVICE=check`.
    let device = Device::open("check")?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;
    let numbers = stream.upload(&Vec::from_iter(0..LEN as u32))?;

    racy_sum(&numbers, &mut stream.zeros(1)?).launch(&stream, LEN)?;
    match stream.synchronize() {
        Ok(()) => bail!("the race was not found"),
        Err(error) if error.kind() == ErrorKind::Check => println!("{error}\n"),
        // The checker works only where the program was built; 77 means "skipped".
        Err(error) if error.kind() == ErrorKind::Image => {
            eprintln!("{error}");
            std::process::exit(77);
        }
        Err(error) => return Err(error.into()),
    }

    let mut total = stream.zeros(1)?;
    mended_sum(&numbers, &mut total).launch(&stream, LEN)?;
    let total = stream.download(&total)?[0];
    ensure!(total == (0..LEN as u32).sum::<u32>(), "the sum is wrong");
    println!("with `block::sync()` after each level there is no finding, and the sum is {total}");
    Ok(())
}
