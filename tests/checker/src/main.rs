//! Runs kernels of the corpus on the chosen device, for tools that watch a whole process.
//!
//! - `corpus list` prints each case with the code of its finding.
//! - `corpus faulty NAME..` and `corpus mended NAME..` run cases, and print how each ends. They stop
//!   at one that hangs or kills the device.
//! - `corpus transposes` runs the three transposes; `order`, `divergence`, `assembly`, `absent` and
//!   `tuned` each run one kernel, and print what it writes.

use std::time::Duration;
use std::{env, process};

use checker_tests::{CASES, KERNELS};
use kernels::others;
use kernels::transposes::{naive, tiled};
use warpsmith::prelude::*;
use warpsmith::{DeviceKind, ErrorKind, Result};

const USAGE: &str = "usage: corpus list | transposes | faulty NAME.. | mended NAME..";

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.split_first().map(|(mode, names)| (mode.as_str(), names)) {
        Some(("list", [])) => CASES.iter().for_each(|case| println!("{} {}", case.name, case.code)),
        Some(("transposes", [])) => transposes(&device()?.stream()?)?,
        Some((mode @ ("faulty" | "mended"), names)) => run(names, mode == "mended")?,
        Some((name @ "absent", [])) => other(name, &Device::best()?.stream()?)?,
        Some((name, [])) => other(name, &device()?.stream()?)?,
        _ => fail(USAGE),
    }
    Ok(())
}

fn fail(message: &str) -> ! {
    eprintln!("{message}");
    process::exit(2)
}

fn device() -> Result<Device> {
    let device = Device::best()?;
    device.load(KERNELS)?;
    Ok(device)
}

fn run(names: &[String], is_mended: bool) -> Result<()> {
    let device = device()?;
    if device.kind() == DeviceKind::Cpu && !is_mended {
        fail(
            "the faulty kernels would harm this process; set WARPSMITH_DEVICE to `check` or `cuda`",
        );
    }
    let patience = Duration::from_secs(if device.kind() == DeviceKind::Cuda { 3 } else { 600 });
    for name in names {
        let case = CASES.iter().find(|case| case.name == name);
        let case = case.unwrap_or_else(|| fail(&format!("there is no case `{name}`")));
        println!("{name} starts");
        let stream = device.stream()?;
        match case.launch(&stream, is_mended).and_then(|()| stream.synchronize_timeout(patience)) {
            Ok(()) => println!("{name} ends"),
            Err(error) if error.kind() == ErrorKind::Timeout => {
                println!("{name} hangs");
                // A normal exit would wait for the kernel.
                process::abort();
            }
            Err(error) => {
                println!("{name} fails: {error}");
                if device.kind() == DeviceKind::Cuda {
                    process::exit(1);
                }
            }
        }
    }
    Ok(())
}

fn transposes(stream: &Stream) -> Result<()> {
    const N: usize = 256;
    let matrix: Vec<_> = (0..N * N).map(|i| i as f32).collect();
    let input = stream.upload(&matrix)?;
    for variant in 0..3 {
        let mut out = stream.zeros(N * N)?;
        match variant {
            0 => naive(N, &input, &mut out).launch(stream, [N, N])?,
            1 => tiled::<32>(N, &input, &mut out).launch(stream, Shape::blocks([N / 32; 2]))?,
            _ => tiled::<33>(N, &input, &mut out).launch(stream, Shape::blocks([N / 32; 2]))?,
        }
        let out = stream.download(&out)?;
        assert!((0..N * N).all(|i| out[i] == matrix[i % N * N + i / N]), "it is not transposed");
    }
    Ok(())
}

fn other(name: &str, stream: &Stream) -> Result<()> {
    let (mut count, mut out) = (stream.zeros(1)?, stream.zeros(128)?);
    let call = match name {
        "order" => others::arrival_order(&mut count, &mut out),
        "divergence" => others::odd_lanes(&mut out),
        "assembly" => others::with_assembly(&mut out),
        "absent" | "tuned" => others::with_tuned_path(&mut out),
        _ => fail(USAGE),
    };
    call.launch(stream, Shape::new(2, 64))?;
    drop(call);
    println!("{:?}", stream.download(&out)?);
    Ok(())
}
