//! A failure follows the data: through parts of buffers, each kind of memory, and each way out.

use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

use crate::support::*;

/// Which elements have failed.
fn failed(stream: &Stream, data: &DeviceBuffer<u32>) -> String {
    data.chunks(1).map(|one| if stream.download(one).is_ok() { '.' } else { 'x' }).collect()
}

#[harness::test]
fn only_the_slice_fails_and_each_overwrite_mends_its_own_part() -> Result<()> {
    let stream = stream()?;
    let (mut data, mut copy) = (stream.zeros(9)?, stream.zeros(9)?);
    spoil(&stream, 1, data.slice_mut(1..8)?)?;
    assert_eq!(failed(&stream, &data), ".xxxxxxx.");
    stream.fill(data.slice_mut(2..3)?, 1)?;
    stream.write(&[2], data.slice_mut(4..5)?)?;
    stream.copy(copy.slice(..2)?, data.slice_mut(7..)?)?;
    assert_eq!(failed(&stream, &data), ".x.x.xx..");
    stream.copy(data.slice(..8)?, copy.slice_mut(1..)?)?;
    assert_eq!(failed(&stream, &copy), "..x.x.xx.");
    stream.copy_2d(data.matrix(2, 2).stride(4), copy.slice_mut(1..)?.matrix_mut(2, 2).stride(5))?;
    assert_eq!(failed(&stream, &copy), "..x.x..x.");
    assert_eq!(stream.download(data.slice(1..1)?)?, []);
    stream.fill(&mut data, 3)?;
    assert_eq!(stream.download(&data)?, [3; 9]);
    Ok(())
}

#[harness::test]
fn memory_that_is_allocated_again_has_not_failed() -> Result<()> {
    let stream = stream()?;
    let ones = stream.filled(64, 1)?;
    for _ in 0..4 {
        drop(spoilt(&stream, 1, 64)?);
        // SAFETY: the kernel writes each element, and reads none.
        let mut fresh = unsafe { stream.uninit(64) }?;
        kernels::pick(&ones, &ones, &mut fresh).launch(&stream, 64)?;
        assert_eq!(stream.download(&fresh)?, [1; 64]);
    }
    Ok(())
}

#[harness::test]
fn the_host_cannot_look_at_failed_pinned_memory() -> Result<()> {
    let stream = stream()?;
    let mut pinned = PinnedBuffer::zeros(stream.device(), 2)?;
    stream.copy(&spoilt(&stream, 1, 2)?, &mut pinned)?;
    for _ in 0..2 {
        assert_code(pinned.read(), 1);
        assert_code(pinned.write(), 1);
    }
    stream.write(&[4, 5], &mut pinned)?;
    assert_eq!(*pinned.read()?, [4, 5]);
    spoil(&stream, 2, &mut pinned)?;
    assert_code(pinned.read(), 2);
    stream.accept_failed(&mut pinned)?;
    pinned.write().map(drop)
}

#[harness::test]
fn a_vector_keeps_its_failed_elements_apart_as_it_grows() -> Result<()> {
    let stream = stream()?;
    let mut vector = DeviceVec::from_slice(&stream, &[1, 2])?;
    vector.extend(&stream, &spoilt(&stream, 1, 2)?)?;
    for len in [100, 300_000, 900_000] {
        vector.resize(&stream, len, 8)?;
        assert_eq!(stream.download(vector.slice(..2)?)?, [1, 2]);
        assert_code(stream.download(vector.slice(3..5)?), 1);
        assert_eq!(stream.download(vector.slice(4..6)?)?, [8, 8]);
    }
    vector.truncate(2);
    let input = stream.upload(&[6, 6])?;
    let mut push = |code, input: &DeviceBuffer<u32>| {
        vector
            .append_with(&stream, |out| kernels::push_or_fail(code, input, out).launch(&stream, 2))
    };
    assert_code(push(2, &input), 2);
    assert_code(push(0, &spoilt(&stream, 3, 2)?), 3);
    assert_eq!(push(0, &input)?, 2);
    assert_eq!(stream.download(&vector)?, [1, 2, 6, 6]);
    Ok(())
}

#[harness::test]
fn a_failure_crosses_to_another_device() -> Result<()> {
    let here = stream()?;
    for there in [other_device()?.stream()?, Device::open("cpu")?.stream()?] {
        let (failed, mut copy) = (spoilt(&here, 1, 2)?, there.zeros(2)?);
        assert_code(there.copy_peer(&failed, &mut copy).and_then(|()| there.download(&copy)), 1);
        assert_code(here.synchronize(), 1);
        assert_code(there.copy_peer(&failed, &mut copy), 1);
    }
    Ok(())
}

#[harness::test]
fn failed_data_is_not_lent() -> Result<()> {
    let stream = stream()?;
    let mut data = stream.zeros(4)?;
    delay(&stream)?;
    spoil(&stream, 1, data.slice_mut(2..)?)?;
    for on in [&self::stream()?, &stream] {
        assert_code(on.lend(|lender| lender.read(&data)), 1);
        assert_code(on.lend(|lender| lender.write(&mut data)), 1);
        on.lend(|lender| lender.read(data.slice(..2)?))?;
    }
    stream.fill(&mut data, 7)?;
    stream.lend(|lender| {
        let address = lender.write(&mut data)?;
        // SAFETY: the address holds a number, which is lent to this work.
        unsafe { kernels::refuse_at(address) }.launch(&stream, Shape::new(1, 1))
    })?;
    assert_fails(stream.download(&data), ErrorKind::Panic, &["refuse_at"]);
    Ok(())
}

#[harness::test(alone)]
fn lending_waits_only_if_it_has_to_know() -> Result<()> {
    let stream = stream()?;
    let (mut good, mut result) = (stream.zeros::<u32>(2)?, stream.zeros::<u32>(2)?);
    let gate = gate(&stream)?;
    let failed = spoilt(&stream, 1, 2)?;
    for _ in 0..2 {
        stream.lend(|lender| lender.write(&mut good))?;
    }
    stream.lend_async(|lender| lender.read(&failed).and(lender.write(&mut result)))?;
    drop(gate);
    assert_code(stream.download(&result), 1);
    assert_eq!(stream.download(&good)?, [0, 0]);
    stream.synchronize()
}

#[harness::test]
fn failed_data_that_leaves_for_another_library_is_reported_each_time() -> Result<()> {
    let stream = stream()?;
    let (failed, mut theirs) = (spoilt(&stream, 1, 2)?, stream.zeros::<u32>(2)?);
    for _ in 0..2 {
        // SAFETY: nothing else uses the buffer, which outlives the wait below.
        stream.borrow(|raw| stream.copy(&failed, unsafe { raw.write(theirs.as_mut_ptr(), 2) }?))?;
        assert_code(stream.synchronize(), 1);
        stream.lend_async(|lender| lender.read(&failed))?;
        assert_code(stream.synchronize(), 1);
    }
    Ok(())
}
