//! The same number of operations over ten times as many objects, and over a tenth as many.

use benches::{Result, ensure_equal, wall_ms};
use kernels::runtime::scale_add;
use warpsmith::prelude::*;

use crate::Bench;

const PEER: &str = "a tenth as many";
const OPERATIONS: usize = 2000;

/// Times `run` at `count` and at a tenth of that. It gives a sum that the count does not affect.
fn compare(
    bench: &Bench,
    case: &str,
    count: usize,
    run: fn(&Stream, usize) -> Result<(f64, u32)>,
) -> Result<()> {
    let (mut many, mut few) = (Vec::new(), Vec::new());
    let side = |count, sums: &mut Vec<u32>| {
        let (millis, sum) = run(&bench.stream, count)?;
        sums.push(sum);
        Ok(millis)
    };
    bench.suite.compare(case, PEER, || side(count, &mut many), || side(count / 10, &mut few))?;
    ensure_equal(case, &many, &few)
}

/// Each operation replaces one of the live buffers, and launches on it.
pub fn buffers(bench: &Bench, case: &str) -> Result<()> {
    compare(bench, case, 10_000, |stream, count| {
        let mut total = stream.zeros(1)?;
        let mut live = (0..count).map(|_| stream.zeros(1)).collect::<Result<Vec<_>, _>>()?;
        stream.synchronize()?;
        let millis = wall_ms(|| {
            for index in 0..OPERATIONS {
                let buffer = &mut live[index * 7919 % count];
                *buffer = stream.filled(1, 1)?;
                scale_add(1, &*buffer, &mut total).launch(stream, 1)?;
            }
            stream.synchronize()
        })?;
        Ok((millis, stream.download(&total)?[0]))
    })
}

/// Each operation launches on the next stream, reading a buffer that all of them share.
pub fn streams(bench: &Bench, case: &str) -> Result<()> {
    compare(bench, case, 100, |stream, count| {
        let one = stream.filled(1, 1)?;
        let lane = |_| {
            let lane = stream.device().stream()?;
            let mut total = lane.zeros(1)?;
            scale_add(0, &one, &mut total).launch(&lane, 1)?;
            lane.synchronize()?;
            Ok((lane, total))
        };
        let mut lanes = (0..count).map(lane).collect::<Result<Vec<_>>>()?;
        let millis = wall_ms(|| {
            (0..OPERATIONS).try_for_each(|index| {
                let (lane, total) = &mut lanes[index % count];
                scale_add(1, &one, total).launch(lane, 1)
            })
        })?;
        let totals = lanes.iter().map(|(lane, total)| Ok(lane.download(total)?[0] - 1));
        Ok((millis, totals.sum::<Result<u32>>()?))
    })
}

/// Each operation is a launch that is recorded, compiled and replayed once.
pub fn recorded_launches(bench: &Bench, case: &str) -> Result<()> {
    compare(bench, case, 1000, |stream, count| {
        let (one, mut total) = (stream.filled(1, 1)?, stream.zeros(1)?);
        let millis = wall_ms(|| {
            for _ in 0..OPERATIONS / count {
                let (mut sequence, ()) = stream.record(|to| {
                    (0..count).try_for_each(|_| scale_add(1, &one, &mut total).launch(to, 1))
                })?;
                sequence.replay(stream)?;
            }
            stream.synchronize()
        })?;
        Ok((millis, stream.download(&total)?[0]))
    })
}
