//! A thread that panics leaves every value whole.

use kernels::validity::*;

use crate::support::*;

const NUMBER: Cell = Cell::Number(0xFFFF_FFF0);

/// What is left of a cell that starts as `first`, when `launch` has panicked. It gets the cell, four
/// numbers to read, and two to write.
fn left_by(
    stream: &Stream,
    first: Cell,
    launch: impl FnOnce(
        &mut DeviceBuffer<Cell>,
        &DeviceBuffer<u32>,
        &mut DeviceBuffer<u32>,
    ) -> Result<()>,
) -> Result<[u32; 2]> {
    let (mut cell, a, mut out) = (stream.upload(&[first])?, stream.zeros(4)?, stream.zeros(2)?);
    panic_of(stream, launch(&mut cell, &a, &mut out));
    stream.accept_failed(&mut cell)?;
    Ok(words(stream.download(&cell)?[0]))
}

/// The tag and the payload.
fn words(cell: Cell) -> [u32; 2] {
    match cell {
        Cell::Number(number) => [0, number],
        Cell::Letter(letter) => [1, letter.into()],
        Cell::Empty => [2, 0],
    }
}

#[harness::test(faults)]
fn a_store_in_each_arm(stream: &Stream) -> Result<()> {
    for (c, letter) in [(1, 'a'), (0, 'b')] {
        let left = left_by(stream, NUMBER, |cell, a, out| {
            in_both_arms(cell, a, out, c, 7, 9).launch(stream, 1)
        })?;
        assert_eq!(left, words(Cell::Letter(letter)));
    }
    Ok(())
}

#[harness::test(faults)]
fn a_store_that_a_later_one_overwrites_in_part(stream: &Stream) -> Result<()> {
    let first = Cell::Letter('a');
    let inline =
        left_by(stream, first, |cell, a, out| overwritten(cell, a, out, 7).launch(stream, 1))?;
    let called = left_by(stream, first, |cell, a, out| {
        overwritten_in_a_call(cell, a, out, 7).launch(stream, 1)
    })?;
    assert_eq!([inline, called], [words(NUMBER); 2]);
    Ok(())
}

#[harness::test(faults, only(Cuda, Vulkan))]
fn a_store_before_a_stack_overflow(stream: &Stream) -> Result<()> {
    let left = left_by(stream, Cell::Letter('a'), |cell, _, out| {
        overwritten_after_recursion(cell, out, 1_000_000).launch(stream, 1)
    })?;
    assert_eq!(left, words(NUMBER));
    Ok(())
}
