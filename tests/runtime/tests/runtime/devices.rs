//! Choosing devices, and the lifetimes of their handles.

use std::any::Any;
use std::thread;

use warpsmith::prelude::*;
use warpsmith::{DeviceKind, Error, ErrorKind, Pending, Result};

use crate::support::*;

#[harness::test]
fn every_listed_device_opens_by_its_selector() -> Result<()> {
    let all = Device::all()?;
    assert!(all.iter().any(|device| device.kind() == DeviceKind::Cpu));
    for device in all {
        let properties = device.properties();
        assert_eq!(Device::open(&format!("{}:{}", properties.kind, properties.index))?, device);
        assert!(properties.index < Device::count(device.kind())?);
        assert!(!device.name().is_empty() && properties.total_memory > 0);
        assert_eq!(properties.compute_capability.is_some(), device.kind() == DeviceKind::Cuda);
    }
    Ok(())
}

#[harness::test]
fn a_bad_selector_says_what_to_write() -> Result<()> {
    for selector in ["gpu", "cpu:x", "cpu:-1", ":0", ""] {
        assert_fails(Device::open(selector), ErrorKind::NoDevice, &["names no device", "`cpu`"]);
    }
    assert_fails(Device::open("cpu:1"), ErrorKind::NoDevice, &["`cpu:1`", "index below 1"]);
    assert_fails(Device::open("cuda:99"), ErrorKind::NoDevice, &["`cuda:99`", "choose"]);
    Ok(())
}

#[harness::test]
fn an_unknown_variable_is_an_error() -> Result<()> {
    in_own_process("devices::an_unknown_variable_is_an_error", &[], || {
        // SAFETY: this is the only test in the process, and no other thread reads the environment.
        unsafe { std::env::set_var("WARPSMITH_DEVICE", "abacus") };
        assert_fails(Device::best(), ErrorKind::NoDevice, &["WARPSMITH_DEVICE", "`abacus`"]);
        Ok(())
    })
}

#[harness::test]
fn handles_drop_in_every_order() -> Result<()> {
    let device = device();
    for mut order in 0..120 {
        let (first, second) = (Device::best()?, Device::best()?);
        let stream = first.stream()?;
        let mut buffer = second.stream()?.upload(&[1, 2, 3])?;
        let (mut sequence, ()) = stream.record(|to| kernels::add(1, &mut buffer).launch(to, 3))?;
        sequence.replay(&stream)?;
        let mut handles: Vec<Box<dyn Any>> = vec![
            Box::new((first, stream.event()?)),
            Box::new(second),
            Box::new(stream),
            Box::new(buffer),
            Box::new(sequence),
        ];
        while let count @ 1.. = handles.len() {
            drop(handles.remove(order % count));
            order /= count;
        }
    }
    let stream = device.stream()?;
    assert_eq!(stream.download(&stream.upload(&[5])?)?, [5]);
    Ok(())
}

#[harness::test]
fn opening_a_second_device_leaves_the_first_usable() -> Result<()> {
    let stream = stream()?;
    let _second = (other_device()?.stream()?, Device::open("cpu")?.stream()?);
    assert_eq!(stream.download(&stream.upload(&[1, 2, 3])?)?, [1, 2, 3]);
    Ok(())
}

#[harness::test(alone)]
fn buffers_dropped_on_fresh_threads_are_freed() -> Result<()> {
    let device = other_device()?;
    let stream = device.stream()?;
    stream.zeros::<u8>(1)?;
    device.trim()?;
    let before = device.memory()?;
    for _ in 0..1000 {
        // SAFETY: it is never read.
        let buffer = unsafe { stream.uninit::<u8>(256 << 20) }?;
        thread::spawn(move || drop(buffer)).join().unwrap();
    }
    device.trim()?;
    let after = device.memory()?;
    assert_eq!(after.used, 0);
    assert!(after.free.abs_diff(before.free) < 128 << 20, "{before:?} became {after:?}");
    Ok(())
}

#[harness::test(alone)]
fn memory_is_not_reused_while_work_waits_for_it() -> Result<()> {
    let (held, other, len) = (stream()?, stream()?, 9 << 20);
    let mut dropped = held.zeros::<u8>(len)?;
    let gate = gate(&held)?;
    held.fill(&mut dropped, 1)?;
    drop(dropped);
    let new = other.filled(len, 2u8)?;
    // Time for a wrong order to show. A wait could hang: a pool may rightly queue behind `held`.
    thread::sleep(std::time::Duration::from_millis(50));
    drop(gate);
    held.synchronize()?;
    assert!(other.download(&new)? == vec![2; len]);
    Ok(())
}

#[harness::test]
fn handles_work_on_a_thread_that_never_opened_the_device() -> Result<()> {
    fn assert_shareable<T: Send + Sync>() {}
    assert_shareable::<(Device, Stream, Event, Sequence, Error, Pending<Vec<u8>>)>();
    assert_shareable::<(DeviceBuffer<u8>, DeviceVec<u8>, PinnedBuffer<u8>, UnifiedBuffer<u8>)>();

    let stream = stream()?;
    let mut buffer = stream.upload(&[1, 2])?;
    let work = move || {
        kernels::add(1, &mut buffer).launch(&stream, 2)?;
        stream.download(&buffer)
    };
    assert_eq!(thread::spawn(work).join().unwrap()?, [2, 3]);
    Ok(())
}

#[harness::test]
fn memory_of_another_device_is_refused() -> Result<()> {
    let (here, there) = (stream()?, other_device()?.stream()?);
    let (mut ours, mut theirs) = (here.upload(&[1])?, there.upload(&[2])?);
    let phrases = ["another device", "copy_peer"];
    assert_invalid(kernels::mix(0, &theirs, &mut ours).launch(&here, 1), &["`mix`", "`x`"]);
    assert_invalid(here.copy(&theirs, &mut ours), &phrases);
    assert_invalid(here.copy(&ours, &mut theirs), &phrases);
    assert_invalid(here.fill(&mut theirs, 0), &phrases);
    assert_invalid(here.write(&[0], &mut theirs), &phrases);
    assert_invalid(here.download(&theirs), &phrases);
    assert_invalid(DeviceVec::<u32>::new(there.device()).reserve(&here, 1), &phrases);
    assert_invalid(here.event()?.elapsed_since(&there.event()?), &["another device"]);
    assert_eq!((here.download(&ours)?, there.download(&theirs)?), (vec![1], vec![2]));
    Ok(())
}

#[harness::test]
fn copies_between_devices_wait_for_the_source() -> Result<()> {
    let here = stream()?;
    for there in [other_device()?.stream()?, Device::open("cpu")?.stream()?] {
        let (mut theirs, mut ours) = (there.zeros(3)?, here.zeros(3)?);
        delay(&there)?;
        there.fill(&mut theirs, 7u32)?;
        here.copy_peer(&theirs, &mut ours)?;
        there.fill(&mut theirs, 8)?;
        assert_eq!(here.download(&ours)?, [7, 7, 7]);
        assert_invalid(here.copy_peer(theirs.slice(1..)?, &mut ours), &["2 elements into 3"]);
    }
    Ok(())
}
