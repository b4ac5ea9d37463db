//! Barriers, and what a block or a grid computes together.

use kernels::barriers::*;

use crate::support::*;

/// One block of `threads`.
fn block(threads: usize) -> Shape {
    Shape::new(1, threads)
}

#[harness::test]
fn a_slot_is_written_twice(stream: &Stream) -> Result<()> {
    assert_eq!(
        output(stream, 64, |out| two_rounds(out).launch(stream, 64))?,
        Vec::from_iter(105..169)
    );
    Ok(())
}

#[harness::test]
fn a_barrier_may_come_last(stream: &Stream) -> Result<()> {
    let found = output(stream, 64, |out| waits_at_the_end(out).launch(stream, 64))?;
    assert_eq!(found, Vec::from_iter(0..64));
    Ok(())
}

#[harness::test]
fn branches_on_both_sides(stream: &Stream) -> Result<()> {
    let from = |first| stream.upload(&Vec::from_iter((first..64).step_by(2)));
    let (even, odd) = (from(0)?, from(1)?);
    let found = output(stream, 64, |out| branch_around(&even, &odd, out).launch(stream, 64))?;
    assert_eq!(found, Vec::from_iter((0..64).rev()));
    Ok(())
}

#[harness::test]
fn counting_forms(stream: &Stream) -> Result<()> {
    for (below, expected) in [(0, [0, 0, 0]), (1, [1, 1, 0]), (44, [44, 1, 0]), (45, [45, 1, 1])] {
        let found = output(stream, 45, |out| counting(below, out).launch(stream, block(45)))?;
        assert_eq!(found, [expected; 45]);
    }
    Ok(())
}

/// The language calls this a mistake, though one that must not hang.
#[harness::test(faults, only(Cuda, Cpu, Vulkan))]
fn nobody_waits_for_threads_that_returned(stream: &Stream) -> Result<()> {
    assert_eq!(
        output(stream, 40, |out| after_some_return(40, out).launch(stream, block(96)))?,
        [40; 40]
    );
    Ok(())
}

#[harness::test]
fn a_broadcast(stream: &Stream) -> Result<()> {
    let found =
        output(stream, 100, |out| broadcast(41, out).launch(stream, Shape::new(2, [10, 5])))?;
    assert_eq!(found, [[(41, 0); 50], [(91, 0); 50]].concat());
    Ok(())
}

#[harness::test]
fn sums_in_blocks_of_any_size(stream: &Stream) -> Result<()> {
    for threads in [1, 17, 33, 45, 48, 1023, 1024] {
        let found =
            output(stream, threads, |out| count_threads(out).launch(stream, block(threads)))?;
        assert_eq!(found, vec![threads as u32; threads]);
    }
    Ok(())
}

#[harness::test]
fn reductions_and_scans_keep_the_order(stream: &Stream) -> Result<()> {
    let blocks = [1, 2, 17, 31, 32, 33, 45, 64, 97, 255, 513].map(|x| [x, 1, 1]);
    for block in blocks.into_iter().chain([[7, 5, 1], [3, 5, 7]]) {
        let threads: usize = block.iter().product();
        let values = random(3 * threads, |rng| (rng.u32(..) | 1, rng.u32(..)));
        let fold = |values: &[Affine]| values.iter().copied().fold((1, 0), compose);
        let expected = values.chunks(threads).flat_map(|all| {
            let total = fold(all);
            (0..threads).map(move |i| [total, fold(&all[..=i]), fold(&all[..i]), total])
        });
        let input = stream.upload(&values)?;
        let launch = |out: &mut _| collectives(&input, out).launch(stream, Shape::new(3, block));
        assert_eq!(output(stream, values.len(), launch)?, Vec::from_iter(expected), "{block:?}");
    }
    Ok(())
}

#[harness::test(refused_by_vulkan)]
fn the_grid_waits_for_all_its_blocks(stream: &Stream) -> Result<()> {
    let (mut values, mut spare) = (Vec::from_iter(0..1000), stream.zeros::<u32>(1000)?);
    for shape in [Shape::threads(1000).block(64), Shape::new([2, 2], 33), Shape::new(1, 5)] {
        let found =
            updated(stream, &values, |values| rotate(9, values, &mut spare).launch(stream, shape))?;
        values.rotate_left(9);
        assert_eq!(found, values);
    }
    Ok(())
}

#[harness::test(faults, except(Vulkan) = "it has no cooperative launches")]
fn a_panic_frees_those_at_a_grid_barrier(stream: &Stream) -> Result<()> {
    let run = |culprit| {
        output(stream, 128, |out| {
            panic_before_grid_sync(culprit, out).launch(stream, Shape::new(4, 32))
        })
    };
    for culprit in [0, 64, 77] {
        assert_eq!(panic_of(stream, run(culprit)).message, "left the grid");
        assert_eq!(run(usize::MAX)?, [1; 128]);
    }
    Ok(())
}

#[harness::test(faults, except(Check) = "the checker calls this a fault")]
fn threads_leave_a_loop_one_by_one(stream: &Stream) -> Result<()> {
    let found = output(stream, 45, |out| uneven_turns(out).launch(stream, block(45)))?;
    assert_eq!(found, Vec::from_iter((0..45).map(|n| (1..=n).map(|turn| 45 - turn).sum::<u32>())));
    Ok(())
}

#[harness::test(faults)]
fn a_loop_ends_when_all_its_threads_have_panicked(stream: &Stream) -> Result<()> {
    let values = stream.upload(&[1; 100])?;
    let run = |turns| {
        output(stream, 40, |out| run_off_the_end(&values, turns, out).launch(stream, block(40)))
    };
    assert_eq!(run(61)?, [61; 40]);
    assert_contains(&panic_of(stream, run(1 << 60)).message, &["the len is 100"]);
    Ok(())
}

#[harness::test(faults)]
fn a_loop_may_take_its_end_from_memory(stream: &Stream) -> Result<()> {
    let turns = stream.upload(&[3, 5])?;
    let run = |values, stride| {
        let (values, shape) = (stream.upload(&vec![1; values])?, Shape::new(2, 40));
        output(stream, 80, |out| {
            turns_from_memory(&values, &turns, stride, out).launch(stream, shape)
        })
    };
    assert_eq!(run(40, 1)?, [[121; 40], [201; 40]].concat());
    // Some threads of a block leave before the load, and then all do. It would be far out of bounds.
    for (values, stride, message) in [(33, 1, "is 33"), (40, 1 << 40, "is 2"), (0, 1 << 40, "is 0")]
    {
        assert_contains(&panic_of(stream, run(values, stride)).message, &[message]);
    }
    Ok(())
}
