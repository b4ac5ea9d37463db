//! Constant memory, tables, and the hints that change no result.

use kernels::constants::*;

use crate::support::*;

#[harness::test]
fn tables_of_every_kind(stream: &Stream) -> Result<()> {
    let expected = (0..8).map(|i| [PRIMES[i as usize].into(), i * i, i * i * i]);
    assert_eq!(output(stream, 8, |out| tables(out).launch(stream, 8))?, Vec::from_iter(expected));
    Ok(())
}

#[harness::test]
fn a_constant_parameter_changes_between_launches(stream: &Stream) -> Result<()> {
    let signal = random(400, |rng| rng.i32(-99..99));
    let input = stream.upload(&signal)?;
    for scale in [1, -3] {
        let taps: [i32; 300] = std::array::from_fn(|i| scale * i as i32);
        let dot = |window: &[i32]| window.iter().zip(&taps).map(|(x, tap)| x * tap).sum::<i32>();
        let found = output(stream, 101, |out| convolve(&taps, &input, out).launch(stream, 101))?;
        assert_eq!(found, Vec::from_iter(signal.windows(300).map(dot)));
    }
    Ok(())
}

#[harness::test]
fn unrolling(stream: &Stream) -> Result<()> {
    let values = stream.upload(&Vec::from_iter(1..=11))?;
    assert_eq!(value(stream, |out| unrolled(&values, out).launch(stream, 1))?, [66, 66, 15]);
    Ok(())
}
