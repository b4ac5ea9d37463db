//! Selection.

use warpsmith_device::Closure;
use warpsmith_kernels::primitives::chain::{Chain, words_per_block};
use warpsmith_kernels::primitives::select::{select, select_flagged, shared_bytes_per_thread};
use warpsmith_kernels::primitives::tiling::per_thread;

use super::erase::{by_size, retype, retype_mut};
use super::offer_kernels;
use super::scratch::{chained, lacks_progress};
use super::{STATIC_SHARED_BYTES, chained_block_size, prefetch_distance, same_len, single};
use crate::library::invalid;
use crate::{
    AnyBits, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceVec, Enqueue, Error, ErrorKind,
    Readable, Result, Shape, Writable,
};

/// Copies of those elements that pass a test, in their order.
///
/// A vector's length is on the host, so the methods that append to one wait for the device. Those
/// that end in `_into` leave the count on the device instead, and can be recorded.
///
/// ```
/// use warpsmith::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let (items, flags) = (stream.upload(&[7, 8, 9])?, stream.upload(&[true, false, true])?);
/// let mut kept = DeviceVec::new(stream.device());
/// stream.select_flagged(&items, &flags, &mut kept)?;
/// assert_eq!(stream.download(&kept)?, [7, 9]);
/// # warpsmith::Result::<()>::Ok(())
/// ```
pub trait Select: Enqueue {
    /// Appends the elements for which the `#[closure]` `keep` holds, and gives their number. If
    /// `output` lacks the capacity, it grows by what is needed and the input is read again.
    ///
    /// It needs `select<T, F>` in [`instantiate_primitives!`](crate::library::instantiate_primitives).
    fn select<'a, T: AnyBits, F: Closure<(T,), Output = bool>>(
        &self,
        input: impl Readable<'a, Item = T>,
        keep: F,
        output: &mut DeviceVec<T>,
    ) -> Result<usize> {
        let input = DeviceSlice::from_readable(input);
        append(self, output, |spare, count| self.select_into(input, keep, spare, count))
    }

    /// As [`select`](Self::select), for the elements whose flag is set.
    fn select_flagged<'a, 'b, T: AnyBits>(
        &self,
        input: impl Readable<'a, Item = T>,
        flags: impl Readable<'b, Item = bool>,
        output: &mut DeviceVec<T>,
    ) -> Result<usize> {
        let (input, flags) = (DeviceSlice::from_readable(input), DeviceSlice::from_readable(flags));
        append(self, output, |spare, count| self.select_flagged_into(input, flags, spare, count))
    }

    /// Copies the elements for which `keep` holds to the front of `output`, as many as fit, and
    /// sets the one element of `count` to the number of them all.
    fn select_into<'a, 'b, 'c, T: AnyBits, F: Closure<(T,), Output = bool>>(
        &self,
        input: impl Readable<'a, Item = T>,
        keep: F,
        output: impl Writable<'b, Item = T>,
        count: impl Writable<'c, Item = usize>,
    ) -> Result<()> {
        let input = DeviceSlice::from_readable(input);
        let mut output = DeviceSliceMut::from_writable(output);
        let mut count = DeviceSliceMut::from_writable(count);
        run::<T>(self, input.len(), count.len(), |board, chain, shape| {
            select::<T, F>(input, keep, &mut output, &mut count, board, chain).launch(self, shape)
        })
    }

    /// As [`select_into`](Self::select_into), for the elements whose flag is set.
    fn select_flagged_into<'a, 'b, 'c, 'd, T: AnyBits>(
        &self,
        input: impl Readable<'a, Item = T>,
        flags: impl Readable<'b, Item = bool>,
        output: impl Writable<'c, Item = T>,
        count: impl Writable<'d, Item = usize>,
    ) -> Result<()> {
        let (input, flags) = (DeviceSlice::from_readable(input), DeviceSlice::from_readable(flags));
        same_len("select", ("input", input.len()), ("flags", flags.len()))?;
        let (output, count) =
            (DeviceSliceMut::from_writable(output), DeviceSliceMut::from_writable(count));
        by_size!(T as U => flagged::<T, U>(self, input, flags, output, count))
    }
}

impl<E: Enqueue> Select for E {}

fn flagged<T: AnyBits, U: AnyBits>(
    on: &impl Enqueue,
    input: DeviceSlice<'_, T>,
    flags: DeviceSlice<'_, bool>,
    output: DeviceSliceMut<'_, T>,
    mut count: DeviceSliceMut<'_, usize>,
) -> Result<()> {
    let (input, mut output) = (retype::<T, U>(input), retype_mut::<T, U>(output));
    run::<U>(on, input.len(), count.len(), |board, chain, shape| {
        select_flagged::<U>(input, flags, &mut output, &mut count, board, chain).launch(on, shape)
    })
}

fn run<T>(
    on: &impl Enqueue,
    len: usize,
    count_len: usize,
    mut launch: impl FnMut(&mut DeviceBuffer<u64>, Chain, Shape) -> Result<()>,
) -> Result<()> {
    single("select", "count", count_len)?;
    offer_kernels(on);
    let room = on.device().properties().max_shared_bytes as usize - STATIC_SHARED_BYTES;
    let warps_that_fit = room / (32 * shared_bytes_per_thread::<T>()).max(1);
    if warps_that_fit == 0 {
        let message = format!(
            "cannot select elements of {} bytes: too few fit in shared memory; select their \
             indices, and gather those",
            size_of::<T>()
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let threads = chained_block_size::<T>(on.device(), len).min(32 * warps_that_fit);
    // One block writes the count even if there are no elements.
    let blocks = len.div_ceil(threads * per_thread::<T>()).max(1);
    let shape = Shape::new(blocks, threads).shared_bytes(threads * shared_bytes_per_thread::<T>());
    let ahead = prefetch_distance::<T>(on.device());
    chained(on, blocks, words_per_block::<usize>(), ahead, |board, chain| {
        launch(board, chain, shape)
    })
}

/// Appends what `select_into` selects, and gives the number of elements.
fn append<T: AnyBits>(
    on: &impl Enqueue,
    vector: &mut DeviceVec<T>,
    select_into: impl Fn(DeviceSliceMut<'_, T>, &mut DeviceBuffer<usize>) -> Result<()>,
) -> Result<usize> {
    if on.is_recording() {
        let message = "cannot record a selection that changes a vector's length, which only the \
                       host can do; record `select_into` or `select_flagged_into`";
        return Err(invalid(message.to_owned()));
    }
    let (stream, mut count) = (on.stream(), on.zeros(1)?);
    loop {
        // SAFETY: the selection only writes it.
        let mut spare = unsafe { vector.spare_capacity_mut() };
        if lacks_progress(on) {
            // Both launches test each element, and a closure that changed its mind would leave gaps.
            stream.fill(&mut spare, T::from_words(|| 0))?;
        }
        let room = spare.len();
        select_into(spare, &mut count)?;
        let selected = stream.download(&count)?[0];
        if selected <= room {
            // SAFETY: that many elements fit, and have been written.
            unsafe { vector.set_len(vector.len() + selected) };
            return Ok(selected);
        }
        vector.reserve(stream, selected)?;
    }
}
