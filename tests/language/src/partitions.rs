//! Under every launch shape, every partition gives each element to exactly one thread.

use kernels::partitions::*;
use warpsmith::Shaped;

use crate::support::*;

/// Fewer threads than pieces, as many, and more; whole warps and broken ones; one to three axes.
const SHAPES: [([usize; 3], [usize; 3]); 12] = [
    ([1, 1, 1], [1, 1, 1]),
    ([5, 1, 1], [1, 1, 1]),
    ([1, 1, 1], [7, 1, 1]),
    ([3, 1, 1], [32, 1, 1]),
    ([4, 1, 1], [45, 1, 1]),
    ([1, 1, 1], [4, 4, 1]),
    ([2, 3, 1], [8, 5, 1]),
    ([3, 4, 1], [8, 4, 1]),
    ([1, 7, 1], [1, 3, 1]),
    ([1, 1, 3], [1, 1, 5]),
    ([2, 2, 2], [3, 5, 4]),
    ([3, 2, 2], [8, 4, 2]),
];

fn shapes() -> [Shape; 12] {
    SHAPES.map(|(grid, block)| Shape::new(grid, block))
}

/// Checks a `rows` by `cols` matrix whose rows have a spare element before each, and the last after.
fn check(
    stream: &Stream,
    (rows, cols): (usize, usize),
    shapes: impl IntoIterator<Item = Shape>,
    launch: impl Fn(DeviceSliceMut<u32>, &mut DeviceBuffer<u32>, Shape) -> Result<()>,
) -> Result<()> {
    let mut expected = vec![0; rows * (cols + 1) + 1];
    for index in 0..rows * cols {
        expected[1 + index + index / cols] = index as u32 + 1;
    }
    for shape in shapes {
        let mut visits = stream.zeros(rows * cols)?;
        let marks = output(stream, expected.len(), |memory| {
            let end = (expected.len() - 1).max(1);
            launch(memory.slice_mut(1..end)?, &mut visits, shape)
        })?;
        let case = format!("{rows} x {cols}, {shape:?}");
        assert_eq!(marks, expected, "{case}");
        assert_eq!(stream.download(&visits)?, vec![1; rows * cols], "{case}");
    }
    Ok(())
}

macro_rules! flat {
    ($($test:ident: $kernel:ident),*) => {$(
        #[harness::test]
        fn $test(stream: &Stream) -> Result<()> {
            [0, 1, 96, 101, 287, 288].into_iter().try_for_each(|len| {
                check(stream, (1, len), shapes(), |out, visits, shape| $kernel(out, visits).launch(stream, shape))
            })
        }
    )*};
}

macro_rules! matrix {
    ($($test:ident: $kernel:ident),*) => {$(
        #[harness::test]
        fn $test(stream: &Stream) -> Result<()> {
            let sizes = [(0, 4), (4, 0), (1, 1), (15, 16), (13, 21), (3, 70), (41, 2)];
            sizes.into_iter().try_for_each(|(rows, cols)| {
                check(stream, (rows, cols), shapes(), |out, visits, shape| {
                    $kernel(Shaped::new(out, rows, cols).stride(cols + 1), visits).launch(stream, shape)
                })
            })
        }
    )*};
}

flat! {
    by_element: elements,
    by_chunk: chunks,
    an_element_to_a_block: per_block,
    a_chunk_to_a_block: block_chunks,
    chunks_within_a_blocks_chunk: block_chunks_of_chunks,
    twice_over: two_passes
}

matrix! {
    by_cell: cells,
    by_row: rows,
    by_column: columns,
    by_tile: tiles,
    a_row_to_a_warp: warp_rows,
    a_row_to_a_block: block_rows,
    a_tile_to_a_block: block_tiles,
    tiles_within_a_blocks_tile: block_tiles_of_tiles,
    warps_within_a_blocks_tile: block_tiles_of_warp_rows
}

/// `mine()` reaches every element under the `enough` shapes, and panics under each of `too_few`.
fn check_mine<const N: usize, const M: usize>(
    stream: &Stream,
    size: (usize, usize),
    (enough, too_few): ([Shape; N], [Shape; M]),
    launch: impl Fn(DeviceSliceMut<u32>, &mut DeviceBuffer<u32>, Shape) -> Result<()>,
) -> Result<()> {
    for shape in too_few {
        let panic = panic_of(stream, check(stream, size, [shape], &launch));
        assert_contains(&panic.message, &["`mine()`", "too few", "loop"]);
        assert!(panic.file.ends_with("partitions.rs"), "{}", panic.file);
    }
    check(stream, size, enough, launch)
}

#[harness::test(faults)]
fn mine_of_a_buffer_needs_a_taker_for_each_piece(stream: &Stream) -> Result<()> {
    let of = Shape::new;
    check_mine(stream, (1, 97), ([97.into(), of(97, 1)], [of(96, 1)]), |out, visits, shape| {
        mine::elements(out, visits).launch(stream, shape)
    })?;
    check_mine(stream, (1, 9), ([of(9, 4)], [of(8, 4)]), |out, visits, shape| {
        mine::per_block(out, visits).launch(stream, shape)
    })?;
    check_mine(stream, (1, 101), ([of(3, 13)], [of(2, 13), of(3, 12)]), |out, visits, shape| {
        mine::block_chunks(out, visits).launch(stream, shape)
    })
}

#[harness::test(faults)]
fn mine_of_a_matrix_needs_a_taker_for_each_piece(stream: &Stream) -> Result<()> {
    macro_rules! case {
        ($kernel:ident, $rows:literal x $cols:literal, $enough:expr, $too_few:expr) => {
            check_mine(stream, ($rows, $cols), ($enough, $too_few), |out, visits, shape| {
                let out = Shaped::new(out, $rows, $cols).stride($cols + 1);
                mine::$kernel(out, visits).launch(stream, shape)
            })?
        };
    }
    let (of, plane) = (Shape::new, Shape::new);
    case!(cells, 13 x 21, [273.into(), of(273, 1)], [of(272, 1), plane([21, 12], [1, 1])]);
    case!(cells, 300 x 1, [300.into()], [of(299, 1)]);
    case!(cells, 0 x 21, [of(1, 1)], []);
    case!(columns, 13 x 21, [of(21, 1)], [of(20, 1)]);
    case!(tiles, 13 x 21, [49.into(), plane([7, 7], [1, 1])], [of(48, 1), plane([7, 6], [1, 1])]);
    case!(warp_rows, 13 x 3, [of(13, 3)], [of(12, 3), of(13, 2)]);
    case!(block_tiles, 13 x 21, [of(9, 40), plane([3, 3], [8, 5])], [of(8, 40), of(9, 39)]);
    case!(block_tiles, 40 x 64, [Shape::threads(2560).block(40), Shape::threads(2560).block([8, 5])], []);
    Ok(())
}

#[harness::test(faults, except(Vulkan) = "it has no cooperative launches")]
fn mine_notices_that_a_cooperative_grid_was_cut(stream: &Stream) -> Result<()> {
    let launch = |out: DeviceSliceMut<u32>, visits: &mut _, shape: Shape| {
        mine::cooperative(out, visits).launch(stream, shape)
    };
    check_mine(stream, (1, 100), ([100.into()], []), launch)?;
    check_mine(stream, (1, 1 << 20), ([], [(1 << 20).into()]), launch)
}

#[harness::test]
fn outputs_of_different_lengths(stream: &Stream) -> Result<()> {
    for (short_len, long_len) in [(10, 64), (40, 200), (64, 64), (60, 33)] {
        let mut long = stream.zeros(long_len)?;
        let launch = |short: &mut _| first_only(short, &mut long).launch(stream, Shape::new(2, 32));
        assert_eq!(output(stream, short_len, launch)?, Vec::from_iter(1..=short_len as u32));
        assert_eq!(stream.download(&long)?, Vec::from_iter(1..=long_len as u32));
    }
    Ok(())
}

#[harness::test]
fn a_shape_that_does_not_fit_is_refused(stream: &Stream) -> Result<()> {
    let (mut out, mut visits) = (stream.zeros::<u32>(12)?, stream.zeros::<u32>(12)?);
    let mut refused = |rows, cols, stride| {
        refusal(cells(out.matrix_mut(rows, cols).stride(stride), &mut visits).launch(stream, 1))
    };
    assert_contains(&refused(4, 4, 4), &["spans 16", "has 12"]);
    assert_contains(&refused(3, 4, 3), &["overlap"]);
    assert_contains(&refused(2, 1, 0), &["overlap"]);
    assert_contains(&refused(3, 2, 1 << 63), &["spans 18446744073709551618"]);
    assert_contains(&refused(usize::MAX, 0, 0), &["too large"]);
    Ok(())
}
