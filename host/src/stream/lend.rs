//! Lets other libraries work on our buffers, in a stream's order.

use warpsmith_device::launch::Access;
use warpsmith_device::{Readable, Writable};

use crate::memory::Span;
use crate::{Error, Result, Stream};

/// Hands out raw addresses inside [`Stream::lend`].
pub struct Lender<'a> {
    stream: &'a Stream,
    spans: Vec<Span<'a>>,
}

impl Stream {
    /// Runs `work`, which queues another library's work on this stream's raw handle, or passes raw
    /// pointers to an `unsafe` kernel. That work is ordered, and keeps the buffers that it got from
    /// the [`Lender`] alive, as a launch does.
    pub fn lend<'a, T, E: From<Error>>(
        &'a self,
        work: impl FnOnce(&mut Lender<'a>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut lender = Lender { stream: self, spans: Vec::new() };
        work(&mut lender)
    }
}

impl<'a> Lender<'a> {
    /// The device address of memory that the work reads.
    pub fn read<R: Readable<'a>>(&mut self, items: R) -> Result<*const R::Item> {
        self.borrow(Span::new::<R::Item>(items.region(), Access::Read)).map(<*mut _>::cast_const)
    }

    /// The device address of memory that the work writes.
    pub fn write<W: Writable<'a>>(&mut self, items: W) -> Result<*mut W::Item> {
        self.borrow(Span::new::<W::Item>(items.region(), Access::Write))
    }

    fn borrow<T>(&mut self, span: Span<'a>) -> Result<*mut T> {
        let span = span.on(self.stream.device(), "lend a buffer")?;
        self.stream.timeline.submit([span.touch()].into_iter(), |_| Ok(()))?;
        self.spans.push(span);
        Ok(std::ptr::with_exposed_provenance_mut(span.address as usize))
    }
}

/// Stamps the buffers again, now behind the work, even if that ended early.
impl Drop for Lender<'_> {
    fn drop(&mut self) {
        // This fails only on a lost device, which the next call reports.
        let _ = self.stream.timeline.submit(self.spans.iter().map(|span| span.touch()), |_| Ok(()));
    }
}
