//! Vectors that grow, from the host and from kernels.

use warpsmith::prelude::*;
use warpsmith::{Appender, ErrorKind, Result};

use crate::support::*;

/// The `u32`s in a mebibyte.
const MIB: usize = 1 << 18;

#[harness::test]
fn growth_keeps_the_contents_at_every_size() -> Result<()> {
    let stream = stream()?;
    let (mut vector, mut model) = (DeviceVec::new(stream.device()), Vec::new());
    for (round, more) in (0u32..).zip([0, 1, 100, MIB - 101, 1, 3 * MIB, 7]) {
        let items = vec![round; more];
        match round % 3 {
            0 => vector.resize(&stream, model.len() + more, round)?,
            1 => vector.extend_from_slice(&stream, &items)?,
            _ => vector.extend(&stream, &stream.upload(&items)?)?,
        }
        model.extend(items);
        assert!(vector.capacity() >= model.len() && stream.download(&vector)? == model);
    }
    for len in [2 * MIB + 1, 50, 0] {
        vector.truncate(len);
        vector.shrink_to_fit(&stream)?;
        assert!(stream.download(&vector)? == model[..len]);
    }
    assert_eq!(vector.capacity(), 0);
    Ok(())
}

#[harness::test(alone)]
fn growth_does_not_wait_for_kernels() -> Result<()> {
    let (busy, other) = (stream()?, stream()?);
    for len in [10, 2 * MIB] {
        let mut vector = DeviceVec::from_slice(&busy, &vec![1; len])?;
        let (address, gate) = (vector.as_ptr(), gate(&busy)?);
        kernels::add(1, &mut vector).launch(&busy, len)?;
        vector.resize(&other, 3 * len, 7)?;
        if len > MIB && device().properties().virtual_memory {
            assert_eq!(vector.as_ptr(), address, "a large vector grows in place");
        }
        drop(gate);
        assert!(other.download(&vector)? == [vec![2; len], vec![7; 2 * len]].concat());
    }
    Ok(())
}

#[harness::test(alone)]
fn small_vectors_are_small() -> Result<()> {
    let device = other_device()?;
    let stream = device.stream()?;
    let before = device.memory()?;
    let small = |_| DeviceVec::from_slice(&stream, &[0u32; 10]);
    let _vectors = (0..1000).map(small).collect::<Result<Vec<_>>>()?;
    let after = device.memory()?;
    assert_eq!(after.used, 40_000);
    assert!(before.free.saturating_sub(after.free) < 64 << 20, "{before:?} became {after:?}");
    Ok(())
}

#[harness::test(alone)]
fn growth_that_fails_changes_nothing() -> Result<()> {
    let device = other_device()?;
    let stream = device.stream()?;
    device.set_memory_limit(Some(16 << 20));
    for len in [3, MIB + 1] {
        let mut vector = DeviceVec::from_slice(&stream, &vec![5u32; len])?;
        let before = (vector.capacity(), vector.as_ptr(), device.memory()?.used);
        assert_fails(vector.resize(&stream, 17 * MIB, 0), ErrorKind::OutOfMemory, &["free of"]);
        assert_invalid(vector.reserve(&stream, usize::MAX), &["overflows"]);
        assert_invalid(vector.reserve(&stream, usize::MAX / 2), &["overflows"]);
        assert_eq!((vector.capacity(), vector.as_ptr(), device.memory()?.used), before);
        assert!(stream.download(&vector)? == vec![5; len]);
    }
    Ok(())
}

#[harness::test(alone)]
fn shrinking_gives_memory_back() -> Result<()> {
    let device = other_device()?;
    let stream = device.stream()?;
    let mut vector = DeviceVec::with_capacity(&stream, 100 * MIB)?;
    vector.resize(&stream, 2 * MIB, 3u32)?;
    vector.shrink_to_fit(&stream)?;
    assert!(vector.capacity() <= 34 * MIB);
    assert_eq!(device.memory()?.used, vector.capacity() * 4);
    vector.resize(&stream, 40 * MIB, 4)?;
    assert_eq!(stream.download(vector.slice(2 * MIB - 1..=2 * MIB)?)?, [3, 4]);
    Ok(())
}

#[harness::test]
fn kernels_push_and_overflow_names_the_capacity_needed() -> Result<()> {
    let stream = stream()?;
    let input = stream.upload(&Vec::from_iter(0..1000))?;
    let mut odd = DeviceVec::from_slice(&stream, &[1001])?;
    let select = |odd: &mut DeviceVec<u32>| {
        odd.append_with(&stream, |out| kernels::push_odd(&input, out).launch(&stream, 1000))
    };
    for capacity in [1, 500] {
        odd.reserve(&stream, capacity - 1)?;
        assert_fails(select(&mut odd), ErrorKind::Overflow { needed: 501 }, &["501", "reserve"]);
        assert_eq!(stream.download(&odd)?, [1001]);
    }
    odd.reserve(&stream, 500)?;
    assert_eq!(select(&mut odd)?, 500);
    let mut items = stream.download(&odd)?;
    assert_eq!(items[0], 1001);
    items.sort();
    assert_eq!(items, Vec::from_iter((1..=1001).step_by(2)));
    Ok(())
}

#[harness::test]
fn a_launch_that_overflows_can_be_run_again() -> Result<()> {
    let stream = stream()?;
    let (items, mut found) = (stream.upload(&[2, 3, 4])?, DeviceVec::new(stream.device()));
    let find = |out: Appender<u32>| kernels::push_odd(&items, out).launch(&stream, items.len());
    if let Err(error) = found.append_with(&stream, find) {
        let ErrorKind::Overflow { needed } = error.kind() else { return Err(error) };
        found.reserve(&stream, needed - found.len())?;
        found.append_with(&stream, find)?;
    }
    assert_eq!(stream.download(&found)?, [3]);
    Ok(())
}

#[harness::test]
fn pushes_add_up_across_streams_and_a_panic_undoes_them() -> Result<()> {
    let (a, b) = (stream()?, stream()?);
    let mut input = a.upload(&[1, 2, 7])?;
    let mut odd = DeviceVec::with_capacity(&a, 10)?;
    let pushed = odd.append_with(&a, |out| {
        delay(&b)?;
        kernels::push_odd(&input, out).launch(&b, 3)?;
        kernels::push_odd(&input, out).launch(&a, 3)
    })?;
    assert_eq!((pushed, odd.len()), (4, 4));
    let outcome = odd.append_with(&a, |out| {
        kernels::refuse(7, &mut input).launch(&b, 3)?;
        kernels::push_odd(&input, out).launch(&b, 3)
    });
    assert_fails(outcome, ErrorKind::Panic, &["bad value"]);
    assert_eq!(odd.len(), 4);
    Ok(())
}

#[harness::test(only(Cuda), alone)]
fn a_vector_fills_the_card() -> Result<()> {
    let stream = stream()?;
    stream.device().trim()?;
    let free = stream.device().memory()?.free / size_of::<u32>();
    let (step, mut vector) = (free.div_ceil(20), DeviceVec::new(stream.device()));
    for round in 0..18 {
        vector.resize(&stream, vector.len() + step, round)?;
        kernels::add(1, vector.slice_mut(round as usize * step..)?).launch(&stream, step)?;
    }
    let capacity = vector.capacity();
    assert_fails(vector.reserve(&stream, 3 * step), ErrorKind::OutOfMemory, &["free of"]);
    assert_eq!((vector.len(), vector.capacity()), (18 * step, capacity));
    for (round, part) in (0..).zip(vector.chunks(step)) {
        let mut wrong = DeviceVec::new(stream.device());
        let find =
            |out: Appender<u32>| kernels::push_unequal(round + 1, part, out).launch(&stream, step);
        assert_eq!(wrong.append_with(&stream, find)?, 0);
    }
    drop(vector);
    stream.device().trim()
}

#[harness::test]
fn a_recorded_appender_is_not_replayed_after_its_borrow() -> Result<()> {
    let stream = stream()?;
    let (input, mut odd) = (stream.upload(&[1, 3])?, DeviceVec::with_capacity(&stream, 10)?);
    let (mut sequence, _) = stream.record(|recorder| {
        odd.append_with(&stream, |out| kernels::push_odd(&input, out).launch(recorder, 2))
    })?;
    odd.extend_from_slice(&stream, &[8, 8])?;
    assert_eq!(sequence.replay(&stream).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(stream.download(&odd)?, [8, 8]);
    Ok(())
}
