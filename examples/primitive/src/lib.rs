//! A dot product that streams and sequences take as they take the library's operations.

use warpsmith::prelude::*;
use warpsmith::{Error, ErrorKind, Readable, Result, Writable};

/// What a stream keeps between calls. No other crate can name the type, so none can reach it.
#[derive(Default)]
struct Kept(Option<DeviceBuffer<f32>>);

/// The dot product.
pub trait Dot: Enqueue {
    /// Sets the one element of `result` to the sum of the products of `x` and `y`.
    fn dot<'a>(
        &self,
        x: impl Readable<'a, Item = f32>,
        y: impl Readable<'a, Item = f32>,
        result: impl Writable<'a, Item = f32>,
    ) -> Result<()> {
        let (x, y) = (DeviceSlice::from_readable(x), DeviceSlice::from_readable(y));
        let result = DeviceSliceMut::from_writable(result);
        if x.len() != y.len() || result.len() != 1 {
            let message =
                "cannot take a dot product; give two inputs of one length, and one result";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        self.device().load_lazily(include_kernels!("kernels"));

        let blocks = 4 * self.device().properties().multiprocessors as usize;
        let launch = |partials: &mut DeviceBuffer<f32>| {
            // Overwriting the partial sums also forgets a failure of the call before.
            kernels::partial_dots(x, y, &mut *partials)
                .overwrites("partials")
                .launch(self, Shape::blocks(blocks))?;
            kernels::add_up(&*partials, result).overwrites("result").launch(self, 1)
        };
        // A sequence may be replayed on any stream, so it gets memory of its own.
        let Some(stream) = self.as_stream() else { return launch(&mut self.scratch(blocks)?) };
        stream.with_local(|Kept(kept)| match kept {
            Some(partials) => launch(partials),
            None => launch(kept.insert(stream.scratch(blocks)?)),
        })
    }
}

impl<E: Enqueue> Dot for E {}
