//! Flat buffers that are divided by warps, by a size, by offsets, or into pairs.

use kernels::runs::*;

use crate::support::*;

#[harness::test]
fn a_warp_sums_each_row(stream: &Stream) -> Result<()> {
    let (offsets, values) = ([0, 0, 1, 70, 70, 102, 135], random(135, |rng| rng.u32(..1000)));
    let sum = |ends: &[u32]| values[ends[0] as usize..ends[1] as usize].iter().sum::<u32>();
    let expected = Vec::from_iter(offsets.windows(2).map(sum));
    let (offsets, values) = (stream.upload(&offsets)?, stream.upload(&values)?);
    for shape in [(6 * 32).into(), Shape::new(1, 32), Shape::new([1, 2], [16, 4])] {
        let found =
            output(stream, 6, |sums| row_sums(&offsets, &values, sums).launch(stream, shape))?;
        assert_eq!(found, expected, "{shape:?}");
    }
    Ok(())
}

#[harness::test]
fn chunks_of_any_size(stream: &Stream) -> Result<()> {
    for (len, size) in [(0, 3), (100, 1), (100, 7), (100, 25), (5, usize::MAX)] {
        let mark = |i: usize| (i / size * size * 1000 + size.min(len - i / size * size)) as u32;
        for shape in odd_shapes().into_iter().chain([100.into()]) {
            let found = output(stream, len, |all| {
                number_chunks(all.chunks_mut(size)).launch(stream, shape)
            })?;
            assert_eq!(found, Vec::from_iter((0..len).map(mark)), "{size} of {len}, {shape:?}");
        }
    }
    Ok(())
}

fn numbered(stream: &Stream, offsets: &[i32], shape: Shape) -> Result<Vec<u32>> {
    let offsets = stream.upload(offsets)?;
    output(stream, 90, |all| number_segments(all.segments_mut(&offsets)).launch(stream, shape))
}

#[harness::test]
fn segments_lie_between_their_offsets(stream: &Stream) -> Result<()> {
    for offsets in [&[2, 2, 3, 50, 50, 57, 88][..], &[0, 90], &[7], &[]] {
        let mut expected = vec![0; 90];
        for (segment, ends) in (1..).zip(offsets.windows(2)) {
            (ends[0]..ends[1]).for_each(|i| expected[i as usize] = 1000 * segment + i as u32);
        }
        for shape in odd_shapes().into_iter().chain([(6 * 32).into()]) {
            assert_eq!(numbered(stream, offsets, shape)?, expected, "{offsets:?}, {shape:?}");
        }
    }
    Ok(())
}

#[harness::test(faults)]
fn bad_offsets_are_a_panic(stream: &Stream) -> Result<()> {
    for (offsets, words) in [
        (&[0, 5, 0, 5][..], "must never descend"),
        (&[0, 9, 9, 9, 9, 9, 3, 3, 4], "must never descend"),
        (&[-1, 5], "must never descend"),
        (&[0, 91], "segment 0 ends at the offset 91, and its buffer has 90"),
    ] {
        let panic = panic_of(stream, numbered(stream, offsets, 256.into()));
        assert_contains(&panic.message, &[words]);
        assert!(panic.file.ends_with("runs.rs"), "{}", panic.file);
    }
    Ok(())
}

#[harness::test(faults)]
fn segments_do_not_mend_what_they_leave_out(stream: &Stream) -> Result<()> {
    let (bad, part) = (stream.upload(&[0, 91])?, stream.upload(&[0, 5])?);
    let mut all = stream.zeros(90)?;
    panic_of(stream, number_segments(all.segments_mut(&bad)).launch(stream, 32));
    number_segments(all.segments_mut(&part)).overwrites("segments").launch(stream, 32)?;
    assert!(stream.download(&all).is_err());
    Ok(())
}

#[harness::test]
fn butterflies_sort_in_place(stream: &Stream) -> Result<()> {
    let mut keys = random(64, |rng| rng.u32(..));
    let sort = |shape: Shape| {
        updated(stream, &keys, |keys| {
            let mut steps =
                (1..=6).flat_map(|run| (0..run).rev().map(move |bit| (1 << run, 1 << bit)));
            steps.try_for_each(|(run, gap)| {
                bitonic_step(run, keys.pairs_mut(gap)).launch(stream, shape)
            })
        })
    };
    let found = [sort(Shape::new(1, 32))?, sort(Shape::new(3, 5))?];
    keys.sort();
    assert_eq!(found, [&keys[..]; 2]);
    for (len, distance) in [(12, 0), (12, 3), (12, 4), (8, 8)] {
        let launch = |keys: &mut DeviceBuffer<u32>| {
            bitonic_step(2, keys.pairs_mut(distance)).launch(stream, 8)
        };
        assert_contains(&refusal(output(stream, len, launch)), &["cannot be paired"]);
    }
    Ok(())
}
