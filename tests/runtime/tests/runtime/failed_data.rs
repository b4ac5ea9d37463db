//! A failure follows the data: through launches, streams, threads and replays.

use std::thread;

use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

use crate::support::*;

#[harness::test]
fn failed_data_and_all_that_is_made_from_it_fail_every_time() -> Result<()> {
    let (a, b) = (stream()?, stream()?);
    let (failed, mut derived, mut copied) = (spoilt(&a, 1, 4)?, b.zeros(4)?, a.zeros(4)?);
    assert_code(a.download(&failed), 1);
    kernels::mix(0, &failed, &mut derived).launch(&b, 4)?;
    a.copy(&derived, &mut copied)?;
    for stream in [&a, &b, &stream()?, &a] {
        for data in [&failed, &derived, &copied] {
            assert_code(stream.download(data), 1);
            assert_code(stream.read(data, &mut [0; 4]), 1);
            assert_code(pollster::block_on(stream.download_async(data)?), 1);
        }
        stream.synchronize()?;
    }
    Ok(())
}

#[harness::test]
fn on_a_shared_stream_only_the_owner_gets_the_error() -> Result<()> {
    let stream = stream()?;
    let failed = spoilt(&stream, 1, 4)?;
    let innocent = || {
        let mut own = stream.upload(&[1, 2])?;
        kernels::add(1, &mut own).launch(&stream, 2)?;
        stream.download(&own)
    };
    assert_eq!(thread::scope(|scope| scope.spawn(innocent).join().unwrap())?, [2, 3]);
    assert_code(stream.synchronize(), 1);
    stream.synchronize()?;
    assert_code(stream.download(&failed), 1);
    Ok(())
}

#[harness::test]
fn each_of_many_panics_reaches_its_own_data_alone() -> Result<()> {
    let stream = stream()?;
    let (zero, mut words) = (stream.zeros(1)?, stream.filled(1200, 1)?);
    let code = |index: usize| if index.is_multiple_of(4) { index as u32 + 1 } else { 0 };
    for (index, word) in words.chunks_mut(1).enumerate() {
        kernels::mix_or_fail(code(index), 0, &zero, word).launch(&stream, Shape::new(1, 1))?;
    }
    assert_code(stream.synchronize(), 1);
    stream.synchronize()?;
    for (index, word) in words.chunks(1).enumerate().step_by(7) {
        match code(index) {
            0 => assert_eq!(stream.download(word)?, [3]),
            code => assert_code(stream.download(word), code),
        }
    }
    Ok(())
}

#[harness::test]
fn of_several_errors_the_first_is_kept() -> Result<()> {
    let (a, b) = (stream()?, stream()?);
    let mut data = a.zeros(4)?;
    spoil(&a, 1, data.slice_mut(2..)?)?;
    spoil(&b, 2, data.slice_mut(..2)?)?;
    assert_code(b.download(data.slice(..2)?), 2);
    assert_code(b.download(&data), 1);
    // The stream tells of the new panic, and the data of its first.
    spoil(&b, 3, &mut data)?;
    assert_code(b.synchronize(), 3);
    assert_code(b.download(data.slice(..2)?), 1);
    Ok(())
}

#[harness::test]
fn waiting_for_a_failed_launch_is_not_depending_on_it() -> Result<()> {
    let (a, b) = (stream()?, stream()?);
    let (mut input, mut output) = (a.zeros(2)?, a.zeros(2)?);
    kernels::mix_or_fail(1, 0, &input, &mut output).launch(&a, 2)?;
    kernels::add(5, &mut input).launch(&b, 2)?;
    b.synchronize()?;
    b.wait(&a.event()?)?;
    assert_eq!(b.download(&input)?, [5, 5]);
    assert_code(b.synchronize(), 1);
    Ok(())
}

#[harness::test]
fn accepting_keeps_the_elements_and_takes_its_place_in_the_stream() -> Result<()> {
    let stream = stream()?;
    let mut data = stream.upload(&[1, 2, 7, 4])?;
    kernels::refuse(7, &mut data).launch(&stream, 4)?;
    let before = stream.download_async(&data)?;
    stream.accept_failed(data.slice_mut(1..)?)?;
    assert_eq!(stream.download(data.slice(1..)?)?, [2, 7, 4]);
    for outcome in [before.wait(), stream.download(&data)] {
        assert_fails(outcome, ErrorKind::Panic, &["bad value"]);
    }
    stream.accept_failed(&mut data)?;
    spoil(&stream, 2, &mut data)?;
    assert_code(stream.download(&data), 2);
    Ok(())
}

#[harness::test]
fn a_kernel_mends_failed_data_only_if_it_is_said_to_overwrite_it() -> Result<()> {
    let stream = stream()?;
    let (table, indices) = (stream.upload(&[5, 6])?, stream.upload(&[1, 0])?);
    let mut out = spoilt(&stream, 1, 2)?;
    kernels::pick(&table, &indices, &mut out).launch(&stream, 2)?;
    assert_code(stream.download(&out), 1);
    let refused = kernels::pick(&table, &indices, &mut out).overwrites("table").launch(&stream, 2);
    assert_invalid(refused, &["`table`", "no parameter of that name"]);
    kernels::pick(&table, &indices, &mut out).overwrites("y").launch(&stream, 2)?;
    assert_eq!(stream.download(&out)?, [6, 5]);
    kernels::pick(&spoilt(&stream, 2, 2)?, &table, &mut out).overwrites("y").launch(&stream, 2)?;
    assert_code(stream.download(&out), 2);

    let mut matrix = spoilt(&stream, 3, 6)?;
    kernels::set_matrix(9, matrix.matrix_mut(2, 2).stride(3))
        .overwrites("y")
        .launch(&stream, [2, 2])?;
    assert_code(stream.download(matrix.slice(2..3)?), 3);
    kernels::set_matrix(9, matrix.matrix_mut(2, 3)).overwrites("y").launch(&stream, [3, 2])?;
    assert_eq!(stream.download(&matrix)?, [9; 6]);
    Ok(())
}

#[harness::test]
fn each_launch_of_each_replay_fails_by_itself() -> Result<()> {
    let stream = stream()?;
    let (table, mut index) = (stream.upload(&[5, 6])?, stream.zeros(1)?);
    let (mut picked, mut count) = (stream.zeros(1)?, stream.zeros(1)?);
    let (mut sequence, always) = stream.record(|to| {
        let mut always = to.zeros(1)?;
        spoil(to, 9, &mut always)?;
        to.accept_failed(&mut picked)?;
        kernels::pick(&table, &index, &mut picked).launch(to, 1)?;
        kernels::add_after_pauses(&mut count).launch(to, 1)?;
        Ok(always)
    })?;
    let mut results = Vec::new();
    for (value, on) in
        [0, 20, 1, 30, 0].into_iter().zip([&stream, &self::stream()?].into_iter().cycle())
    {
        on.fill(&mut index, value)?;
        sequence.replay(on)?;
        results.push((value, on.download_async(&picked)?));
    }
    assert_eq!(stream.download(&count)?, [5]);
    for (value, result) in results.into_iter().rev() {
        match value {
            0 | 1 => assert_eq!(result.wait()?, [5 + value]),
            _ => _ = assert_fails(result.wait(), ErrorKind::Panic, &[&format!("index is {value}")]),
        }
    }
    assert_code(stream.download(&always), 9);
    Ok(())
}

#[harness::test]
fn what_was_queued_before_a_replay_that_panics_succeeds() -> Result<()> {
    let stream = stream()?;
    let mut data = stream.upload(&[1, 2])?;
    let (mut sequence, ()) = stream.record(|to| spoil(to, 1, &mut data))?;
    let (download, done, event) = (stream.download_async(&data)?, stream.done(), stream.event()?);
    sequence.replay(&stream)?;
    assert_code(stream.synchronize(), 1);
    assert_eq!(download.wait()?, [1, 2]);
    done.wait().and(event.synchronize())
}
