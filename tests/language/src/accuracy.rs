//! The maths functions on Vulkan keep to the bounds that the manual gives.

use kernels::maths::{close_f32, close_f64, sweep};
use warpsmith_image::Image;

use crate::maths::inputs;
use crate::support::*;

const MANUAL: &str = include_str!("../../../docs/vulkan.md");

/// The function that an expression of the tables calls.
fn name(source: &str) -> &str {
    source.split('(').next().and_then(|path| path.rsplit(['.', ':']).next()).expect("a call").trim()
}

/// Fails with each function whose worst error, at the argument beside it, is over its bound in that
/// `column` of the manual's table.
fn assert_within(column: usize, worst: impl IntoIterator<Item = (f64, String)>) {
    let mut over = Vec::new();
    for (source, (error, at)) in close_f32::SOURCE.iter().zip(worst) {
        let cell = format!("`{}`", name(source));
        let mut rows = MANUAL.lines().map(|line| line.split('|').skip(1).collect::<Vec<_>>());
        let row = rows.find(|cells| cells.len() == 4 && cells[0].contains(&cell)).expect(source);
        let bound: f64 = row[column].trim().parse().expect("a number");
        println!("{source}: {error:.2} at {at}");
        over.extend((error > bound).then(|| format!("{source}: {error} > {bound} at {at}")));
    }
    assert!(over.is_empty(), "{over:#?}");
}

/// With `WARPSMITH_EVERY_FLOAT` set it tries them all, for which a GPU needs fast `f64`.
#[harness::test(only(Vulkan))]
fn of_f32(stream: &Stream) -> Result<()> {
    let tries_all = std::env::var_os("WARPSMITH_EVERY_FLOAT").is_some();
    let (step, threads) = if tries_all { (1, 1 << 24) } else { (20_011, 1 << 16) };
    let functions = close_f32::SOURCE.len();
    let worst: Vec<u64> =
        output(stream, functions, |out| sweep(step, out).launch(stream, threads))?;
    assert!(!worst.contains(&0), "a function was not tried");
    let [error, argument] = [32, 0].map(|by| move |word: u64| f32::from_bits((word >> by) as u32));
    assert_within(
        1,
        worst.iter().map(|&word| (error(word).into(), format!("{:e}", argument(word)))),
    );
    Ok(())
}

/// No phone has `f64`.
#[harness::test(only(Vulkan))]
fn f32_functions_need_no_optional_feature() {
    let image = Image::decode(include_kernels!("kernels").as_bytes()).unwrap();
    let pairs = image.kernels.iter().zip(image.spirv.unwrap().shaders);
    let tables: Vec<_> = pairs.filter(|pair| pair.0.instance.ends_with("_f32::table")).collect();
    assert!(tables.len() >= 2);
    for (kernel, shader) in tables {
        assert_eq!(shader.unwrap().features, [], "{}", kernel.instance);
    }
}

// Rust's own forms of these lose digits.
unsafe extern "C" {
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
}

#[harness::test(only(Vulkan))]
fn of_f64(stream: &Stream) -> Result<()> {
    let mut all = inputs(&[1e-200]);
    let draw =
        |rng: &mut fastrand::Rng, most: i32| (rng.f64() - 0.3) * 2f64.powi(rng.i32(-most..most));
    all.extend(random(50_000, |rng| [draw(rng, 12), draw(rng, 6)]));
    all.extend(random(5_000, |rng| [draw(rng, 900), draw(rng, 2)]));
    let (input, len) = (stream.upload(&all)?, all.len());
    let results = output(stream, len, |out| close_f64::table(&input, out).launch(stream, len))?;
    let mut worst = vec![(0.0, String::new()); close_f64::SOURCE.len()];
    for ([x, y], found) in all.into_iter().zip(results) {
        for (index, (found, host)) in found.into_iter().zip(close_f64::all(x, y)).enumerate() {
            let expected = match name(close_f64::SOURCE[index]) {
                "asinh" => asinh(x),
                "acosh" => acosh(x),
                "atanh" => atanh(x),
                _ => host,
            };
            let is_excused = expected.is_subnormal() || (found.is_nan() && expected.is_nan());
            let error = found.to_bits().abs_diff(expected.to_bits()) as f64;
            if !is_excused && error > worst[index].0 {
                worst[index] = (error, format!("{x:e} and {y:e}"));
            }
        }
    }
    assert_within(2, worst);
    Ok(())
}
