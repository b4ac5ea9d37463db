//! Times candidates, each run on the data as the caller gave it.

use std::collections::BTreeMap;
use std::time::Duration;

use warpsmith_device::Readable;
use warpsmith_device::launch::Access;

use super::trial::{Candidate, Written};
use crate::backend::{Command, Rows};
use crate::memory::Span;
use crate::stream::enqueue::Target;
use crate::{DeviceBuffer, Enqueue, Result, Sequence, Stream};

/// The first round only warms up. Taking turns keeps a drift of the clock from favouring anyone.
const ROUNDS: usize = 10;

/// The candidate with the least median time.
pub(super) fn fastest<'c>(
    stream: &Stream,
    candidates: &'c mut [Candidate],
) -> Result<&'c Candidate> {
    // An earlier kernel's panic is not a variant's.
    stream.synchronize()?;
    let written = candidates.iter().flat_map(|candidate| &candidate.notes.written);
    let mut restore = save(stream, written)?;
    let times = race(stream, candidates, &mut restore);
    restore.replay(stream)?;
    let medians = times?.into_iter().map(|mut times| {
        let middle = times.len() / 2;
        *times.select_nth_unstable(middle).1
    });
    let winner =
        medians.enumerate().min_by_key(|&(_, median)| median).map_or(0, |(index, _)| index);
    Ok(&candidates[winner])
}

fn race(
    stream: &Stream,
    candidates: &mut [Candidate],
    restore: &mut Sequence,
) -> Result<Vec<Vec<Duration>>> {
    let mut times = vec![Vec::<Duration>::new(); candidates.len()];
    for round in 0..ROUNDS {
        let best = times.iter().flatten().min().copied().unwrap_or_default();
        for (candidate, times) in candidates.iter_mut().zip(&mut times) {
            if times.len() >= 3 && times.iter().all(|&time| time > 2 * best) {
                continue;
            }
            restore.replay(stream)?;
            let start = stream.event()?;
            candidate.work.replay(stream)?;
            let end = stream.event()?;
            stream.synchronize()?;
            if round > 0 {
                times.push(end.elapsed_since(&start)?);
            }
        }
    }
    Ok(times)
}

/// Copies what the candidates write, and gives the sequence that puts it back.
fn save<'a>(stream: &Stream, written: impl Iterator<Item = &'a Written>) -> Result<Sequence> {
    let distinct: BTreeMap<_, _> = written.map(|part| ((part.address, part.bytes), part)).collect();
    let with_room = |part: &'a Written| {
        // SAFETY: it is written before it is read, and only copies ever read it.
        unsafe { stream.uninit::<u8>(part.bytes) }.map(|room| (part, room))
    };
    let parts = distinct.into_values().map(with_room).collect::<Result<Vec<_>>>()?;
    copies(stream, &parts, Access::Read)?.replay(stream)?;
    copies(stream, &parts, Access::Write)
}

/// A sequence that reads each part into its room, or writes it from there.
fn copies(
    stream: &Stream,
    parts: &[(&Written, DeviceBuffer<u8>)],
    access: Access,
) -> Result<Sequence> {
    let recorded = stream.record(|recorder| {
        parts.iter().try_for_each(|&(&Written { ref memory, address, bytes }, ref room)| {
            let part = Span { memory, address, bytes, access };
            let (from, to) = match access {
                Access::Read => (part, Span::new::<u8>(room.region(), Access::Write)),
                Access::Write => (Span::new::<u8>(room.region(), Access::Read), part),
            };
            let copy = Command::Copy(Rows::one(from.address, to.address, bytes));
            // SAFETY: the spans have one length, and a part only gets its own bytes back.
            unsafe { recorder.enqueue(copy, &[from, to]) }
        })
    });
    recorded.map(|(sequence, ())| sequence)
}
