//! Recording and replaying.

use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

use crate::support::*;

#[harness::test]
fn recording_runs_nothing_and_each_replay_runs_once() -> Result<()> {
    let stream = stream()?;
    let mut count = stream.upload(&[0])?;
    let (mut sequence, ()) = stream.record(|to| kernels::add(1, &mut count).launch(to, 1))?;
    assert_eq!(stream.download(&count)?, [0]);
    (0..3).try_for_each(|_| sequence.replay(&stream))?;
    assert_eq!(stream.download(&count)?, [3]);
    drop((sequence, count));
    assert_eq!(stream.download(&stream.upload(&[5])?)?, [5]);
    Ok(())
}

#[harness::test]
fn a_dropped_temporary_stays_the_sequences_own() -> Result<()> {
    let stream = stream()?;
    let mut temporary = stream.zeros(256)?;
    let (mut sequence, ()) = stream.record(|to| kernels::add(1, &mut temporary).launch(to, 256))?;
    drop(temporary);
    let sevens = stream.filled(256, 7u32)?;
    (0..10).try_for_each(|_| sequence.replay(&stream))?;
    assert_eq!(stream.download(&sevens)?, [7; 256]);
    Ok(())
}

#[harness::test]
fn one_function_serves_a_stream_and_a_recorder() -> Result<()> {
    fn total_plus_len(on: &impl Enqueue, items: &DeviceBuffer<u32>) -> Result<DeviceBuffer<u32>> {
        let (mut scratch, mut total) = (on.zeros(items.len())?, on.filled(1, 99)?);
        kernels::mix(1, items, &mut scratch).launch(on, items.len())?;
        kernels::sum(&scratch, &mut total).launch(on, 1)?;
        Ok(total)
    }
    let stream = stream()?;
    let mut items = stream.upload(&[1, 2, 3])?;
    assert_eq!(stream.download(&total_plus_len(&stream, &items)?)?, [9]);
    let (mut sequence, total) = stream.record(|to| total_plus_len(to, &items))?;
    assert_eq!(stream.download(&total)?, [99]);
    for value in [5, 6] {
        stream.fill(&mut items, value)?;
        sequence.replay(&stream)?;
        assert_eq!(stream.download(&total)?, [3 * value + 3]);
    }
    Ok(())
}

#[harness::test]
fn copies_and_wide_fills_replay() -> Result<()> {
    let stream = stream()?;
    let mut input = PinnedBuffer::from_slice(stream.device(), &[0u64; 2])?;
    let mut output = PinnedBuffer::zeros(stream.device(), 4)?;
    let (mut sequence, ()) = stream.record(|to| {
        let mut middle = to.filled(4, 1 << 40 | 1)?;
        to.copy_2d(input.matrix(2, 1), middle.matrix_mut(2, 1).stride(2))?;
        to.copy(&middle, &mut output)
    })?;
    for round in 0..3 {
        input.write()?.fill(round);
        sequence.replay(&stream)?;
        assert_eq!(*output.read()?, [round, 1 << 40 | 1, round, 1 << 40 | 1]);
    }
    Ok(())
}

#[harness::test]
fn an_update_changes_only_later_replays() -> Result<()> {
    let stream = stream()?;
    let (zero, mut value) = (stream.zeros(1)?, stream.zeros(1)?);
    let (mut sequence, step) = stream.record(|to| {
        kernels::add(1, &mut value).launch(to, 1)?;
        to.step(kernels::mix(0, &zero, &mut value), 1)
    })?;
    delay(&stream)?;
    for addend in 1..6 {
        sequence.update(step, kernels::mix(addend, &zero, &mut value))?;
        sequence.replay(&stream)?;
    }
    assert_eq!(stream.download(&value)?, [(1..6).fold(0, |value, k| (value + 1) * 3 + k)]);
    Ok(())
}

#[harness::test]
fn an_update_must_keep_the_kernel_and_the_buffers() -> Result<()> {
    let stream = stream()?;
    let (mut first, mut second) = (stream.zeros(2)?, stream.zeros(2)?);
    let (mut sequence, step) = stream.record(|to| to.step(kernels::add(1, &mut first), 2))?;
    let (_, foreign) = stream.record(|to| to.step(kernels::add(1, &mut first), 2))?;
    assert_invalid(sequence.update(step, kernels::add(2, &mut second)), &["buffers"]);
    assert_invalid(sequence.update(step, kernels::add(2, first.slice_mut(1..)?)), &["buffers"]);
    assert_invalid(sequence.update(step, kernels::refuse(2, &mut first)), &["`refuse`", "add"]);
    assert_invalid(sequence.update(foreign, kernels::add(2, &mut first)), &["another sequence"]);
    assert_invalid(sequence.replay(&other_device()?.stream()?), &["another device"]);
    sequence.replay(&stream)?;
    assert_eq!(stream.download(&first)?, [1, 1]);
    Ok(())
}

#[harness::test]
fn replays_on_many_streams_keep_their_order_and_outlive_the_sequence() -> Result<()> {
    let streams = (0..10).map(|_| stream()).collect::<Result<Vec<_>>>()?;
    let (zero, mut value) = (streams[0].zeros(1)?, streams[0].zeros(1)?);
    let (mut sequence, step) =
        streams[0].record(|to| to.step(kernels::mix(0, &zero, &mut value), 1))?;
    delay(&streams[0])?;
    for round in 0..18 {
        sequence.update(step, kernels::mix(round, &zero, &mut value))?;
        sequence.replay(&streams[(round * round) as usize % 11 % 10])?;
    }
    drop((sequence, zero));
    assert_eq!(streams[3].download(&value)?, [(0..18).fold(0, |value, round| value * 3 + round)]);
    Ok(())
}

#[harness::test]
fn each_panic_in_a_replay_is_an_error() -> Result<()> {
    let stream = stream()?;
    let mut value = stream.zeros(1)?;
    let (mut sequence, ()) = stream.record(|to| kernels::refuse(7, &mut value).launch(to, 1))?;
    for input in [1, 7, 7, 2] {
        stream.fill(&mut value, input)?;
        sequence.replay(&stream)?;
        let message = stream.synchronize().map_err(|error| error.panic().unwrap().message.clone());
        assert_eq!(message, if input == 7 { Err("bad value".to_owned()) } else { Ok(()) });
    }
    Ok(())
}

#[harness::test]
fn a_replay_keeps_off_memory_that_the_host_holds() -> Result<()> {
    let stream = stream()?;
    let mut input = PinnedBuffer::from_slice(stream.device(), &[1u32])?;
    let mut output = PinnedBuffer::zeros(stream.device(), 1)?;
    let (mut sequence, ()) = stream.record(|to| to.copy(&input, &mut output))?;
    let reading = output.read()?;
    assert_invalid(sequence.replay(&stream), &["the host is using"]);
    drop(reading);
    let writing = input.write()?;
    assert_invalid(sequence.replay(&stream), &["the host is using"]);
    drop(writing);
    let _reading = input.read()?;
    sequence.replay(&stream)?;
    assert_eq!(*output.read()?, [1]);
    Ok(())
}

#[harness::test]
fn a_vector_that_has_moved_is_not_replayed_on() -> Result<()> {
    let stream = stream()?;
    let mut vector = DeviceVec::with_capacity(&stream, 4)?;
    vector.resize(&stream, 2, 0)?;
    let (mut sequence, ()) = stream.record(|to| kernels::add(1, &mut vector).launch(to, 2))?;
    vector.resize(&stream, 4, 0)?;
    sequence.replay(&stream)?;
    vector.resize(&stream, 5, 0)?;
    assert_invalid(sequence.replay(&stream), &["has moved", "record it again"]);
    assert_eq!(stream.download(&vector)?, [1, 1, 0, 0, 0]);
    Ok(())
}

#[harness::test]
fn empty_sequences_replay_and_bad_launches_fail_when_recorded() -> Result<()> {
    let stream = stream()?;
    let mut empty = stream.zeros(0)?;
    let (mut sequence, step) = stream.record(|to| to.step(kernels::add(1, &mut empty), 0))?;
    sequence.update(step, kernels::add(2, &mut empty))?;
    sequence.replay(&stream)?;
    let recording = stream.record(|to| kernels::add(1, &mut empty).launch(to, Shape::new(1, 4096)));
    assert_fails(recording, ErrorKind::InvalidInput, &["4096"]);
    Ok(())
}
