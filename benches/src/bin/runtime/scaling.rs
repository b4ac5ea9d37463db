//! The same number of operations over ten times as many objects, and over a tenth as many.

use benches::{Result, ensure_equal, wall_ms};
use kernels::runtime::scale_add;
use warpsmith::prelude::*;

use crate::Bench;

const PEER: &str = "a tenth as many";
const OPERATIONS: usize = 2000;

/// Does the operations once, and gives their time and a sum that the count does not affect.
type Round = Box<dyn FnMut() -> Result<(f64, u32)>>;

/// Times the rounds that `set_up` makes for `count` objects, and for a tenth of that.
fn compare(
    bench: &Bench,
    case: &str,
    count: usize,
    set_up: fn(Stream, usize) -> Result<Round>,
) -> Result<()> {
    // A device each, so that neither side's objects are in the other's pool.
    let side = |count| {
        let device = bench.stream.device().isolated()?;
        device.load(include_kernels!("kernels"))?;
        anyhow::Ok((set_up(device.stream()?, count)?, Vec::new()))
    };
    let (mut many, mut few) = (side(count)?, side(count / 10)?);
    let run = |(round, sums): &mut (Round, Vec<u32>)| {
        let (millis, sum) = round()?;
        sums.push(sum);
        Ok(millis)
    };
    bench.suite.with_more_rounds().compare(case, PEER, || run(&mut many), || run(&mut few))?;
    ensure_equal(case, &many.1, &few.1)
}

/// Each operation replaces one of the live buffers, and launches on it.
pub fn buffers(bench: &Bench, case: &str) -> Result<()> {
    compare(bench, case, 10_000, |stream, count| {
        let (mut total, mut next) = (stream.zeros(1)?, 0);
        let mut live = (0..count).map(|_| stream.zeros(1)).collect::<Result<Vec<_>, _>>()?;
        Ok(Box::new(move || {
            let millis = wall_ms(|| {
                for _ in 0..OPERATIONS {
                    next = (next + 7919) % count;
                    live[next] = stream.filled(1, 1)?;
                    scale_add(1, &live[next], &mut total).launch(&stream, 1)?;
                }
                stream.synchronize()
            })?;
            Ok((millis, stream.download(&total)?[0]))
        }))
    })
}

/// Each operation launches on the next stream, reading a buffer that all of them share.
pub fn streams(bench: &Bench, case: &str) -> Result<()> {
    compare(bench, case, 100, |stream, count| {
        let one = stream.filled(1, 1)?;
        let lane = |_| Ok((stream.device().stream()?, stream.zeros(1)?));
        let mut lanes = (0..count).map(lane).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            let millis = wall_ms(|| {
                (0..OPERATIONS).try_for_each(|index| {
                    let (lane, total) = &mut lanes[index % count];
                    scale_add(1, &one, total).launch(lane, 1)
                })
            })?;
            let totals = lanes.iter().map(|(lane, total)| Ok(lane.download(total)?[0]));
            Ok((millis, totals.sum::<Result<u32>>()?))
        }))
    })
}

/// Each operation launches on a new stream and drops it. All of them add to one buffer, and the
/// host waits only at the end of each chain of `count`.
pub fn new_streams(bench: &Bench, case: &str) -> Result<()> {
    compare(bench, case, OPERATIONS, |stream, count| {
        let (one, mut total) = (stream.filled(1, 1)?, stream.zeros(1)?);
        Ok(Box::new(move || {
            let mut sum = 0;
            let millis = wall_ms(|| {
                for _ in 0..OPERATIONS / count {
                    for _ in 0..count {
                        scale_add(1, &one, &mut total).launch(&stream.device().stream()?, 1)?;
                    }
                    sum = stream.download(&total)?[0];
                }
                anyhow::Ok(())
            })?;
            Ok((millis, sum))
        }))
    })
}

/// Each operation is a launch that is recorded, compiled and replayed once.
pub fn recorded_launches(bench: &Bench, case: &str) -> Result<()> {
    compare(bench, case, 1000, |stream, count| {
        let (one, mut total) = (stream.filled(1, 1)?, stream.zeros(1)?);
        Ok(Box::new(move || {
            let millis = wall_ms(|| {
                for _ in 0..OPERATIONS / count {
                    let (mut sequence, ()) = stream.record(|to| {
                        (0..count).try_for_each(|_| scale_add(1, &one, &mut total).launch(to, 1))
                    })?;
                    sequence.replay(&stream)?;
                }
                stream.synchronize()
            })?;
            Ok((millis, stream.download(&total)?[0]))
        }))
    })
}
