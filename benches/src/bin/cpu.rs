//! Kernels without barriers on the CPU device, beside loops written for rayon.

use benches::{Result, Suite, ensure_equal, random, wall_ms};
use fastrand::Rng;
use kernels::twins::{self as ours, escape_time, option_prices};
use rayon::prelude::*;
use warpsmith::Plain;
use warpsmith::prelude::*;

const SIDE: usize = 4001;
const LEN: usize = SIDE * SIDE;

struct Bench {
    suite: Suite,
    stream: Stream,
}

impl Bench {
    /// Runs both sides equally often, each on its own copy of `output`.
    fn race<T: Plain + PartialEq + std::fmt::Debug>(
        &self,
        case: &str,
        mut output: Vec<T>,
        launch: impl Fn(&mut DeviceBuffer<T>) -> warpsmith::Result<()>,
        peer: impl Fn(&mut [T]),
    ) -> Result<()> {
        if !self.suite.wants(case) {
            return Ok(());
        }
        let mut buffer = self.stream.upload(&output)?;
        let ours = || wall_ms(|| launch(&mut buffer).and_then(|()| self.stream.synchronize()));
        let theirs = || {
            wall_ms(|| {
                peer(&mut output);
                anyhow::Ok(())
            })
        };
        self.suite.compare(case, "rayon", ours, theirs)?;
        ensure_equal(case, &self.stream.download(&buffer)?, &output)
    }
}

fn main() -> Result<()> {
    let device = Device::open("cpu")?;
    device.load(include_kernels!("kernels"))?;
    eprintln!("cpu: on {} cores", device.properties().multiprocessors);
    let bench = Bench { suite: Suite::new("cpu"), stream: device.stream()? };
    let stream = &bench.stream;
    let [a, b, c] = [1, 2, 3].map(|seed| random(LEN, seed, |rng| 0.5 + Rng::f32(rng)));
    let [on_a, on_b, on_c] = [stream.upload(&a)?, stream.upload(&b)?, stream.upload(&c)?];

    bench.race(
        "vector_add",
        vec![0.0; LEN],
        |sum| ours::vector_add(&on_a, &on_b, sum).launch(stream, LEN),
        |sum| (sum, &a, &b).into_par_iter().for_each(|(sum, a, b)| *sum = a + b),
    )?;
    bench.race(
        "saxpy",
        b.clone(),
        |y| ours::saxpy(0.7, &on_a, y).launch(stream, LEN),
        |y| (y, &a).into_par_iter().for_each(|(y, x)| *y += 0.7 * x),
    )?;
    bench.race(
        "stencil",
        vec![0.0; LEN],
        |new| {
            ours::stencil(on_a.matrix(SIDE, SIDE), new.matrix_mut(SIDE, SIDE))
                .launch(stream, [SIDE, SIDE])
        },
        |new| new.par_chunks_mut(SIDE).enumerate().for_each(|(row, new)| stencil_row(&a, row, new)),
    )?;

    let (side, limit) = (1001, 200);
    let step = 2.5 / side as f32;
    bench.race(
        "mandelbrot",
        vec![0; side * side],
        |picture| {
            ours::mandelbrot(step, limit, picture.matrix_mut(side, side))
                .launch(stream, [side, side])
        },
        |picture| {
            picture.par_chunks_mut(side).enumerate().for_each(|(row, pixels)| {
                for (col, pixel) in pixels.iter_mut().enumerate() {
                    *pixel = escape_time((row, col), step, limit);
                }
            });
        },
    )?;

    let len = LEN / 8;
    bench.race(
        "black_scholes",
        vec![0.0; 2 * len],
        |prices| {
            let (calls, puts) = prices.split_at_mut(len)?;
            ours::black_scholes(&on_a, &on_b, &on_c, 0.02, 0.3, calls, puts).launch(stream, len)
        },
        |prices| {
            let (calls, puts) = prices.split_at_mut(len);
            (calls, puts, &a, &b, &c).into_par_iter().for_each(
                |(call, put, &spot, &strike, &years)| {
                    [*call, *put] = option_prices(spot, strike, years, 0.02, 0.3);
                },
            );
        },
    )
}

fn stencil_row(old: &[f32], row: usize, new: &mut [f32]) {
    let line = |row: usize| &old[row * SIDE..][..SIDE];
    let own = line(row);
    if row == 0 || row == SIDE - 1 {
        return new.copy_from_slice(own);
    }
    let (above, below, new) = (line(row - 1), line(row + 1), &mut new[..SIDE]);
    (new[0], new[SIDE - 1]) = (own[0], own[SIDE - 1]);
    for col in 1..SIDE - 1 {
        new[col] = 0.2 * (own[col] + (own[col - 1] + own[col + 1]) + above[col] + below[col]);
    }
}
