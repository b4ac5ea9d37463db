//! Compares a kernel with published answers and with the host.

use std::fmt::Debug;

pub use fastrand::Rng;
use warpsmith::AnyBits;
pub use warpsmith::Result;
pub use warpsmith::prelude::*;

/// More than a warp, whose lanes then take different paths.
const RANDOM_INPUTS: usize = 40;

/// `check!(stream, module, known, draw)`: see [`compare`].
macro_rules! check {
    ($stream:ident, $($module:ident)::+, $known:expr, $draw:expr) => {{
        use kernels::$($module)::+::{compute, run};
        compare($stream, &$known, $draw, compute, |bytes, bounds, out, count| {
            run(bytes, bounds, out).launch($stream, count)
        })
    }};
}
pub(crate) use check;

/// An element of an output.
pub trait Element: AnyBits + Debug {
    fn matches(self, other: Self) -> bool;
}

impl Element for u8 {
    fn matches(self, other: Self) -> bool {
        self == other
    }
}

impl Element for u64 {
    fn matches(self, other: Self) -> bool {
        self == other
    }
}

/// A GPU fuses products and sums, and has maths functions of its own.
impl Element for f64 {
    fn matches(self, other: Self) -> bool {
        (self - other).abs() <= 1e-11 * other.abs().max(1.0)
    }
}

/// `known` holds inputs, each with how its output starts. For those, and for some that `draw` makes,
/// all of the device's output must be the host's.
#[track_caller]
pub fn compare<T: Element, const N: usize>(
    stream: &Stream,
    known: &[(Vec<u8>, Vec<T>)],
    draw: fn(&mut Rng) -> Vec<u8>,
    compute: fn(&[u8]) -> [T; N],
    launch: impl Fn(
        &DeviceBuffer<u8>,
        &DeviceBuffer<usize>,
        &mut DeviceBuffer<[T; N]>,
        usize,
    ) -> Result<()>,
) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let mut inputs = Vec::from_iter(known.iter().map(|pair| pair.0.clone()));
    inputs.extend((0..RANDOM_INPUTS).map(|_| draw(&mut rng)));
    let mut bounds = vec![0];
    inputs.iter().for_each(|input| bounds.push(bounds[bounds.len() - 1] + input.len()));

    let mut out = stream.zeros(inputs.len())?;
    launch(&stream.upload(&inputs.concat())?, &stream.upload(&bounds)?, &mut out, inputs.len())?;
    let outputs = stream.download(&out)?;

    let starts = |found: &[T], wanted: &[T]| {
        wanted.len() <= N && found.iter().zip(wanted).all(|(&a, &b)| a.matches(b))
    };
    for (index, (found, (_, wanted))) in outputs.iter().zip(known).enumerate() {
        assert!(starts(found, wanted), "known answer {index} is {wanted:02x?}, not {found:02x?}");
    }
    for (index, (found, input)) in outputs.iter().zip(&inputs).enumerate() {
        let wanted = compute(input);
        assert!(starts(found, &wanted), "input {index} gives {wanted:02x?}, not {found:02x?}");
    }
    Ok(())
}

/// The bytes that `text` spells, apart from its white space.
pub fn hex(text: &str) -> Vec<u8> {
    let digits = text.split_whitespace().collect::<String>();
    let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// Random bytes, whose count is in `lens`.
pub fn bytes(rng: &mut Rng, lens: impl std::ops::RangeBounds<usize>) -> Vec<u8> {
    (0..rng.usize(lens)).map(|_| rng.u8(..)).collect()
}
