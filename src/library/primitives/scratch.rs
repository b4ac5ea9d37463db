//! The memory through which the blocks of a launch talk.
//!
//! A stream keeps one board, which tags spare from ever being cleared, so that a reduction or a
//! scan is one launch and nothing else. A sequence has a board of its own, which each replay clears.

use warpsmith_kernels::primitives::board::TAGS;
use warpsmith_kernels::primitives::chain::Chain;

use crate::{DeviceBuffer, Enqueue, Result, Stream};

/// A larger board is not kept: making one anew costs little beside the work that needs it.
const MOST_KEPT_WORDS: usize = 1 << 19;
const FEWEST_KEPT_WORDS: usize = 1 << 12;

#[derive(Default)]
struct Kept {
    board: Option<DeviceBuffer<u64>>,
    /// The highest tag that the board may hold.
    tag: u32,
    portable: Option<bool>,
}

fn with_kept<R>(stream: &Stream, f: impl FnOnce(&mut Kept) -> R) -> R {
    let mut attachment = stream.attachment();
    let kept = attachment.get_or_insert_with(|| Box::new(Kept::default()));
    f(kept.downcast_mut().expect("only the library attaches anything to a stream"))
}

/// Overrides the choice between the kernels in which blocks wait for earlier ones and those in
/// which none do, so that tests can run both on one device.
#[doc(hidden)]
pub fn use_portable_kernels(stream: &Stream, portable: bool) {
    with_kept(stream, |kept| kept.portable = Some(portable));
}

/// What [`use_portable_kernels`] last said.
pub(super) fn portable_override(on: &impl Enqueue) -> Option<bool> {
    with_kept(on.stream(), |kept| kept.portable)
}

/// Whether a block may be left waiting for an earlier one that never runs.
pub(super) fn lacks_progress(on: &impl Enqueue) -> bool {
    portable_override(on).unwrap_or(!on.device().properties().forward_progress)
}

/// Calls `launch` with a board of at least `words` words, and a tag above all that are on it.
pub(super) fn with_board(
    on: &impl Enqueue,
    words: usize,
    launch: impl FnOnce(&mut DeviceBuffer<u64>, u32) -> Result<()>,
) -> Result<()> {
    if on.is_recording() || words > MOST_KEPT_WORDS {
        return launch(&mut on.zeros(words)?, 1);
    }
    // The lock also keeps launches from several threads in the order of their tags.
    with_kept(on.stream(), |kept| {
        let board = match kept.board.take() {
            Some(board) if board.len() >= words && kept.tag <= u32::MAX - TAGS => board,
            _ => {
                kept.tag = 0;
                on.zeros(words.next_power_of_two().max(FEWEST_KEPT_WORDS))?
            }
        };
        kept.tag += TAGS;
        let board = kept.board.insert(board);
        // What a failed launch left has an older tag, and is never used.
        on.accept_failed(&mut *board)?;
        launch(board, kept.tag - TAGS + 1)
    })
}

/// Calls `launch` as often as a kernel that chains its `blocks` must be launched on this device.
pub(super) fn chained(
    on: &impl Enqueue,
    blocks: usize,
    words_per_block: usize,
    ahead: usize,
    mut launch: impl FnMut(&mut DeviceBuffer<u64>, Chain) -> Result<()>,
) -> Result<()> {
    let totals_first = blocks > 1 && lacks_progress(on);
    with_board(on, blocks * words_per_block, |board, tag| {
        if totals_first {
            launch(board, Chain { tag, totals_only: true, ahead })?;
        }
        launch(board, Chain { tag, totals_only: false, ahead })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::library::prelude::*;

    #[test]
    fn a_board_is_replaced_when_its_tags_run_out() -> Result<()> {
        let stream = Device::open("cpu")?.stream()?;
        let (ones, mut sums) = (stream.filled(9000, 1u32)?, stream.zeros(9000)?);
        stream.exclusive_sum(&ones, &mut sums)?;
        with_kept(&stream, |kept| kept.tag = u32::MAX - TAGS);
        for _ in 0..2 {
            stream.exclusive_sum(&ones, &mut sums)?;
            assert_eq!(stream.download(&sums)?, Vec::from_iter(0..9000));
        }
        assert_eq!(with_kept(&stream, |kept| kept.tag), TAGS);
        Ok(())
    }
}
