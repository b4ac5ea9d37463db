//! Threads that spin on one another, and deadlocks, which the CPU and Vulkan report.

use kernels::waiting::*;

use crate::support::*;

#[harness::test(except(Vulkan) = "a thread that spins may starve the others")]
fn a_spin_lock(stream: &Stream) -> Result<()> {
    let mut lock = stream.zeros::<u32>(1)?;
    let count: u32 =
        value(stream, |count| under_a_lock(&mut lock, count).launch(stream, Shape::new(6, 50)))?;
    assert_eq!(count, 300);
    Ok(())
}

#[harness::test(except(Vulkan) = "a thread that spins may starve the others")]
fn threads_wait_for_later_ones(stream: &Stream) -> Result<()> {
    let mut turn = stream.zeros::<u32>(1)?;
    let order =
        output(stream, 70, |order| in_reverse(&mut turn, order).launch(stream, Shape::new(1, 70)))?;
    assert_eq!(order, Vec::from_iter((0..70_u32).rev()));
    Ok(())
}

fn run_chain(stream: &Stream, culprit: u32) -> Result<Vec<u32>> {
    let mut cells = stream.zeros::<u32>(2)?;
    output(stream, 200, |sums| chain(culprit, &mut cells, sums).launch(stream, 200))
}

#[harness::test(except(Vulkan) = "a thread that spins may starve the others")]
fn blocks_wait_for_earlier_ones(stream: &Stream) -> Result<()> {
    assert_eq!(run_chain(stream, u32::MAX)?, Vec::from_iter((0..200).map(|n| n * (n + 1) / 2)));
    Ok(())
}

#[harness::test(faults, except(Vulkan) = "a thread that spins may starve the others")]
fn a_panic_frees_those_that_wait_for_it(stream: &Stream) {
    assert_eq!(panic_of(stream, run_chain(stream, 50)).message, "broke the chain");
}

#[harness::test(faults, only(Cpu))]
fn a_barrier_against_a_shuffle_is_an_error(stream: &Stream) -> Result<()> {
    let run = |split| {
        output(stream, 64, |out| {
            barrier_against_shuffle(split, out).launch(stream, Shape::new(1, 64))
        })
    };
    let error = run(5).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Deadlock);
    assert_contains(
        &error.to_string(),
        &["barrier_against_shuffle", "thread 0", "59 threads wait"],
    );
    assert_eq!(run(0)?, [64; 64]);
    Ok(())
}

#[harness::test(faults, only(Cpu))]
fn an_endless_spin_is_an_error(stream: &Stream) {
    let limit = [("WARPSMITH_SPIN_LIMIT", "0.05")];
    if in_a_new_process("waiting::an_endless_spin_is_an_error", &limit).is_none() {
        let error = value::<u32>(stream, |flag| for_ever(flag).launch(stream, Shape::new(5, 8)))
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Deadlock);
        assert_contains(&error.to_string(), &["for_ever", "has spun"]);
    }
}

#[harness::test(only(Vulkan))]
fn a_wait_that_vulkan_never_ends_is_an_error_and_long_work_is_none(stream: &Stream) -> Result<()> {
    let name = "waiting::a_wait_that_vulkan_never_ends_is_an_error_and_long_work_is_none";
    if in_a_new_process(name, &[("WARPSMITH_SPIN_LIMIT", "0.05")]).is_some() {
        return Ok(());
    }
    // A fault here must not hang a GPU.
    let is_gpu = stream.device().properties().is_gpu;
    let (ways, most) = if is_gpu { (2, 1 << 23) } else { (7, 1 << 30) };
    for way in 0..ways {
        let mut cells = stream.zeros(6)?;
        let launch =
            |out: &mut _| in_vain(way, most, &mut cells, out).launch(stream, Shape::new(1, 1));
        let error = value::<u32>(stream, launch).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Deadlock, "way {way}: {error}");
        assert_contains(&error.to_string(), &["in_vain", "WARPSMITH_SPIN_LIMIT"]);
    }
    let (count, mut cells) = (if is_gpu { 1 << 21 } else { 1 << 26 }, stream.zeros(2)?);
    let launch = |out: &mut _| busy(count, &mut cells, out).launch(stream, Shape::new(1, 1));
    assert_eq!(value::<u32>(stream, launch)?, count);
    Ok(())
}

/// ptxas must not keep the second loop's counter for the whole warp, since the lanes have parted.
#[harness::test]
fn lanes_that_leave_a_search_apart_keep_their_own_counts(stream: &Stream) -> Result<()> {
    let links = Vec::from_iter((0..1024u32).map(|i| if i % 64 < 8 { 0 } else { i - 1 - i % 7 }));
    let table = random(256, |rng| rng.u32(..));
    let (mut next, on_device) = (stream.upload(&links)?, stream.upload(&table)?);
    let search = |out: &mut _| after_a_search(&mut next, &on_device, 40, out).launch(stream, 1024);
    let last = |from| {
        std::iter::successors(Some(from), |&at| Some(links[at as usize]).filter(|&it| it != 0))
    };
    let wanted = (0..1024).map(|from| mix_in_turns(last(from).last().unwrap(), &table, 40));
    assert_eq!(output(stream, 1024, search)?, Vec::from_iter(wanted));
    Ok(())
}
