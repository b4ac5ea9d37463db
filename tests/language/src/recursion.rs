//! Recursion of every form, and the panic when it goes too deep.

use ordinary::recursion::*;

use crate::support::*;

#[harness::test]
fn direct(stream: &Stream) -> Result<()> {
    assert_eq!(output(stream, 4, |out| recurse(2, 0, out).launch(stream, 4))?, [3, 5, 7, 9]);
    assert_eq!(value(stream, |out| recurse(3, 2, out).launch(stream, 1))?, 29);
    Ok(())
}

#[harness::test]
fn lanes_meet_after_trees_of_different_sizes(stream: &Stream) -> Result<()> {
    let found = output(stream, 40, |out| sum_of_fibonacci(out).launch(stream, Shape::new(1, 40)))?;
    assert_eq!(found[19][0], 4181);
    assert_eq!(found, Vec::from_iter((0..40).map(|i| [fibonacci(i % 20), 2 * 10945])));
    Ok(())
}

#[harness::test]
fn two_functions_call_each_other(stream: &Stream) -> Result<()> {
    let found = output(stream, 27, |out| mutual(out).launch(stream, 27))?;
    assert_eq!(found, Vec::from_iter((0..27).map(|n| climb(n, 0.5).0)));
    Ok(())
}

#[harness::test]
fn values_of_every_width_outlast_a_call(stream: &Stream) -> Result<()> {
    let wide = u128::MAX / 7919;
    let found = output(stream, 20, |out| mixed(wide, out).launch(stream, 20))?;
    let wanted = (0..20).map(|i| mix(i, wide, -i16::from(i), 1e6, i % 3 == 0));
    assert_eq!(found, Vec::from_iter(wanted));
    Ok(())
}

#[harness::test]
fn locals_are_passed_down_by_address(stream: &Stream) -> Result<()> {
    assert_eq!(output(stream, 8, |out| queens(out).launch(stream, 8))?, [1, 1, 0, 0, 2, 10, 4, 40]);
    assert_eq!(value(stream, |out| arrays(20, out).launch(stream, 1))?, hash_of_arrays(20));
    Ok(())
}

#[harness::test]
fn quicksort_in_local_and_in_global_memory(stream: &Stream) -> Result<()> {
    let mut rows = random(50, |rng| [(); 2].map(|()| [(); 40].map(|()| rng.u32(..100))));
    let found = updated(stream, &rows, |rows| sort_halves(rows).launch(stream, 50))?;
    for [first, second] in &mut rows {
        first.sort_by(|a, b| b.cmp(a));
        second.sort();
    }
    assert_eq!(found, rows);
    Ok(())
}

#[harness::test]
fn a_trait_object_leads_back_to_its_caller(stream: &Stream) -> Result<()> {
    let found = output(stream, 3, |out| through_trait_objects(out).launch(stream, 3))?;
    assert_eq!(found, [0, 210, 430 + 3 + 320]);
    Ok(())
}

#[harness::test]
fn a_barrier_at_each_level(stream: &Stream) -> Result<()> {
    let found = output(stream, 40, |out| barriers(3, out).launch(stream, Shape::new(1, 40)))?;
    assert_eq!(found, [10_20_30_40; 40]);
    Ok(())
}

#[harness::test(refused_by_vulkan)]
fn a_warp_operation_at_each_level(stream: &Stream) -> Result<()> {
    let lanes = warp_size(stream);
    let found = value(stream, |out| warps(2, out).launch(stream, Shape::new(1, lanes)))?;
    assert_eq!(found as usize, lanes.pow(3));
    Ok(())
}

#[harness::test(faults)]
fn a_panic_deep_down(stream: &Stream) -> Result<()> {
    let tree = stream.upload(&[[1, 2], [0, 0], [3, 0], [0, 0]])?;
    assert_eq!(value(stream, |out| walk(&tree, out).launch(stream, 1))?, 16);
    let broken = stream.upload(&[[1, 2], [0, 0], [3, 0], [0, 9]])?;
    let failed = value(stream, |out| walk(&broken, out).launch(stream, 1));
    assert_contains(&panic_of(stream, failed).message, &["the len is 4 but the index is 9"]);
    Ok(())
}

#[harness::test(faults, only(Cuda, Vulkan))]
fn going_beyond_the_stack_is_a_panic(stream: &Stream) -> Result<()> {
    let cycle = stream.upload(&[[1, 0], [0, 1]])?;
    let overflows = |function, queued: Result<u32>| {
        let parts = ["stack overflow in", function, "recursion_bytes"];
        assert_contains(&panic_of(stream, queued).message, &parts);
    };
    overflows("ackermann", value(stream, |out| recurse(1, 1_000_000, out).launch(stream, 1)));
    overflows("count_nodes", value(stream, |out| walk(&cycle, out).launch(stream, 1)));

    // Every depth that the stack's 8 KiB allow gives the right value, up to the very last.
    let mut depth = 20;
    let failed = loop {
        match value(stream, |out| arrays(depth, out).launch(stream, 1)) {
            Ok(hash) => assert_eq!(hash, hash_of_arrays(depth), "at depth {depth}"),
            failed => break failed,
        }
        depth += 1;
        assert!(depth < 100, "so many arrays cannot fit");
    };
    overflows("stack_arrays", failed);
    Ok(())
}
