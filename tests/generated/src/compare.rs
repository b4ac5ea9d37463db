//! Compares what a launch left with what plain Rust allows.
//!
//! Of the stores before its failing check, a thread that panics has made all, except that it may have
//! left out some to its `Global`s. It has made no later one.

use harness::Kind;
use kernels::Frame;

use crate::launch::Actual;
use crate::reference::Expected;
use crate::round::{FRAME, FrameWords, GUARD, MEMORY, ROW, THREADS};

/// A thread, and what is wrong with it.
pub fn first_difference(expected: &[Expected], actual: &Actual) -> Option<(usize, String)> {
    let of = |t| expected.iter().find(|thread| thread.t == t);
    if let Some(t) = (0..THREADS).find(|&t| Frame::decode(&frame(actual, t)).is_none()) {
        return Some((t, format!("c is no value: {:x?}", frame(actual, t))));
    }
    if let Some((t, panic)) = &actual.panic {
        let wanted = of(*t).and_then(|thread| thread.panic.as_ref());
        if wanted != Some(panic) {
            return Some((*t, format!("it panics with {panic:?}, and plain Rust with {wanted:?}")));
        }
    } else if let Some(thread) = expected.iter().find(|thread| thread.panic.is_some()) {
        return Some((thread.t, format!("it does not panic with {:?}", thread.panic.as_ref()?)));
    }

    // These start no more threads after a panic.
    let may_stop = actual.panic.is_some() && matches!(harness::kind(), Kind::Cpu | Kind::Check);
    let is_untouched = |t| row(&actual.memory, t) == row(&MEMORY, t) && frame(actual, t) == FRAME;
    let wrong = expected.iter().find_map(|thread| {
        let has_run = actual.panic.as_ref().is_some_and(|panic| panic.0 == thread.t);
        let difference = in_row(thread, row(&actual.memory, thread.t)).or_else(|| {
            actual.frames.is_some().then(|| in_frame(thread, frame(actual, thread.t)))?
        });
        let is_excused = may_stop && !has_run && is_untouched(thread.t);
        Some((thread.t, difference.filter(|_| !is_excused)?))
    });
    let stray = || (0..THREADS).find(|&t| !is_untouched(t) && of(t).is_none());
    let end = MEMORY.len() - GUARD;
    let is_guarded = actual.memory[..GUARD] == MEMORY[..GUARD]
        && actual.memory[end..] == MEMORY[end..]
        && actual.frames.iter().all(|frames| frames[0] == FRAME && frames[THREADS + 1] == FRAME);
    wrong
        .or_else(|| Some((stray()?, "another thread wrote its memory".into())))
        .or_else(|| (!is_guarded).then(|| (0, "some thread wrote outside a buffer".into())))
}

fn row(memory: &[u32], t: usize) -> &[u32] {
    &memory[GUARD + t * ROW..][..ROW]
}

fn frame(actual: &Actual, t: usize) -> FrameWords {
    actual.frames.as_ref().map_or(FRAME, |frames| frames[1 + t])
}

fn in_row(thread: &Expected, actual: &[u32]) -> Option<String> {
    if actual == thread.row {
        return None;
    }
    let (before, panic) = (row(&MEMORY, thread.t), thread.panic.as_ref());
    let is_earlier = |i: usize| actual[i] == before[i] || thread.stores.contains(&(i, actual[i]));
    let i =
        (0..ROW).find(|&i| actual[i] != thread.row[i] && !(panic.is_some() && is_earlier(i)))?;
    let (actual, wanted) = (actual[i], thread.row[i]);
    Some(match (i, panic) {
        (0, None) if actual == before[0] => "it gives no result".into(),
        (0, None) => format!("it gives {actual:#x}, not {wanted:#x}"),
        (0, Some(panic)) => format!("it does not panic with {panic:?}"),
        (_, None) => format!("a[{}] is {actual:#x}, not {wanted:#x}", i - 1),
        (_, Some(panic)) => format!("a[{}] is {actual:#x}, never stored before {panic:?}", i - 1),
    })
}

fn in_frame(thread: &Expected, words: FrameWords) -> Option<String> {
    let frame = Frame::decode(&words).filter(|frame| *frame != thread.frame)?;
    let after = thread.panic.as_ref().map_or(String::new(), |panic| format!(", after {panic:?}"));
    Some(format!("c is {frame:x?}, not {:x?}{after}", thread.frame))
}
