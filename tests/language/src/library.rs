//! Parts of `core` that a GPU has no instruction for.

use ordinary::library::*;

use crate::support::*;

#[harness::test]
fn slices_compare(stream: &Stream) -> Result<()> {
    let ending = |last| stream.upload(&[vec![200; 99], vec![last]].concat());
    let (one, two, high) = (ending(1)?, ending(2)?, ending(255)?);
    let order = |a, b| value(stream, |out| compare_bytes(a, b, out).launch(stream, 1));
    assert_eq!(
        [order(&one, &two)?, order(&high, &two)?, order(&one, &one)?],
        [[0, -1], [0, 1], [1, 0]]
    );

    let (first, other) = (stream.upload(&[5, 6, 7])?, stream.upload(&[5, 6, 8])?);
    let equal = |b| value(stream, |out| equal_words(&first, b, out).launch(stream, 1));
    assert_eq!([equal(&stream.upload(&[5, 6, 7])?)?, equal(&other)?], [1, 0]);
    Ok(())
}

#[harness::test]
fn arithmetic_in_128_bits(stream: &Stream) -> Result<()> {
    let edges = [0, 1, 3, u64::MAX.into(), 1 << 64, 1 << 127, u128::MAX];
    let mut inputs = random(500, |rng| [(); 2].map(|()| (rng.i128(..) >> rng.u32(..128)) as u128));
    inputs.extend(edges.iter().flat_map(|&a| edges.map(|b| [a, b])));
    let input = stream.upload(&inputs)?;
    let found = output(stream, inputs.len(), |out| wide(&input, out).launch(stream, inputs.len()))?;
    for ([a, b], found) in inputs.into_iter().zip(found) {
        assert_eq!(found, wide_arithmetic(a, b), "for {a} and {b}");
    }
    Ok(())
}

#[harness::test]
fn slice_methods(stream: &Stream) -> Result<()> {
    for (cols, by) in [(9, 2), (150, 37)] {
        let mut values = random(20 * cols, |rng| rng.u32(..1000));
        let found = updated(stream, &values, |rows| {
            rearrange_rows(by, rows.matrix_mut(20, cols)).launch(stream, 20)
        })?;
        values.chunks_mut(cols).for_each(|row| rearrange(row, by));
        assert_eq!(found, values);
    }
    Ok(())
}

#[harness::test]
fn strings_are_parsed(stream: &Stream) -> Result<()> {
    let text = stream.upload("12, -5 ,naïve, 9000000000,λ".as_bytes())?;
    assert_eq!(value(stream, |out| sum_words(&text, out).launch(stream, 1))?, [9_000_000_007, 6]);
    Ok(())
}

#[harness::test]
fn arithmetic_in_64_bits(stream: &Stream) -> Result<()> {
    let rounds_twice = 0x7b73_b9bf_ffff_ffff;
    let edges = [0, 1, 3, u32::MAX.into(), 1 << 32, rounds_twice, 1 << 63, u64::MAX - 1, u64::MAX];
    let mut inputs = random(5000, |rng| [(); 2].map(|()| (rng.i64(..) >> rng.u32(..64)) as u64));
    inputs.extend(edges.iter().flat_map(|&a| edges.map(|b| [a, b])));
    let input = stream.upload(&inputs)?;
    let found = output(stream, inputs.len(), |out| long(&input, out).launch(stream, inputs.len()))?;
    for ([a, b], found) in inputs.into_iter().zip(found) {
        assert_eq!(found, long_arithmetic(a, b), "for {a} and {b}");
    }
    Ok(())
}
