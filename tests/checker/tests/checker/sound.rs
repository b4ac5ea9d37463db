//! Right programs pass, and wrong ones leave the device usable.

use kernels::others;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

#[harness::test(only(Check))]
fn order_carries_through_a_long_chain_of_blocks(stream: &Stream) -> Result<()> {
    const BLOCKS: usize = 20_000;
    let [mut ticket, mut ready, mut sums] =
        [stream.zeros(1)?, stream.zeros(BLOCKS)?, stream.zeros(BLOCKS)?];
    others::chained_sum(&mut ticket, &mut ready, &mut sums)
        .launch(stream, Shape::new(BLOCKS, 1))?;
    assert!(stream.download(&sums)?.into_iter().eq(1..=BLOCKS as u32));
    Ok(())
}

#[harness::test(only(Check))]
fn the_bytes_of_a_word_are_told_apart(stream: &Stream) -> Result<()> {
    // SAFETY: the kernel writes all of it.
    let mut out = unsafe { stream.uninit(255) }?;
    others::own_bytes(&mut out).launch(stream, Shape::new(3, 85))?;
    assert!(stream.download(&out)?.into_iter().eq(0..255));
    Ok(())
}

#[harness::test(only(Check))]
fn padding_need_not_be_written(stream: &Stream) -> Result<()> {
    let mut out = stream.zeros(32)?;
    others::padded_values(&mut out).launch(stream, 32)?;
    assert_eq!(stream.download(&out)?[1], [(30, 7); 3]);
    Ok(())
}

#[harness::test(only(Check))]
fn kernels_share_their_statics(stream: &Stream) -> Result<()> {
    let mut out = stream.zeros(1)?;
    others::count_call().launch(stream, Shape::new(2, 5))?;
    others::read_calls(&mut out).launch(stream, Shape::new(1, 1))?;
    assert_eq!(stream.download(&out)?, [10]);
    Ok(())
}

#[harness::test(only(Check))]
fn what_is_written_is_followed_through_launches_and_copies(stream: &Stream) -> Result<()> {
    use kernels::unwritten::{accumulate_into_fresh, past_the_upload};
    let (input, mut out) = (stream.zeros(256)?, stream.zeros(256)?);
    // SAFETY: the host reads neither.
    let (mut half, mut copy) = unsafe { (stream.uninit(256)?, stream.uninit(256)?) };
    accumulate_into_fresh::<true>(&input, half.slice_mut(..130)?).launch(stream, 130)?;
    stream.copy(&half, &mut copy)?;
    past_the_upload::<true>(&copy, &mut out).launch(stream, 256)?;
    stream.synchronize()?;

    past_the_upload::<false>(&copy, &mut out).launch(stream, 256)?;
    let error = stream.synchronize().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Check);
    for part in ["thread 130 of block 0 reads element 130 of `half_written`", "happens 126 times"] {
        assert!(error.to_string().contains(part), "{error}");
    }
    Ok(())
}

#[harness::test(only(Check))]
fn a_panic_is_still_a_panic(stream: &Stream) -> Result<()> {
    others::odd_lanes(&mut stream.zeros(3)?).launch(stream, Shape::new(1, 4))?;
    let error = stream.synchronize().unwrap_err();
    let panic = error.panic().expect("it panics");
    assert_eq!(panic.message, "index out of bounds: the len is 3 but the index is 3");
    assert_eq!(panic.thread, [3, 0, 0]);
    Ok(())
}

#[harness::test(only(Check))]
fn too_many_threads_are_refused(stream: &Stream) -> Result<()> {
    others::odd_lanes(&mut stream.zeros(1)?).launch(stream, Shape::new(1 << 23, 1024))?;
    let error = stream.synchronize().unwrap_err();
    assert!(error.to_string().contains("launch it on a smaller input"), "{error}");
    Ok(())
}

#[harness::test(only(Check))]
fn each_operation_rounds_as_on_the_cpu(stream: &Stream) -> Result<()> {
    let (a, mut out) = (1.0 + f32::EPSILON, stream.filled(1, 9.0)?);
    others::multiply_and_add(a, -(a * a), &mut out).launch(stream, Shape::new(1, 1))?;
    assert_eq!(stream.download(&out)?, [0.0]);
    Ok(())
}

#[harness::test(only(Check))]
fn a_kernel_with_two_paths_writes_once(stream: &Stream) -> Result<()> {
    let (input, mut out) = (stream.upload(&Vec::from_iter(0..128))?, stream.filled(32, 1000)?);
    kernels::async_copies::racy_fallback::<true>(&input, &mut out)
        .launch(stream, Shape::new(1, 32))?;
    assert_eq!(stream.download(&out)?, Vec::from_iter((0..32).rev().map(|run| 1000 + 4 * run)));
    Ok(())
}

#[harness::test(only(Check))]
fn an_asynchronous_copy_moves_its_data_and_pads_it(stream: &Stream) -> Result<()> {
    let (input, mut out) = (stream.upload(&Vec::from_iter(1..=50))?, stream.zeros(32)?);
    kernels::async_copies::sum_runs(&input, &mut out).launch(stream, 32)?;
    assert_eq!(stream.download(&out)?, [50 * 51 / 2; 32]);
    Ok(())
}

#[harness::test(only(Check))]
fn pairs_are_rounded_on_the_newer_path(stream: &Stream) -> Result<()> {
    let mut out = stream.zeros(2)?;
    kernels::async_copies::round_pair([1.0, -0.1], &mut out).launch(stream, Shape::new(1, 1))?;
    assert_eq!(stream.download(&out)?, [0xae66_3c00, 0xbdcd_3f80]);
    Ok(())
}
