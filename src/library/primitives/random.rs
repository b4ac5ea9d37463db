//! Random numbers.

use warpsmith_kernels::Philox;
use warpsmith_kernels::primitives::random::{Normal, Uniform, Words, random};

use super::offer_kernels;
use crate::{Call, DeviceSliceMut, Enqueue, Plain, Result, Writable};

/// `f32` or `f64`.
pub trait RandomFloat: Plain + Sealed {}

pub trait Sealed: Sized {
    const UNIFORM: Fill<Self>;
    const NORMAL: Fill<Self>;
}

type Fill<T> = for<'a> fn(Philox, DeviceSliceMut<'a, T>) -> Call<'a>;

macro_rules! floats {
    ($($float:ty: $per_block:literal),*) => {$(
        impl RandomFloat for $float {}
        impl Sealed for $float {
            const UNIFORM: Fill<Self> = |generator, output| random::<Self, Uniform, $per_block>(generator, output);
            const NORMAL: Fill<Self> = |generator, output| random::<Self, Normal, $per_block>(generator, output);
        }
    )*};
}
floats!(f32: 4, f64: 2);

/// Random numbers from a [`Philox`] generator.
///
/// Each method gives what the generator's own `next_` method would, block after block, and moves
/// the generator past the blocks that it used. A recorded call gives the same numbers at each replay.
///
/// ```
/// use warpsmith::library::Philox;
/// use warpsmith::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let mut words = stream.zeros(4)?;
/// stream.random_words(&mut Philox::new(7), &mut words)?;
/// assert_eq!(stream.download(&words)?, Philox::new(7).next_block());
/// # warpsmith::Result::<()>::Ok(())
/// ```
pub trait Random: Enqueue {
    /// Fills `output` with the generator's words, which are the same on every device.
    fn random_words<'a>(
        &self,
        generator: &mut Philox,
        output: impl Writable<'a, Item = u32>,
    ) -> Result<()> {
        run(self, generator, output, |generator, output| random::<u32, Words, 4>(generator, output))
    }

    /// Fills `output` with numbers in `0.0..1.0`, which are the same on every device.
    fn random_uniform<'a, T: RandomFloat>(
        &self,
        generator: &mut Philox,
        output: impl Writable<'a, Item = T>,
    ) -> Result<()> {
        run(self, generator, output, T::UNIFORM)
    }

    /// Fills `output` with normal numbers of mean 0 and variance 1. Their last bits differ between
    /// back ends.
    fn random_normal<'a, T: RandomFloat>(
        &self,
        generator: &mut Philox,
        output: impl Writable<'a, Item = T>,
    ) -> Result<()> {
        run(self, generator, output, T::NORMAL)
    }
}

impl<E: Enqueue> Random for E {}

fn run<'a, T: Plain>(
    on: &impl Enqueue,
    generator: &mut Philox,
    output: impl Writable<'a, Item = T>,
    fill: Fill<T>,
) -> Result<()> {
    let output = DeviceSliceMut::from_writable(output);
    let blocks = output.len().div_ceil(size_of::<[u32; 4]>() / size_of::<T>());
    offer_kernels(on);
    fill(*generator, output).overwrites("output").launch(on, blocks)?;
    *generator = generator.skip(blocks as u64);
    Ok(())
}
