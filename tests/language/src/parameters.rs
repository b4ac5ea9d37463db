//! Every kind of parameter arrives whole.

use std::fmt::Debug;
use std::marker::PhantomData;

use kernels::parameters::*;

use crate::support::*;

#[harness::test]
fn scalars_a_struct_and_a_slice(stream: &Stream) -> Result<()> {
    let slice = stream.upload(&[10, 20, 30])?;
    let echoed = value(stream, |out| {
        mixed(7, Mixed(1, 2, 3), (1 << 100) + 5, &slice, out).launch(stream, 1)
    })?;
    assert_eq!(echoed, [7, 1, 2, 3, 68_719_476_736, 5, 3, 60]);
    Ok(())
}

#[harness::test]
fn strictly_aligned_values(stream: &Stream) -> Result<()> {
    assert_eq!(value(stream, |out| aligned_16(1, Pair16(40, 2), out).launch(stream, 1))?, 43);
    let (array, sum) = ([1 << 64, 9], 18_446_744_073_709_551_626);
    assert_eq!(value(stream, |out| wide_array(1, array, out).launch(stream, 1))?, sum);
    assert_eq!(value(stream, |out| aligned_32(1, array.map(Wide32), out).launch(stream, 1))?, sum);
    Ok(())
}

#[harness::test]
fn zero_sized_values_take_no_place(stream: &Stream) -> Result<()> {
    nothing().launch(stream, 1)?;
    let sum =
        value(stream, |out| zero_sized(3, Marker, [], 4, PhantomData, out).launch(stream, 1))?;
    assert_eq!(sum, 34);
    Ok(())
}

#[harness::test]
fn plain_data_comes_back(stream: &Stream) -> Result<()> {
    fn check<T: Plain + Debug + PartialEq>(stream: &Stream, a: T, b: T) -> Result<()> {
        for (sent, other) in [(a, b), (b, a)] {
            let launch = |out: &mut _| echo::<T>(1, sent, 2, out).launch(stream, 1);
            assert_eq!(updated(stream, &[(0, other, 0)], launch)?, [(1, sent, 2)]);
        }
        Ok(())
    }
    let figure = Figure::Box { width: 3, height: u64::MAX, filled: true };
    let nested = Nested { flag: true, inner: [Figure::Point; 3], letter: Some('é') };
    check(stream, true, false)?;
    check(stream, -1, i8::MAX)?;
    check(stream, -2, i16::MIN)?;
    check(stream, 'a', char::MAX)?;
    check(stream, 1e-40_f32, f32::MIN)?;
    check(stream, 1e-310, f64::MAX)?;
    check(stream, -3, isize::MAX)?;
    check(stream, -4, i128::MIN)?;
    check(stream, [1_u8, 2, 3], [4, 5, 6])?;
    check::<[u32; 100]>(stream, std::array::from_fn(|i| i as u32), [9; 100])?;
    check(stream, (1_u8, 2.5), (3, -4.5))?;
    check(stream, Some(0_u32), None)?;
    check(stream, Mixed(1, 2, 3), Mixed(255, u32::MAX, 0))?;
    check(stream, Wide32(1), Wide32(u128::MAX))?;
    check(stream, Figure::Circle(1.5), figure)?;
    check(stream, nested, Nested { flag: false, inner: [figure; 3], letter: None })
}

#[harness::test]
fn a_slice_of_enums(stream: &Stream) -> Result<()> {
    let boxed = |filled| Figure::Box { width: 3, height: 5, filled };
    let figures =
        stream.upload(&[Figure::Circle(2.0), Figure::Point, boxed(true), boxed(false)])?;
    let found = output(stream, 4, |out| areas(&figures, out).launch(stream, 4))?;
    assert_eq!(found, [12.0, 0.0, 15.0, 0.0]);
    Ok(())
}

#[harness::test]
fn an_array_is_indexed_at_run_time(stream: &Stream) -> Result<()> {
    let (table, picks) = (std::array::from_fn(|i| 10 * i as u32), stream.upload(&[15, 0, 7])?);
    let picked = output(stream, 3, |out| index_by_value(table, &picks, out).launch(stream, 3))?;
    assert_eq!(picked, [150, 0, 70]);
    Ok(())
}

#[harness::test]
fn each_thread_has_its_own_copy(stream: &Stream) -> Result<()> {
    let sums = output(stream, 64, |out| change_by_value([1, 2, 3, 4], out).launch(stream, 64))?;
    assert_eq!(sums, [110; 64]);
    Ok(())
}

#[harness::test]
fn aliases_and_a_bare_literal(stream: &Stream) -> Result<()> {
    let x = stream.upload(&[1.0])?;
    assert_eq!(updated(stream, &[1.0], |y| aliased(2.5, &x, y).launch(stream, 1))?, [3.5]);
    Ok(())
}

#[harness::test]
fn raw_pointers(stream: &Stream) -> Result<()> {
    let from = stream.upload(&[1, 2, 3])?;
    // SAFETY: they are two buffers of 3 elements.
    let reversed =
        output(stream, 3, |to| unsafe { reverse::<u16>(&from, to, 3) }.launch(stream, 3))?;
    assert_eq!(reversed, [3, 2, 1]);
    Ok(())
}
