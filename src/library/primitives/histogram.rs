//! Histograms.

use std::ops::Range;

use warpsmith_kernels::primitives::histogram::{even_bin, histogram, own_bin};

use super::{Tuning, offer_kernels};
use crate::library::invalid;
use crate::{AnyBits, Closure, DeviceSlice, DeviceSliceMut, Enqueue, Readable, Result, Writable};

/// `u8`, `u16` or `u32`: a sample that is the number of its own bin.
pub trait Sample: AnyBits + Into<u32> + Sealed {}

pub trait Sealed {}

macro_rules! samples {
    ($($sample:ty),*) => {$(
        impl Sample for $sample {}
        impl Sealed for $sample {}
    )*};
}
samples!(u8, u16, u32);

/// Counts of the samples in each of `counts.len()` bins. A sample that has no bin is left out.
///
/// ```
/// use warpsmith::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let mut counts = stream.zeros(3)?;
/// stream.histogram(&stream.upload(&[2u8, 0, 2, 9])?, &mut counts)?;
/// assert_eq!(stream.download(&counts)?, [1, 0, 2]);
/// # warpsmith::Result::<()>::Ok(())
/// ```
pub trait Histogram: Enqueue {
    /// Sets `counts[i]` to the number of samples that equal `i`.
    fn histogram<'a, 'b, T: Sample>(
        &self,
        samples: impl Readable<'a, Item = T>,
        counts: impl Writable<'b, Item = u64>,
    ) -> Result<()> {
        self.histogram_by(samples, own_bin::<T>(), counts)
    }

    /// Counts the samples in bins that divide `range` evenly. The bin is computed in `f32`, so a
    /// sample within rounding of an inner edge may fall on either side.
    fn histogram_even<'a, 'b>(
        &self,
        samples: impl Readable<'a, Item = f32>,
        range: Range<f32>,
        counts: impl Writable<'b, Item = u64>,
    ) -> Result<()> {
        let counts = DeviceSliceMut::from_writable(counts);
        let bins = counts.len();
        let scale = bins as f32 / (range.end - range.start);
        if !(scale > 0.0 && scale.is_finite() && bins <= 1 << f32::MANTISSA_DIGITS) {
            return Err(invalid(format!(
                "cannot divide {range:?} into {bins} bins; give a range of a finite, positive \
                 width, and from 1 to 2^24 counts"
            )));
        }
        self.histogram_by(samples, even_bin(range.start, range.end, scale, bins as u32), counts)
    }

    /// Sets `counts[i]` to the number of samples for which the `#[closure]` `bin_of` gives `i`.
    ///
    /// It needs `histogram<T, F>` in
    /// [`instantiate_primitives!`](crate::library::instantiate_primitives).
    fn histogram_by<'a, 'b, T: AnyBits, F: Closure<(T,), Output = usize>>(
        &self,
        samples: impl Readable<'a, Item = T>,
        bin_of: F,
        counts: impl Writable<'b, Item = u64>,
    ) -> Result<()> {
        let samples = DeviceSlice::from_readable(samples);
        let counts = DeviceSliceMut::from_writable(counts);
        offer_kernels(self);
        let (shape, copies) = Tuning::of(self).histogram::<T>(samples.len(), 1, counts.len());
        let mut halves = counts.cast::<u32>()?;
        // A refusal must leave the counts alone.
        self.device().validate(&histogram::<T, F>(samples, bin_of, &mut halves, copies))?;
        self.fill(&mut halves, 0)?;
        histogram::<T, F>(samples, bin_of, halves, copies).launch(self, shape)
    }
}

impl<E: Enqueue> Histogram for E {}
