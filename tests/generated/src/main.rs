//! Random kernels give the same bits, and the same panics, as plain Rust.
//!
//! A sample runs by default. For the full 2,000, or for 500 that Vulkan computes exactly too:
//!
//! ```sh
//! WARPSMITH_GENERATED=2000 cargo test -p generated-tests
//! WARPSMITH_GENERATED=500 WARPSMITH_PORTABLE=1 cargo test -p generated-tests
//! ```
//!
//! `WARPSMITH_SEED` chooses other kernels. Their source is `kernels.rs` in the `OUT_DIR` of
//! `generated-kernels`.

mod reference;

use kernels::{BLOCK, Case, Params};
use reference::Outcome;
use warpsmith::prelude::*;
use warpsmith::{Call, DeviceBuffer, Result, Shape};

harness::main!();

include!(concat!(env!("OUT_DIR"), "/tests.rs"));

const BLOCKS: usize = 2;
const THREADS: u32 = (BLOCKS * BLOCK) as u32;

/// Long enough for every index, then two lengths that only some kernels get by with.
const LENGTHS: [usize; 4] = [1000, 1000, 160, 24];

type Wrapper = for<'a> fn(&'a DeviceBuffer<u32>, Params, &'a mut DeviceBuffer<u32>) -> Call<'a>;

fn compare_all(device: &Device, cases: &[(Case, Wrapper)]) -> Result<()> {
    let stream = device.stream()?;
    let mut size = stream.zeros(1)?;
    kernels::warp_size(&mut size).launch(&stream, 1)?;
    let warp_size = stream.download(&size)?[0] as usize;

    let (mut wrong, mut panics) = (Vec::new(), 0);
    for (case, wrapper) in cases {
        let mut random = random_words(SEED << 32 | case.number as u64);
        for len in LENGTHS {
            let x: Vec<_> = (0..len).map(|_| (random() >> (32 + random() % 32)) as u32).collect();
            let params = Params {
                byte: random() as u8,
                word: random(),
                short: random() as i16,
                real: random() as i32 as f32 / 65536.0,
                small: [0; 3].map(|_| (random() % 12) as u8),
            };
            let expected = reference::run(case, &x, &params, THREADS, warp_size);
            panics += usize::from(expected.iter().any(Outcome::is_err));
            if let Some(difference) = compare(&stream, *wrapper, &x, params, &expected)? {
                wrong.push(format!(
                    "k{} with {len} inputs and {params:?}: {difference}",
                    case.number
                ));
            }
        }
    }
    let runs = cases.len() * LENGTHS.len();
    assert!(wrong.is_empty(), "{} of {runs} runs differ:\n{}", wrong.len(), wrong.join("\n"));
    assert!(0 < panics && panics < runs / 2, "{panics} of {runs} runs panic");
    println!("{} of {COUNT} kernels agree in {runs} runs, of which {panics} panic", cases.len());
    Ok(())
}

/// Launches a kernel, and says how it differs from what is `expected` of each thread.
fn compare(
    stream: &Stream,
    wrapper: Wrapper,
    x: &[u32],
    params: Params,
    expected: &[Outcome],
) -> Result<Option<String>> {
    let (x, mut out) = (stream.upload(x)?, stream.zeros(expected.len())?);
    let launched = wrapper(&x, params, &mut out).launch(stream, Shape::new(BLOCKS, BLOCK));
    let actual: Vec<(usize, Outcome)> = match launched.and_then(|()| stream.download(&out)) {
        Ok(words) => words.into_iter().map(Ok).enumerate().collect(),
        Err(error) => {
            let Some(panic) = error.panic() else { return Err(error) };
            let thread = panic.block[0] as usize * BLOCK + panic.thread[0] as usize;
            vec![(thread, Err((panic.line, panic.message.clone())))]
        }
    };
    let first = actual.into_iter().find(|(thread, outcome)| *outcome != expected[*thread]);
    Ok(first.map(|(thread, outcome)| {
        format!("thread {thread} gives {outcome:?}, not {:?}", expected[thread])
    }))
}

/// SplitMix64.
fn random_words(mut state: u64) -> impl FnMut() -> u64 {
    move || {
        state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    }
}
