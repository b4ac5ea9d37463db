//! A panic in a kernel is an error on the host, and touches no memory out of bounds.

use kernels::panics::*;

use crate::support::*;

#[harness::test(faults)]
fn a_failed_unwrap(stream: &Stream) -> Result<()> {
    let values = stream.upload(&[1, 2, 3, 4])?;
    let read = |index| value(stream, |out| unwrap(&values, index, out).launch(stream, 1));
    assert_contains(&panic_of(stream, read(9)).message, &["unwrap", "None"]);
    assert_eq!(read(3)?, 4);
    Ok(())
}

#[harness::test(faults)]
fn the_report_names_text_line_and_thread(stream: &Stream) {
    let panic = panic_of(stream, bad_row(2, 5).launch(stream, Shape::new(4, 32)));
    assert_eq!(panic.message, "bad row");
    assert_eq!(panic.kernel, "language_kernels::panics::bad_row");
    assert_eq!((&*panic.file, panic.line, panic.column), (FILE, BAD_ROW_LINE, 5));
    assert_eq!((panic.block, panic.thread), ([2, 0, 0], [5, 0, 0]));

    let panic = panic_of(stream, bad_row(11, 23).launch(stream, Shape::new([2, 3, 2], [4, 3, 2])));
    assert_eq!((panic.block, panic.thread), ([1, 2, 1], [3, 2, 1]));
}

#[harness::test(faults)]
fn a_bounds_check_gives_its_figures(stream: &Stream) -> Result<()> {
    let mut indices = [0; 64];
    indices[37] = 4_000_000_000;
    let (values, indices) = (stream.upload(&[1, 2, 3])?, stream.upload(&indices)?);
    let read =
        output(stream, 64, |out| gather(&values, &indices, out).launch(stream, Shape::new(2, 32)));
    let panic = panic_of(stream, read);
    assert_eq!(panic.message, "index out of bounds: the len is 3 but the index is 4000000000");
    assert_eq!((panic.line, panic.block[0], panic.thread[0]), (GATHER_LINE, 1, 5));
    Ok(())
}

#[harness::test(faults)]
fn a_check_in_a_loop_names_the_first_bad_index(stream: &Stream) -> Result<()> {
    let values = stream.filled(100, 2)?;
    let sum = |count| value(stream, |out| sum_first(&values, count, out).launch(stream, 1));
    assert_eq!(sum(100)?, 200);
    for count in [101, 1 << 40, usize::MAX] {
        assert_contains(&panic_of(stream, sum(count)).message, &["is 100 but the index is 100"]);
    }
    Ok(())
}

#[harness::test(faults)]
fn a_failed_check_writes_nothing_beyond(stream: &Stream) -> Result<()> {
    let mut memory = stream.zeros::<u32>(200)?;
    panic_of(stream, scatter_ones(200, memory.slice_mut(..70)?).launch(stream, 64));
    assert_eq!(stream.download(memory.slice(70..)?)?, [0; 130]);
    Ok(())
}

#[harness::test(faults)]
fn the_rest_of_a_warp_goes_on_unharmed(stream: &Stream) -> Result<()> {
    let values = stream.upload(&[1000])?;
    let sums = |indices: &[u32]| {
        let indices = stream.upload(indices)?;
        output(stream, 512, |out| {
            crowded(3, &values, &indices, out).launch(stream, Shape::new(2, 64))
        })
    };
    let mut indices = [0; 512];
    indices[77] = 9;
    let panic = panic_of(stream, sums(&indices));
    assert_eq!(panic.message, "index out of bounds: the len is 1 but the index is 9");
    assert_eq!((panic.block[0], panic.thread[0]), (1, 13));

    let multiple = |i: u32, k: u32| if k % 40 == i % 40 { 0 } else { 3 * (k % 40 + 1) };
    let wanted = (0..512).map(|i| multiple(i, i + 1) + multiple(i, i / 40) + i % 2 * 1000);
    assert_eq!(sums(&[0; 512])?, Vec::from_iter(wanted));
    Ok(())
}

#[harness::test(faults)]
fn division(stream: &Stream) -> Result<()> {
    let quotient = |a, b| value(stream, |out| divide(a, b, out).launch(stream, 1));
    assert_eq!(panic_of(stream, quotient(1, 0)).message, "attempt to divide by zero");
    assert_eq!(panic_of(stream, quotient(i32::MIN, -1)).message, "attempt to divide with overflow");
    assert_eq!(quotient(-7, 2)?, -3);
    Ok(())
}

#[harness::test(faults)]
fn the_rest_of_the_block_does_not_hang(stream: &Stream) -> Result<()> {
    let run = |culprit| {
        output(stream, 192, |out| between_barriers(culprit, out).launch(stream, Shape::new(2, 96)))
    };
    for culprit in [0, 33, 191] {
        assert_eq!(panic_of(stream, run(culprit)).message, "left the block");
    }
    assert_eq!(run(usize::MAX)?, [192 + warp_size(stream) as u32; 192]);
    Ok(())
}

#[harness::test(faults, only(Cpu, Cuda, Vulkan))]
fn a_block_wide_operation_needs_every_thread(stream: &Stream) -> Result<()> {
    let shape = Shape::new(1, 128);
    let run = |len| updated(stream, &vec![1.0; len], |x| sum_in_a_loop(x).launch(stream, shape));
    for len in [1, 50, 64, 127] {
        let panic = panic_of(stream, run(len));
        assert_contains(&panic.message, &["some threads of the block have ended"]);
        assert_contains(&panic.file, &["panics.rs"]);
    }
    assert_eq!(run(128)?, [128.0; 128]);
    Ok(())
}

#[harness::test(faults)]
fn views_blame_their_caller(stream: &Stream) -> Result<()> {
    let values = stream.upload(&[1, 2, 3, 4, 5, 6])?;
    for (row, col) in [(2, 0), (0, 3), (usize::MAX, 1)] {
        let read = value(stream, |out| cell(values.matrix(2, 3), row, col, out).launch(stream, 1));
        let panic = panic_of(stream, read);
        assert_eq!((&*panic.file, panic.line), (FILE, CELL_LINE), "{panic}");
    }
    for start in [3, 7, usize::MAX - 1] {
        let panic =
            panic_of(stream, value(stream, |out| wide(&values, start, out).launch(stream, 1)));
        assert_eq!((&*panic.file, panic.line), (FILE, WIDE_LINE), "{panic}");
    }
    Ok(())
}

#[harness::test(faults)]
fn a_warp_group_that_cannot_be(stream: &Stream) {
    let foreign = value(stream, |out| foreign_mask(0b10, out).launch(stream, alone()));
    assert_contains(&panic_of(stream, foreign).message, &["must include the calling lane"]);
    for width in [0, 3, 64] {
        let odd = value(stream, |out| odd_tile(width, out).launch(stream, alone()));
        assert_contains(&panic_of(stream, odd).message, &["power of two"]);
    }
}

#[harness::test(faults)]
fn only_the_launching_stream_hears(stream: &Stream) -> Result<()> {
    let other = stream.device().stream()?;
    let failing = bad_row(0, 0).launch(stream, 1);
    bad_row(9, 9).launch(&other, 1)?;
    other.synchronize()?;
    assert_eq!(panic_of(stream, failing).message, "bad row");
    other.synchronize()
}

#[harness::test]
fn an_index_that_all_threads_share_is_not_followed_outside(stream: &Stream) -> Result<()> {
    let links = stream.upload(&[2, 1 << 50, 1])?;
    assert_eq!(value(stream, |out| chase(&links, out).launch(stream, 1))?, 1 << 50);
    Ok(())
}
