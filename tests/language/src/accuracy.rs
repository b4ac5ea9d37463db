//! The maths functions on Vulkan keep to the bounds that the manual gives.

use kernels::maths::{close_f32, close_f64, sweep};
use warpsmith_image::Image;
use warpsmith_image::spirv::Extra;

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

/// Bases at every distance from 1, with exponents that spread the powers over `0.5^range..2^range`.
/// Half the bases are negative, with a whole exponent.
fn hard_powers(digits: i32, range: f64, round: impl Fn(f64) -> f64) -> Vec<[f64; 2]> {
    random(20_000, |rng| {
        let x = round(1.0 + (2.0 * rng.f64() - 1.0) * 0.5f64.powi(rng.i32(0..digits)));
        let y = round((2.0 * rng.f64() - 1.0) * range / x.log2());
        if rng.bool() { [x, y] } else { [-x, y.round()] }
    })
}

/// Of `powf`, which is the first of the tables' functions. `error` takes the result and the host's.
fn worst_power(
    results: impl IntoIterator<Item = ([f64; 2], f64)>,
    error: impl Fn(f64, f64) -> f64,
) -> (f64, String) {
    let errors = results.into_iter().map(|([x, y], found)| (error(found, x.powf(y)), [x, y]));
    let (error, at) = errors.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())).expect("some inputs");
    (if error.is_nan() { f64::INFINITY } else { error.abs() }, format!("{at:?}"))
}

#[harness::test(only(Vulkan))]
fn of_large_powers(stream: &Stream) -> Result<()> {
    let unit = |x: f64| f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
    let all = hard_powers(53, 1021.0, |x| x);
    let (input, len) = (stream.upload(&all)?, all.len());
    let found = output(stream, len, |out| close_f64::table(&input, out).launch(stream, len))?;
    let results = all.into_iter().zip(found.iter().map(|table| table[0]));
    let error = |found: f64, host: f64| found.to_bits().abs_diff(host.to_bits()) as f64;
    assert_within(2, [worst_power(results, error)]);

    let all = hard_powers(24, 120.0, |x| f64::from(x as f32));
    let input = stream.upload(&Vec::from_iter(all.iter().map(|pair| pair.map(|x| x as f32))))?;
    let found = output(stream, len, |out| close_f32::table(&input, out).launch(stream, len))?;
    let results = all.into_iter().zip(found.iter().map(|table| table[0].into()));
    let error = |found, exact| (found - exact) / unit(exact) / f64::from(f32::EPSILON);
    assert_within(1, [worst_power(results, error)]);
    Ok(())
}

/// A driver that we do not know may round GLSL's `fma` twice, as lavapipe does.
#[harness::test(only(Vulkan))]
fn mul_add_rounds_once_on_any_driver() {
    let mask = ("WARPSMITH_VULKAN_MASK", "driverID,shaderFmaFloat32,shaderFmaFloat64");
    for test in ["maths::exact_methods_of_f32", "maths::exact_methods_of_f64"] {
        in_a_new_process(test, &[mask]);
    }
}

/// AMD's devices take a mode for 64 bits only together with that for 16, and others tie all three.
#[harness::test(only(Vulkan))]
fn shaders_ask_for_float_modes_at_every_width() {
    let image = Image::decode(include_kernels!("kernels").as_bytes()).unwrap();
    let mut shaders = image.kernels.iter().zip(image.spirv.unwrap().shaders);
    let shader = shaders.find(|pair| pair.0.instance.ends_with("close_f64::table")).unwrap().1;
    let (shader, modes) = (shader.unwrap(), [Extra::Subnormals, Extra::RoundToEven]);
    for extra in modes.into_iter().flat_map(|mode| [16, 32, 64].map(mode)) {
        assert_ne!(shader.words(|other| other == extra), shader.words(|_| false), "{extra:?}");
    }
}
