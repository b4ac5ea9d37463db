//! Float methods and the functions of `math`, against the host's.

use std::f64::consts::{E, PI};

use kernels::maths::*;
use warpsmith_device::math::{Bf16x2, F16x2};
use warpsmith_device::{bf16, f16};

use crate::support::*;

/// Every pair of awkward values, and random ones of many sizes.
pub fn inputs(extremes: &[f64]) -> Vec<[f64; 2]> {
    let sizes = [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, E, 300.5, 1e10, f64::INFINITY, f64::NAN];
    let awkward: Vec<_> = sizes.iter().chain(extremes).flat_map(|&x| [x, -x]).collect();
    let pairs = awkward.iter().flat_map(|&x| awkward.iter().map(move |&y| [x, y]));
    let draw = |rng: &mut fastrand::Rng| (rng.f64() - 0.3) * 4_f64.powi(rng.i32(-3..4));
    pairs.chain(random(1000, |rng| [draw(rng), draw(rng)])).collect()
}

/// Fails with the worst input of each function that is not `within` its bound.
macro_rules! compare {
    ($stream:ident, $table:ident, $inputs:expr, |$found:ident, $expected:ident| $within:expr) => {{
        let inputs: Vec<_> = $inputs;
        let (input, len) = ($stream.upload(&inputs)?, inputs.len());
        let results = output($stream, len, |out| $table::table(&input, out).launch($stream, len))?;
        let mut wrong = std::collections::BTreeMap::new();
        for (&[x, y], found) in inputs.iter().zip(results) {
            for (source, ($found, $expected)) in
                $table::SOURCE.iter().zip(found.into_iter().zip($table::all(x, y)))
            {
                let may_flush = harness::kind() == harness::Kind::Vulkan
                    && [x, y, $expected].iter().any(|value| value.is_subnormal());
                if !($within || may_flush || $found.is_nan() && $expected.is_nan()) {
                    wrong.entry(source).or_insert(format!(
                        "{:e}, not {:e}, for {x:e} and {y:e}",
                        $found, $expected
                    ));
                }
            }
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
        Ok(())
    }};
}

fn singles(inputs: Vec<[f64; 2]>) -> Vec<[f32; 2]> {
    inputs.into_iter().map(|pair| pair.map(|x| x as f32)).collect()
}

/// The sign of a NaN is not promised, and some exact methods would show it.
fn positive_nans(inputs: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    inputs
        .into_iter()
        .filter(|pair| !pair.iter().any(|x| x.is_nan() && x.is_sign_negative()))
        .collect()
}

#[harness::test]
fn exact_methods_of_f32(stream: &Stream) -> Result<()> {
    let extremes = [1e-45, 1e-39, 0.499_999_97, 8_388_609.0, 2e9, 3e9, 1e19, 3e38];
    compare!(stream, exact_f32, singles(positive_nans(inputs(&extremes))), |a, b| a.to_bits()
        == b.to_bits())
}

#[harness::test]
fn exact_methods_of_f64(stream: &Stream) -> Result<()> {
    let extremes = [5e-324, 0.5_f64.next_down(), 4_503_599_627_370_497.0, 3e9, 1e19, 2e38, 1e308];
    compare!(stream, exact_f64, positive_nans(inputs(&extremes)), |a, b| a.to_bits() == b.to_bits())
}

/// Both sides' errors add up, and some of the host's inverse functions lose digits near -1 and 1.
const ULPS: u64 = 32;

#[harness::test]
fn transcendental_methods_of_f32(stream: &Stream) -> Result<()> {
    compare!(stream, close_f32, singles(inputs(&[1e-20])), |a, b| u64::from(
        a.to_bits().abs_diff(b.to_bits())
    ) <= ULPS)
}

#[harness::test]
fn transcendental_methods_of_f64(stream: &Stream) -> Result<()> {
    compare!(stream, close_f64, inputs(&[1e-200]), |a, b| a.to_bits().abs_diff(b.to_bits()) <= ULPS)
}

#[harness::test]
fn huge_powers_of_numbers_near_one_are_finite(stream: &Stream) -> Result<()> {
    let bases = (-9..=9).map(|step| f32::from_bits(1f32.to_bits().wrapping_add_signed(step)));
    let pairs: Vec<_> = bases.flat_map(|x| [[x, 1.4e8], [-x, -1.4e8], [x, 3e8]]).collect();
    let (input, len) = (stream.upload(&pairs)?, pairs.len());
    let results = output(stream, len, |out| close_f32::table(&input, out).launch(stream, len))?;
    for ([x, y], [found, ..]) in pairs.into_iter().zip(results) {
        let (expected, least) = (x.powf(y), f32::MIN_POSITIVE);
        let units = found.max(least).to_bits().abs_diff(expected.max(least).to_bits());
        assert!(u64::from(units) <= ULPS && !found.is_nan(), "{found:e} for {x} and {y:e}");
    }
    Ok(())
}

#[harness::test]
fn fast_forms_are_near(stream: &Stream) -> Result<()> {
    let inputs = singles(random(1000, |rng| [0.01 + rng.f64() * 0.45 * PI, 0.5 + rng.f64() * 3.0]));
    compare!(stream, approximate, inputs, |a, b| (a - b).abs() <= 1e-5 * b.abs().max(1.0))
}

#[harness::test]
fn the_remainder_is_exact(stream: &Stream) -> Result<()> {
    let singles = stream.upload(&[[1e10, 3.0], [-5.5, 2.0], [5.0, f32::INFINITY]])?;
    let doubles = stream.upload(&[[1e17, 3.0], [-5.5, 2.0], [5.0, f64::INFINITY]])?;
    let found = output(stream, 3, |out| remainders(&singles, &doubles, out).launch(stream, 3))?;
    assert_eq!(found, [(1.0, 1.0), (-1.5, -1.5), (5.0, 5.0)]);
    Ok(())
}

#[harness::test]
fn division_and_roots_are_rounded_correctly(stream: &Stream) -> Result<()> {
    // Shifted bits are often subnormal.
    let draw =
        |rng: &mut fastrand::Rng| f32::from_bits(rng.u32(..) >> [0, 0, 0, 9][rng.usize(..4)]);
    let pairs = random(50_000, |rng| [draw(rng), draw(rng)]);
    let (input, len) = (stream.upload(&pairs)?, pairs.len());
    let results = output(stream, len, |out| divide_and_root(&input, out).launch(stream, len))?;
    let bits = |all: [f32; 3]| all.map(|x| (!x.is_nan()).then_some(x.to_bits()));
    for ([a, b], found) in pairs.into_iter().zip(results) {
        assert_eq!(bits(found), bits([a / b, a.sqrt(), a % b]), "for {a:e} and {b:e}");
    }
    Ok(())
}

fn permuted(stream: &Stream, inputs: &[[u32; 3]]) -> Result<Vec<[u32; 2]>> {
    let (input, len) = (stream.upload(inputs)?, inputs.len());
    output(stream, len, |out| permute_bytes(&input, out).launch(stream, len))
}

#[harness::test]
fn byte_perm_gives_known_values(stream: &Stream) -> Result<()> {
    let known = [
        (0x3210, 0xb322_9100),
        (0x7654, 0x77e6_55c4),
        (0x0123, 0x0091_22b3),
        (0x5140, 0x5591_c400),
        (0x6666, 0xe6e6_e6e6),
        // PTX's `prmt` would give these bytes' signs.
        (0xfc98, 0x77c4_9100),
        (0xffff_0000, 0),
    ];
    let inputs = known.map(|(selector, _)| [0xb322_9100, 0x77e6_55c4, selector]);
    assert_eq!(permuted(stream, &inputs)?, known.map(|(_, expected)| [expected, 0x55e6_00b3]));
    Ok(())
}

#[harness::test]
fn byte_perm_matches_plain_rust(stream: &Stream) -> Result<()> {
    let inputs = random(5000, |rng| [(); 3].map(|()| rng.u32(..)));
    for (&[x, y, selector], found) in inputs.iter().zip(permuted(stream, &inputs)?) {
        let bytes = [x.to_le_bytes(), y.to_le_bytes()].concat();
        let expected = [selector, 0xabcd_5e83].map(|selector| {
            u32::from_le_bytes(std::array::from_fn(|i| bytes[(selector as usize >> (4 * i)) % 8]))
        });
        assert_eq!(found, expected, "for {x:#x}, {y:#x} and {selector:#x}");
    }
    Ok(())
}

/// The value that is nearest to `exact`, or the even one of two, among the finite 16-bit floats
/// that `decode` gives.
fn nearest(exact: f64, decode: impl Fn(u16) -> f64) -> f64 {
    let (mut below, mut above) = (0, 0x7bff);
    while above - below > 1 {
        let middle = below + (above - below) / 2;
        *(if decode(middle) <= exact.abs() { &mut below } else { &mut above }) = middle;
    }
    let distance = |bits| ((decode(bits) - exact.abs()).abs(), bits % 2);
    decode(if distance(below) < distance(above) { below } else { above }).copysign(exact)
}

macro_rules! halves {
    ($test:ident, $kernel:ident, $half:ident, $pair:ident) => {
        #[harness::test]
        fn $test(stream: &Stream) -> Result<()> {
            // Within these sizes, an `f64` holds each exact result.
            let draw = |rng: &mut fastrand::Rng| {
                (rng.f32() + 0.5) * [-8.0, -1.0, 0.01, 1.0, 30.0][rng.usize(..5)]
            };
            let inputs =
                random(2000, |rng| [(); 3].map(|()| $pair::from_f32([draw(rng), draw(rng)])));
            let input = stream.upload(&inputs)?;
            let results = output(stream, 2000, |out| $kernel(&input, out).launch(stream, 2000))?;
            let round = |exact| nearest(exact, |bits| $half::from_bits(bits).to_f64());
            for (input, (pairs, single)) in inputs.iter().zip(results) {
                for place in 0..2 {
                    let [a, b, c] = input.map(|pair| pair.to_array()[place].to_f64());
                    let exact = [a + b, a - b, a * b, a * b + c, a.min(b), a.max(b), -a];
                    let found = pairs.map(|pair| pair.to_array()[place].to_f64());
                    assert_eq!(found, exact.map(round), "for {a}, {b} and {c}");
                    if place == 0 {
                        assert_eq!(single.map($half::to_f64), [a + b, a * b, a / 3.0].map(round));
                    }
                }
            }
            Ok(())
        }
    };
}

halves!(f16_is_rounded_once, halves_f16, f16, F16x2);
halves!(bf16_is_rounded_once, halves_bf16, bf16, Bf16x2);
