//! Copies between a device and ordinary host memory, or another device.

use std::mem::MaybeUninit;
use std::slice;

use warpsmith_device::launch::{Access, Region};
use warpsmith_device::{Plain, Readable, Writable};

use crate::backend::{Command, Purpose, Rows};
use crate::failure::Verdict;
use crate::memory::Span;
use crate::trace::span;
use crate::{DeviceBuffer, DeviceSlice, Enqueue, Error, Pending, PinnedBuffer, Result, Stream};

impl Stream {
    /// A new buffer that holds a copy of `items`.
    pub fn upload<T: Plain>(&self, items: &[T]) -> Result<DeviceBuffer<T>> {
        // SAFETY: it is written before anyone else has it.
        let mut buffer = unsafe { self.uninit(items.len()) }?;
        self.write(items, &mut buffer)?;
        Ok(buffer)
    }

    /// Copies `from` over a buffer or slice of the same length. A large copy may block; one from a
    /// [`PinnedBuffer`], by [`copy`](Enqueue::copy), does not.
    pub fn write<'a, T: Plain>(&self, from: &[T], to: impl Writable<'a, Item = T>) -> Result<()> {
        span!("upload", crate::error::Bytes(size_of_val(from)));
        let to = to.region();
        check_lengths("upload", from.len(), to.len)?;
        let to = Span::new::<T>(to, Access::Write).on(self.device(), "upload")?;
        if to.bytes == 0 {
            return Ok(());
        }
        // A large upload waits for the stream, which it must not do while it holds the stream's lock.
        if to.bytes > 1 << 20 {
            self.timeline.submit([to.touch()].into_iter(), |_| Ok(()))?;
            self.timeline.finish()?;
        }
        self.timeline.submit([to.touch()].into_iter(), |state| {
            // SAFETY: the span is as long as `from`, and its tracker orders it.
            unsafe { state.queue().upload(bytes_of(from), to.address) }?;
            state.journal.effects().clear(to);
            Ok(())
        })
    }

    /// Waits for the work queued so far, and gives the elements of a buffer or slice. If any of
    /// them has failed, it gives that error. A panic that did not reach them is left for
    /// [`synchronize`](Self::synchronize) to report.
    pub fn download<'a, T: Plain>(&self, from: impl Readable<'a, Item = T>) -> Result<Vec<T>> {
        let from = from.region();
        let mut items = host_vec(from.len)?;
        self.download_to(from, &mut items.spare_capacity_mut()[..from.len])?;
        // SAFETY: the download has written that many.
        unsafe { items.set_len(from.len) };
        Ok(items)
    }

    /// Like [`download`](Self::download), but into a slice of the same length.
    pub fn read<'a, T: Plain>(
        &self,
        from: impl Readable<'a, Item = T>,
        to: &mut [T],
    ) -> Result<()> {
        let from = from.region();
        check_lengths("download", from.len, to.len())?;
        // SAFETY: only valid `T`s are written through the view.
        self.download_to::<T>(from, unsafe { &mut *(std::ptr::from_mut(to) as *mut [_]) })
    }

    /// Queues a download, and gives a future for its result. The buffer is free for other use at
    /// once; the result is what it holds at this place in the stream.
    pub fn download_async<'a, T: Plain>(
        &self,
        from: impl Readable<'a, Item = T>,
    ) -> Result<Pending<Vec<T>>> {
        let from = DeviceSlice::from_readable(from);
        let mut items = host_vec(from.len())?;
        // SAFETY: it is read only after the copy.
        let mut staging = unsafe { PinnedBuffer::uninit(self.device(), from.len()) }?;
        self.copy(from, &mut staging)?;
        let verdict = self.check(Span::new::<T>(staging.region(), Access::Read))?;
        let point = self.timeline.mark(Purpose::Sleep)?;
        Ok(Pending::new(&self.timeline, Ok(point), Some(verdict), move || {
            // SAFETY: the copy is done, and nothing else knows of the staging buffer.
            items
                .extend_from_slice(unsafe { slice::from_raw_parts(staging.host(), staging.len()) });
            items
        }))
    }

    /// Copies from any device to this stream's. Between two CUDA devices it does not block;
    /// otherwise the data passes through the host, which waits for it.
    ///
    /// If `from` has failed, this gives its error. If a copy that does not block cannot know that
    /// yet, `to` fails in its turn.
    pub fn copy_peer<'a, 'b, T: Plain>(
        &self,
        from: impl Readable<'a, Item = T>,
        to: impl Writable<'b, Item = T>,
    ) -> Result<()> {
        let from = DeviceSlice::from_readable(from);
        let (source, span) = (from.device(), Span::new::<T>(from.region(), Access::Read));
        if span.memory.health.failure(span.range()).is_some() {
            self.timeline.progress.hear(span.await_failure()?.as_ref())?;
        }
        if source == self.device() {
            return self.copy(from, to);
        }
        if !self.device().0.backend.reaches(source.0.backend) {
            return self.write(&source.stream()?.download(from)?, to);
        }
        let to = to.region();
        check_lengths("copy", from.len(), to.len)?;
        let to = Span::new::<T>(to, Access::Write).on(self.device(), "copy")?;
        if to.bytes == 0 {
            return Ok(());
        }
        let row = Rows::one(span.address, to.address, to.bytes);
        self.timeline.submit([span.touch(), to.touch()].into_iter(), |state| {
            // SAFETY: the spans have one length, and their trackers order them.
            unsafe { state.queue().copy_peer(source.0.backend, row) }?;
            state.journal.effects().transfer(&Command::Copy(row), &[span, to]);
            Ok(())
        })
    }

    /// Whether `span` has failed at this place in the stream, once that is settled.
    fn check(&self, span: Span<'_>) -> Result<Verdict> {
        let touches = [span.touch()].into_iter();
        self.timeline.submit(touches, |state| Ok(state.journal.effects().check(span)))
    }

    fn download_to<T>(&self, from: Region<'_>, to: &mut [MaybeUninit<T>]) -> Result<()> {
        span!("download", crate::error::Bytes(size_of_val(to)));
        let from = Span::new::<T>(from, Access::Read).on(self.device(), "download")?;
        // The long wait comes first and holds no lock; and after a panic `to` stays untouched.
        let verdict = self.check(from)?;
        self.timeline.finish()?;
        self.timeline.progress.hear(verdict.get())?;
        if from.bytes == 0 {
            return Ok(());
        }
        let (verdict, segment) = self.timeline.submit([from.touch()].into_iter(), |state| {
            // SAFETY: `to` is as long as the span, which its tracker orders.
            unsafe {
                let to = slice::from_raw_parts_mut(to.as_mut_ptr().cast(), from.bytes);
                state.queue().download(from.address, to)?;
            }
            // Another thread may have replayed a sequence over it since the first check.
            Ok((state.journal.effects().check(from), state.journal.seal(state.position)))
        })?;
        segment.settle();
        self.timeline.progress.hear(verdict.get())
    }
}

fn host_vec<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity).map_err(|_| {
        let message =
            format!("the host has no memory to download {capacity} elements; download slices");
        Error::new(crate::ErrorKind::OutOfMemory, message)
    })?;
    Ok(items)
}

pub(super) fn bytes_of<T: Plain>(items: &[T]) -> &[MaybeUninit<u8>] {
    // SAFETY: any value can be viewed as its own, perhaps uninitialised, bytes.
    unsafe { slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

pub(super) fn check_lengths(operation: &str, from: usize, to: usize) -> Result<()> {
    if from != to {
        return Err(Error::invalid(format!(
            "cannot {operation} {from} elements into {to}: the lengths differ; take a slice of the \
             longer one"
        )));
    }
    Ok(())
}
