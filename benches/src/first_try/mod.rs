//! The suites whose kernels were written once, as a new user would: see the crate in `first_try/`.
//!
//! A round is a module of that crate, a module here, and a header in `cuda/first_try/`.

mod bench;
mod compare;
mod data;
mod round1;
mod round2;
mod round3;
mod round4;
mod round5;
mod round6;
mod round7;
mod round8;
mod streaming;
mod twin;

use anyhow::Result;
use warpsmith::Device;

use self::bench::Bench;

/// A kernel's name, and the function that races it against its twin.
type Case = (&'static str, fn(&Bench) -> Result<()>);

const ROUNDS: &[[Case; 8]] = &[
    round1::CASES,
    round2::CASES,
    round3::CASES,
    round4::CASES,
    round5::CASES,
    round6::CASES,
    round7::CASES,
    round8::CASES,
];

/// Runs every round on the kind of `device`, beside the twins on CUDA.
pub fn rounds(suite: &'static str, device: &str) -> Result<()> {
    let mut bench = Bench::open(suite, &Device::open(device)?, "first_try")?;
    for (round, cases) in (1..).zip(ROUNDS) {
        for (kernel, case) in cases {
            bench.run(format!("{round}_{kernel}"), case);
        }
    }
    bench.finish()
}

/// Runs the elementwise kernels.
pub fn streaming() -> Result<()> {
    let mut bench = Bench::open("streaming", &Device::open("cuda")?, "streaming")?;
    streaming::run(&mut bench);
    bench.finish()
}
