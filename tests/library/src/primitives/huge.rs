//! More than 2^32 elements. The data is made and checked on the device.

use kernels::primitives::{below, count_off_ramp, ramp};
use warpsmith::library::Philox;

use super::*;

const EXTRA: usize = 70_001;
const LEN: usize = (1 << 32) + EXTRA;
const THREADS: usize = 1 << 24;

fn need_buffers(stream: &Stream, count: usize) -> Result<()> {
    stream.device().trim()?;
    let gibibytes = 17 * count;
    if stream.device().memory()?.free < gibibytes << 30 {
        harness::skip(format!("it needs {gibibytes} GiB of device memory"));
    }
    Ok(())
}

/// Asserts that each number is its index times `step`, wrapping around.
#[track_caller]
fn assert_ramp(stream: &Stream, numbers: DeviceSlice<'_, u32>, repeats: usize, step: u32) {
    let wrong = result(stream, |wrong| {
        stream.fill(&mut *wrong, 0)?;
        count_off_ramp(numbers, repeats, step, wrong).launch(stream, THREADS)
    });
    assert_eq!(wrong.unwrap(), 0);
}

#[harness::test(only(Cuda), alone)]
fn reductions_scans_and_selections_pass_32_bits(stream: &Stream) -> Result<()> {
    need_buffers(stream, 2)?;
    let (mut input, mut output) = (stream.filled(LEN, 3u32)?, stream.zeros(LEN)?);
    assert_eq!(result(stream, |sum| stream.sum(&input, sum))?, 3 * EXTRA as u32);
    stream.exclusive_sum(&input, &mut output)?;
    assert_ramp(stream, output.as_slice(), 1, 3);

    stream.fill(input.slice_mut(LEN - 9..LEN - 8)?, 1)?;
    assert_eq!(result(stream, |index| stream.arg_min(&input, index))?, LEN - 9);
    let mut counts = stream.zeros(4)?;
    stream.histogram(&input, &mut counts)?;
    assert_eq!(stream.download(&counts)?, [0, 1, 0, LEN as u64 - 1]);

    // All but one element are kept, so those that follow it move down by one.
    ramp(1, &mut input).launch(stream, THREADS)?;
    let count =
        result(stream, |count| stream.select_into(&input, below(u32::MAX), &mut output, count))?;
    assert_eq!(count, LEN - 1);
    assert_ramp(stream, output.slice(..u32::MAX as usize)?, 1, 1);
    assert_ramp(stream, output.slice(u32::MAX as usize..count)?, 1, 1);
    Ok(())
}

#[harness::test(only(Cuda), alone)]
fn sorting_passes_32_bits(stream: &Stream) -> Result<()> {
    need_buffers(stream, 2)?;
    // An odd step visits each number once in 2^32 elements; the first few then come again.
    let mut keys = stream.zeros(LEN)?;
    ramp(0x9e37_79b9, keys.slice_mut(..1 << 32)?).launch(stream, THREADS)?;
    ramp(1, keys.slice_mut(1 << 32..)?).launch(stream, THREADS)?;
    stream.sort(&mut keys)?;
    assert_ramp(stream, keys.slice(..2 * EXTRA)?, 2, 1);
    ramp(1, keys.slice_mut(EXTRA..2 * EXTRA)?).launch(stream, THREADS)?;
    assert_ramp(stream, keys.slice(EXTRA..)?, 1, 1);
    Ok(())
}

#[harness::test(only(Cuda), alone)]
fn moves_and_random_words_pass_32_bits(stream: &Stream) -> Result<()> {
    need_buffers(stream, 2)?;
    let (mut words, mut moved) = (stream.zeros(LEN)?, stream.zeros(LEN)?);
    stream.random_words(&mut Philox::new(1), &mut words)?;
    let block = Philox::new(1).skip(1 << 30).next_block();
    let far = stream.upload(&[0, 1, 2, 3].map(|i| (1usize << 32) + i))?;
    let mut four = stream.zeros(4)?;
    stream.gather(&words, &far, &mut four)?;
    assert_eq!(stream.download(&four)?, block);
    stream.scatter(&four, &far, &mut moved)?;
    assert_eq!(stream.download(moved.slice(1 << 32..(1 << 32) + 4)?)?, block);

    let (rows, cols) = ((1 << 16) + 1, 1 << 16);
    let (from, mut to) = (words.slice(..rows * cols)?, moved.slice_mut(..rows * cols)?);
    stream.transpose(from.matrix(rows, cols), to.matrix_mut(cols, rows))?;
    stream.gather(&to, &stream.upload(&[1, 2, 3, 4].map(|i| i * rows - 1))?, &mut four)?;
    assert_eq!(stream.download(&four)?, block);
    assert_eq!(
        stream.download(to.slice(to.len() - 1..)?)?,
        stream.download(from.slice(to.len() - 1..)?)?
    );
    Ok(())
}
