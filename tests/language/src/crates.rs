//! `no_std` crates work unchanged.

use std::f32::consts::{FRAC_PI_2, TAU};

use ordinary::crates::*;

use crate::support::*;

#[track_caller]
fn assert_near<T: Copy + Into<f64>>(found: &[T], expected: &[T], bound: f64) {
    let pairs = Vec::from_iter(found.iter().zip(expected).map(|(&a, &b)| (a.into(), b.into())));
    assert!(pairs.iter().all(|(a, b)| (a - b).abs() <= bound * b.abs().max(1.0)), "{pairs:?}");
}

#[harness::test]
fn sha2(stream: &Stream) -> Result<()> {
    let text = [b"abc".to_vec(), random(200, |rng| rng.u8(..))].concat();
    let input = stream.upload(&text)?;
    let found = output(stream, 200, |out| hash_prefixes(&input, out).launch(stream, 200))?;
    let hex: String = found[3].iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(hex, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(found, Vec::from_iter((0..200).map(|len| sha256(&text[..len]))));
    Ok(())
}

#[harness::test]
fn glam(stream: &Stream) -> Result<()> {
    let points = [[1.0, 0.0, 0.0], [0.0, 2.0, 3.0]];
    let found = updated(stream, &points, |points| transform(FRAC_PI_2, points).launch(stream, 2))?;
    assert_near(found.as_flattened(), &[1.0, 2.0, 0.0, -3.0, 0.0, 6.0], 1e-5);
    Ok(())
}

#[harness::test]
fn glam_rounds_alike_on_every_device(stream: &Stream) -> Result<()> {
    let found = updated(stream, &[[0.5, 1.5, 2.5, -0.5]], |it| round(it).launch(stream, 1))?;
    assert_eq!(found, [[1.0, 2.0, 3.0, -1.0]]);
    Ok(())
}

#[harness::test]
fn an_f64_is_narrowed_by_the_gpus_code_on_every_device(stream: &Stream) -> Result<()> {
    assert_eq!(output(stream, 1, |out| narrow(1.5, out).launch(stream, 1))?, [[0x3e00, 1]]);
    Ok(())
}

#[harness::test]
fn libm(stream: &Stream) -> Result<()> {
    let inputs = random(100, |rng| 20.0 * rng.f64());
    let input = stream.upload(&inputs)?;
    let found = output(stream, 100, |out| with_libm(&input, out).launch(stream, 100))?;
    for (x, found) in inputs.into_iter().zip(found) {
        assert_near(&found[..3], &[x.sin(), x.ln_1p(), x.cbrt()], 1e-15);
        assert_near(&found[3..], &[f64::from(x as f32).exp()], 1e-6);
    }
    Ok(())
}

#[harness::test]
fn num_complex(stream: &Stream) -> Result<()> {
    let found = output(stream, 24, |out| roots_of_unity(out).launch(stream, 24))?;
    for (i, found) in found.iter().enumerate() {
        let (sin, cos) = (TAU * i as f32 / 12.0).sin_cos();
        assert_near(found, &[cos, sin, 1.0], 1e-5);
    }
    Ok(())
}

#[harness::test]
fn random_number_generators(stream: &Stream) -> Result<()> {
    let found = output(stream, 100, |out| generate(out).launch(stream, 100))?;
    assert_eq!(found, Vec::from_iter((0..100).map(draws)));
    Ok(())
}
