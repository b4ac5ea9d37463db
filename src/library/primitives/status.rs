//! The status words through which the blocks of a launch talk.
//!
//! A stream keeps its words, and tags spare them from being cleared, so that a reduction or a scan
//! is one launch and nothing else. A sequence has words of its own, which each replay clears.

use crate::{DeviceBuffer, Enqueue, Result};

/// More words are not kept: making them anew costs little beside the work that needs them.
const MOST_KEPT_WORDS: usize = 1 << 20;
const FEWEST_KEPT_WORDS: usize = 1 << 12;

#[derive(Default)]
struct Kept {
    words: Option<DeviceBuffer<u32>>,
    /// The highest tag that they may hold.
    tag: u16,
}

/// Calls `launch` with at least `len` status words, and a tag above all that are in them.
pub(super) fn with_status(
    on: &impl Enqueue,
    len: usize,
    launch: impl FnOnce(&mut DeviceBuffer<u32>, u16) -> Result<()>,
) -> Result<()> {
    let Some(stream) = on.as_stream().filter(|_| len <= MOST_KEPT_WORDS) else {
        return launch(&mut on.zeros(len)?, 1);
    };
    stream.with_local(|kept: &mut Kept| {
        let words = match kept.words.take() {
            Some(words) if words.len() >= len && kept.tag < u16::MAX => words,
            _ => {
                kept.tag = 0;
                on.zeros(len.next_power_of_two().max(FEWEST_KEPT_WORDS))?
            }
        };
        kept.tag += 1;
        let words = kept.words.insert(words);
        // What a failed launch left has an older tag, and is never used.
        on.accept_failed(&mut *words)?;
        launch(words, kept.tag)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::library::prelude::*;

    #[test]
    fn the_words_are_replaced_when_their_tags_run_out() -> Result<()> {
        let stream = Device::open("cpu")?.stream()?;
        let (mut sums, mut total) = (stream.zeros(9000)?, stream.zeros(1)?);
        for step in 1..4 {
            let steps = stream.filled(9000, step)?;
            stream.exclusive_sum(&steps, &mut sums)?;
            assert_eq!(stream.download(&sums)?, Vec::from_iter((0..9000).map(|i| i * step)));
            stream.sum(&steps, &mut total)?;
            assert_eq!(stream.download(&total)?, [9000 * step]);
            if step == 1 {
                stream.with_local(|kept: &mut Kept| kept.tag = u16::MAX - 2);
            }
        }
        assert_eq!(stream.with_local(|kept: &mut Kept| kept.tag), 2);
        Ok(())
    }
}
