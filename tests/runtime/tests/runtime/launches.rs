//! The shape of a launch, and the kernel's options.

use warpsmith::prelude::*;
use warpsmith::{Call, ErrorKind, Result};

use crate::support::*;

type Probe = for<'a> fn(&'a mut DeviceBuffer<[usize; 6]>) -> Call<'a>;

const FREE: Probe = |out| kernels::shape(out);
const FIXED: Probe = |out| kernels::fixed_shape(out);
const SMALL: Probe = |out| kernels::small_shape(out);

/// The grid and the block that the kernel sees; zeros if it does not run.
fn launched(probe: Probe, shape: impl Into<Shape>) -> Result<[usize; 6]> {
    let stream = stream()?;
    let mut out = stream.zeros(1)?;
    probe(&mut out).launch(&stream, shape)?;
    Ok(stream.download(&out)?[0])
}

#[harness::test]
fn a_bare_literal_takes_the_parameters_type() -> Result<()> {
    let stream = stream()?;
    let mut y = stream.upload(&[1.0])?;
    kernels::add_float(2.5, &mut y).launch(&stream, 1)?;
    assert_eq!(stream.download(&y)?, [3.5]);
    Ok(())
}

#[harness::test]
fn an_extent_is_covered_by_whole_blocks() -> Result<()> {
    for extent in [[1, 1, 1], [1025, 1, 1], [33, 9, 1], [5, 1, 40], [40, 3, 7]] {
        let shape = launched(FREE, extent)?;
        for axis in 0..3 {
            assert_eq!(shape[axis], extent[axis].div_ceil(shape[3 + axis]), "{extent:?}");
        }
        assert!(shape[3] == 32 || (shape[3] % 32 == 0 && extent[1..] == [1, 1]), "{shape:?}");
    }
    assert_eq!(launched(FREE, Shape::new([2, 3, 4], [5, 6, 7]))?, [2, 3, 4, 5, 6, 7]);
    assert_eq!(launched(FREE, Shape::threads([10, 10]).block([4, 5]))?, [3, 2, 1, 4, 5, 1]);
    Ok(())
}

#[harness::test]
fn a_launch_of_nothing_is_refused_if_there_is_work() -> Result<()> {
    for shape in [Shape::threads(0), Shape::threads([7, 0]), Shape::new([1, 1, 0], 32)] {
        assert_invalid(launched(FREE, shape), &["`out`", "no threads"]);
    }
    Ok(())
}

#[harness::test]
fn the_kernels_attribute_sets_the_block() -> Result<()> {
    assert_eq!(launched(FIXED, [16, 9])?, [2, 3, 1, 8, 4, 1]);
    assert_eq!(launched(FIXED, Shape::new(2, [8, 4]))?, [2, 1, 1, 8, 4, 1]);
    assert_invalid(launched(FIXED, Shape::new(1, 32)), &["[8, 4, 1]", "[32, 1, 1]"]);
    assert!(launched(SMALL, 1000)?[3] <= 64);
    assert_invalid(launched(SMALL, Shape::new(1, 65)), &["`small_shape`", "65", "1 to 64"]);
    Ok(())
}

#[harness::test]
fn shapes_beyond_the_limits_state_them() -> Result<()> {
    for block in [[2048, 1, 1], [64, 32, 1], [1, 1, 65], [0, 1, 1], [1 << 32, 1 << 32, 1]] {
        assert_invalid(launched(FREE, Shape::new(1, block)), &[&format!("{block:?}"), "1024"]);
    }
    assert_invalid(launched(FREE, Shape::new([1, 65536], 1)), &["65536", "along y", "65535"]);
    assert_invalid(launched(FREE, Shape::new(1 << 32, 1)), &["4294967296", "along x"]);
    assert_invalid(launched(FREE, [1, usize::MAX]), &["along y"]);
    Ok(())
}

#[harness::test]
fn dynamic_shared_memory_goes_up_to_the_devices_limit() -> Result<()> {
    let stream = stream()?;
    let limit = stream.device().properties().max_shared_bytes as usize;
    let count = |bytes| {
        let mut total = stream.zeros(1)?;
        kernels::count_shared(&mut total).launch(&stream, Shape::new(1, 64).shared_bytes(bytes))?;
        stream.download(&total)
    };
    for bytes in [64, limit.min(64 << 10), limit] {
        assert_eq!(count(bytes)?, [bytes as u32 / 4]);
    }
    assert_invalid(count(1 << 20), &["1048576", &limit.to_string()]);
    Ok(())
}

#[harness::test(except(Vulkan) = "it has no cooperative launches")]
fn a_cooperative_launch_is_cut_to_fit_and_survives_a_panic() -> Result<()> {
    const LEN: usize = 1 << 20;
    let stream = stream()?;
    let (mut present, mut y) = (stream.zeros(1)?, stream.zeros(LEN)?);
    kernels::roll_call(true, &mut present, &mut y).launch(&stream, LEN)?;
    assert_fails(stream.synchronize(), ErrorKind::Panic, &["absent"]);

    stream.fill(&mut present, 0)?;
    stream.fill(&mut y, 0)?;
    kernels::roll_call(false, &mut present, &mut y).launch(&stream, LEN)?;
    let (mut sequence, step) = stream.record(|to| {
        to.fill(&mut present, 0)?;
        to.step(kernels::roll_call(true, &mut present, &mut y), LEN)
    })?;
    sequence.update(step, kernels::roll_call(false, &mut present, &mut y))?;
    sequence.replay(&stream)?;
    sequence.update(step, kernels::roll_call(false, &mut present, &mut y))?;
    sequence.replay(&stream)?;
    assert!(stream.download(&y)? == [3; LEN]);

    let too_many = Shape::new(1 << 20, 256);
    let outcome = kernels::roll_call(false, &mut present, &mut y).launch(&stream, too_many);
    assert_invalid(outcome, &["cooperative", "1048576 blocks"]);
    Ok(())
}

#[harness::test(only(Cuda, Vulkan))]
fn more_than_65535_blocks_all_run() -> Result<()> {
    const LEN: usize = (1 << 24) + 1;
    let stream = stream()?;
    let mut y = stream.zeros(LEN)?;
    kernels::mark_own(&mut y).launch(&stream, Shape::threads(LEN).block(256))?;
    assert!(stream.download(&y)? == vec![1; LEN]);
    Ok(())
}

#[harness::test]
fn queued_launches_each_keep_their_own_arguments() -> Result<()> {
    let stream = stream()?;
    let mut y = stream.upload(&[1, 2, 3])?;
    delay(&stream)?;
    kernels::scale(2, &mut y).launch(&stream, 3)?;
    kernels::scale(5, &mut y).launch(&stream, 3)?;
    let scaled = stream.download_async(&y)?;
    for addend in [1, 40] {
        let table = std::array::from_fn(|index| index as u32 + addend);
        kernels::look_up(table, &mut y).launch(&stream, 3)?;
    }
    assert_eq!((scaled.wait()?, stream.download(&y)?), (vec![10, 20, 30], vec![51, 61, 71]));
    Ok(())
}

#[harness::test]
fn a_launch_outlives_all_that_described_it() -> Result<()> {
    let (doomed, survivor) = (stream()?, stream()?);
    let mut y = doomed.zeros(1)?;
    let (mut sequence, ()) = doomed.record(|to| kernels::add(21, &mut y).launch(to, 1))?;
    delay(&doomed)?;
    kernels::add(21, &mut y).launch(&doomed, 1)?;
    sequence.replay(&doomed)?;
    drop((sequence, doomed));
    assert_eq!(survivor.download(&y)?, [42]);
    Ok(())
}

#[harness::test(only(Cuda, Vulkan))]
fn work_runs_to_its_end_with_no_further_call() -> Result<()> {
    let stream = stream()?;
    let mut count = PinnedBuffer::zeros(stream.device(), 1)?;
    let address = count.write()?.as_mut_ptr();
    (0..700).try_for_each(|_| kernels::add(1, &mut count).launch(&stream, 1))?;
    let start = std::time::Instant::now();
    // SAFETY: the word stays mapped, and any value that is seen there is a number.
    while unsafe { address.read_volatile() } != 700 {
        assert!(start.elapsed() < PATIENCE, "some launches were never submitted");
        std::thread::yield_now();
    }
    Ok(())
}
