//! Arithmetic that the compiler does in another way than it is written.

use kernels::arithmetic::*;

use crate::support::*;

#[harness::test]
fn a_division_by_an_argument_is_exact(stream: &Stream) -> Result<()> {
    let top = 1 << 31;
    for by in [1, 2, 3, 7, 641, 65_537, top - 1, top, top + 1, 1 << 32, usize::MAX] {
        for offset in [0, top - 300, top - 100, 2 * top - 100, 1 << 40] {
            let got = output(stream, 200, |out| width(by, offset, out).launch(stream, 200))?;
            let wanted = (offset..offset + 200).map(|i| [i / by, i % by]);
            assert!(got.into_iter().eq(wanted), "from {offset}, by {by}");
        }
    }
    let mut words = random(500, |rng| rng.u32(..) >> rng.u32(..8));
    words.extend([0, 1, top as u32 - 1, top as u32, u32::MAX - 1, u32::MAX]);
    let (on_device, len) = (stream.upload(&words)?, words.len());
    for by in [1, 2, 3, 7, 641, top as u32 - 1, top as u32, top as u32 + 1, u32::MAX] {
        let got = output(stream, len, |out| divide_words(&on_device, by, out).launch(stream, len))?;
        assert!(got.into_iter().eq(words.iter().map(|word| [word / by, word % by])), "by {by}");
    }
    Ok(())
}

#[harness::test]
fn the_negation_of_the_least_short_number_wraps(stream: &Stream) -> Result<()> {
    for turns in [1, 4] {
        let got =
            output(stream, 1 << 16, |out| negation_table(turns, out).launch(stream, 1 << 16))?;
        (0..).zip(got).for_each(|(word, got)| assert_eq!(got, negations(word, turns), "{word:x}"));
    }
    Ok(())
}

#[harness::test(faults)]
fn a_division_by_an_argument_of_zero_panics(stream: &Stream) {
    let queued = output(stream, 9, |out| width(0, 0, out).launch(stream, 9));
    assert_contains(&panic_of(stream, queued).message, &["divide by zero"]);
}

#[harness::test]
fn an_update_works_out_its_divisor_anew(stream: &Stream) -> Result<()> {
    let mut out = stream.zeros(300)?;
    let (mut sequence, step) = stream.record(|to| to.step(width(7, 0, &mut out), 300))?;
    for (by, offset) in [(7, 0), (11, 5), (3, 1 << 40), (1 << 33, 0), (13, 2)] {
        sequence.update(step, width(by, offset, &mut out))?;
        sequence.replay(stream)?;
        let wanted = (offset..offset + 300).map(|i| [i / by, i % by]);
        assert!(stream.download(&out)?.into_iter().eq(wanted), "from {offset}, by {by}");
    }
    Ok(())
}

#[harness::test]
fn every_pair_of_bytes_saturates_and_divides(stream: &Stream) -> Result<()> {
    let words = Vec::from_iter((0..1u32 << 16).map(|low| low | low.wrapping_mul(0x9E37) << 16));
    let on_device = stream.upload(&words)?;
    let wanted = Vec::from_iter(words.iter().map(|&word| small(word as i8, (word >> 8) as i8)));
    for shape in [Shape::threads(1 << 16), Shape::new(2, 64)] {
        let got =
            output(stream, 1 << 16, |out| small_table(&on_device, out).launch(stream, shape))?;
        assert!(got == wanted, "{shape:?}");
    }
    Ok(())
}

#[harness::test]
fn chains_that_reduce_keep_their_order_and_their_ties(stream: &Stream) -> Result<()> {
    let values = random(320, |rng| rng.i32(..100).rem_euclid(100));
    let on_device = stream.upload(&values)?;
    let got = output(stream, 300, |out| chain_table(&on_device, out).launch(stream, 300))?;
    assert_eq!(got, Vec::from_iter((0..300).map(|i| chains(&values[i..i + i % 19]))));
    Ok(())
}

#[harness::test]
fn quotients_and_roots_are_rounded_correctly(stream: &Stream) -> Result<()> {
    let float = |rng: &mut fastrand::Rng| {
        let (exponent, ones) =
            (if rng.bool() { rng.u32(120..135) } else { rng.u32(0..255) }, (1 << 23) - 1);
        let digits = [rng.u32(..=ones), rng.u32(..=ones), rng.u32(..4), ones - rng.u32(..4)];
        f32::from_bits(exponent << 23 | digits[rng.usize(..4)])
    };
    let mut pairs =
        random(1 << 16, |rng| [float(rng), float(rng) * if rng.bool() { 1.0 } else { -1.0 }]);
    let special = [0.0, -0.0, 1.0, -4.0, f32::INFINITY, f32::MAX];
    pairs.extend(special.into_iter().flat_map(|a| special.map(|b| [a, b])));
    let (on_device, len) = (stream.upload(&pairs)?, pairs.len());
    let got: Vec<[f32; 2]> =
        output(stream, len, |out| quotients(&on_device, out).launch(stream, len))?;
    for ([a, b], got) in pairs.into_iter().zip(got) {
        for (got, wanted) in got.into_iter().zip([a / b, a.sqrt()]) {
            let is_same = got.to_bits() == wanted.to_bits() || (got.is_nan() && wanted.is_nan());
            assert!(is_same, "{a:e} and {b:e} give {got:e}, not {wanted:e}");
        }
    }
    Ok(())
}

#[harness::test]
fn casts_to_integers_saturate(stream: &Stream) -> Result<()> {
    let powers = [0, 31, 32, 63, 64, 100].map(|power| 2f64.powi(power));
    let near = powers.into_iter().flat_map(|x| [x, x * 0.999_999_9, x - 1.0, x + 1.0]);
    let sizes = near.chain([0.5, 1e-40, f64::INFINITY, f64::NAN]);
    let doubles = Vec::from_iter(sizes.flat_map(|x| [x, -x]));
    let singles = Vec::from_iter(doubles.iter().map(|&x| x as f32));
    let (x, y, len) = (stream.upload(&singles)?, stream.upload(&doubles)?, doubles.len());
    let got = output(stream, len, |out| cast_table(&x, &y, out).launch(stream, len))?;
    assert_eq!(got, Vec::from_iter(singles.into_iter().zip(doubles).map(|(x, y)| casts(x, y))));
    Ok(())
}

#[harness::test]
fn arrays_are_walked_filled_and_copied(stream: &Stream) -> Result<()> {
    let seeds = random(200, |rng| rng.u32(..));
    let on_device = stream.upload(&seeds)?;
    let got = output(stream, 200, |out| array_table(&on_device, out).launch(stream, 200))?;
    assert_eq!(got, Vec::from_iter(seeds.into_iter().map(shuffle_arrays)));
    Ok(())
}
