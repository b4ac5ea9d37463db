//! A dependency's code for the host's processor gives no kernel another answer on the CPU.

use kernels::forks::*;
use warpsmith::prelude::*;
use warpsmith::{Call, ErrorKind, Result};

use crate::support::*;

/// What one thread writes.
fn result<T: Plain + Default>(
    call: impl for<'a> Fn(&'a mut DeviceBuffer<T>) -> Call<'a>,
) -> Result<T> {
    let stream = stream()?;
    let mut out = stream.upload(&[T::default()])?;
    call(&mut out).launch(&stream, Shape::new(1, 1))?;
    Ok(stream.download(&out)?[0])
}

#[harness::test]
fn a_function_and_a_constant_are_those_of_the_gpu() -> Result<()> {
    assert_eq!((forked::pad(5), forked::LANES), (8, 4));
    let stream = stream()?;
    let inputs = Vec::from_iter(0..1000);
    let mut values = stream.upload(&inputs)?;
    padded(&mut values).launch(&stream, Shape::new([2, 3], [5, 7]))?;
    assert_eq!(stream.download(&values)?, inputs);
    assert_eq!(result(|out| width(out))?, 10);
    Ok(())
}

#[harness::test(only(Cpu))]
fn another_kernel_stays_the_hosts() -> Result<()> {
    assert_eq!(result(|out| unrelated(out))?, 0);
    Ok(())
}

#[harness::test]
fn a_static_is_one_for_all_kernels() -> Result<()> {
    put(5).launch(&stream()?, 1)?;
    assert_eq!(result(|out| get(out))?, 5);
    Ok(())
}

#[harness::test]
fn threads_work_together() -> Result<()> {
    let stream = stream()?;
    let values = stream.upload(&Vec::from_iter(0..192))?;
    let (mut count, mut out) = (stream.zeros(1)?, stream.zeros(192)?);
    together(&values, &mut count, &mut out).launch(&stream, 192)?;
    let expected = (0..192).map(|i| [i ^ 63, i / 64 * 4096 + 2016, i, i / 64]);
    assert_eq!(stream.download(&out)?, Vec::from_iter(expected));
    assert_eq!(stream.download(&count)?, [192]);
    Ok(())
}

#[harness::test]
fn maths_is_that_of_the_device() -> Result<()> {
    let expected = [-0.801_143_6, 3.952_847, 2.0, 0.999_593, 5.656_854, 0.5];
    let found = result(|out| maths(2.5, out))?;
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?}");
    Ok(())
}

#[harness::test]
fn a_panic_has_its_message_its_line_and_its_thread() -> Result<()> {
    let stream = stream()?;
    let indices = stream.upload(&Vec::from_iter((0..100).map(|i| if i == 70 { 9 } else { 1 })))?;
    let (values, mut out) = (stream.zeros(3)?, stream.zeros(100)?);
    for _ in 0..2 {
        pick(&indices, &values, &mut out).launch(&stream, Shape::new(4, 32))?;
        let error = stream.synchronize().unwrap_err();
        let panic = error.panic().expect("it is a panic");
        assert_eq!(panic.message, "index out of bounds: the len is 3 but the index is 9");
        assert_eq!((panic.block[0], panic.thread[0]), (2, 6));
        let source = include_str!("../../kernels/src/forks.rs");
        assert!(source.lines().nth(panic.line as usize - 1).unwrap().contains("values[pad("));
        out = stream.zeros(100)?;
    }
    Ok(())
}

#[harness::test(only(Cpu))]
fn the_checks_of_the_profile_stay() -> Result<()> {
    if !cfg!(debug_assertions) {
        harness::skip("this profile has none");
    }
    assert_eq!(result(|out| checked(1, 2, out))?, 3);
    assert_fails(result(|out| checked(3, 2, out)), ErrorKind::Panic, &["it is 3"]);
    assert_fails(result(|out| checked(1, u32::MAX, out)), ErrorKind::Panic, &["overflow"]);
    Ok(())
}

#[harness::test(only(Cpu))]
fn a_spin_ends_and_so_does_a_deep_recursion() -> Result<()> {
    let stream = stream()?;
    let mut out = stream.zeros(1)?;
    wait_for_last(&mut out).launch(&stream, 64)?;
    assert_eq!(stream.download(&out)?, [5]);
    assert_fails(result(|out| deep(1 << 20, out)), ErrorKind::Panic, &["stack overflow"]);
    assert_eq!(result(|out| deep(5, out))?, 3);
    Ok(())
}

#[harness::test(only(Cpu))]
fn inline_ptx_is_an_error_that_names_the_fork() -> Result<()> {
    let stream = stream()?;
    let run = |value| only_for_cards(value).launch(&stream, 1).and_then(|()| stream.synchronize());
    run(0)?;
    let phrases = ["inline PTX", "`src/lib.rs:7`", r#"may_differ(["runtime-forked/forks"])"#];
    assert_fails(run(1), ErrorKind::Panic, &phrases);
    Ok(())
}
