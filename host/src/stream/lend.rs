//! Lets other libraries work on our buffers, in a stream's order.

use warpsmith_device::launch::Access;
use warpsmith_device::{Readable, Writable};

use crate::failure::serials;
use crate::memory::Span;
use crate::{Error, Result, Stream};

/// Hands out raw addresses inside [`Stream::lend`].
pub struct Lender<'a> {
    id: u64,
    stream: &'a Stream,
    checks: bool,
    spans: Vec<Span<'a>>,
}

impl Stream {
    /// Runs `work`, which queues another library's work on this stream's raw handle, or passes raw
    /// pointers to an `unsafe` kernel. That work is ordered, and keeps the buffers that it got from
    /// the [`Lender`] alive, as a launch does.
    ///
    /// Failed data is not lent: the lender gives its error. To know that, the host waits for the
    /// kernels and copies that are still writing the buffer.
    pub fn lend<'a, T, E: From<Error>>(
        &'a self,
        work: impl FnOnce(&mut Lender<'a>) -> Result<T, E>,
    ) -> Result<T, E> {
        work(&mut Lender { id: serials(1), stream: self, checks: true, spans: Vec::new() })
    }

    /// Like [`lend`](Self::lend), but the host never waits, and failed data is lent too.
    ///
    /// If any was, all the lent memory that the work writes has failed, and the stream reports it.
    /// So use this where the results land in lent buffers, or where you
    /// [`synchronize`](Self::synchronize) before you trust them.
    pub fn lend_async<'a, T, E: From<Error>>(
        &'a self,
        work: impl FnOnce(&mut Lender<'a>) -> Result<T, E>,
    ) -> Result<T, E> {
        work(&mut Lender { id: serials(1), stream: self, checks: false, spans: Vec::new() })
    }
}

impl<'a> Lender<'a> {
    /// The device address of memory that the work reads.
    pub fn read<R: Readable<'a>>(&mut self, items: R) -> Result<*const R::Item> {
        self.borrow(Span::new::<R::Item>(items.region(), Access::Read)).map(<*mut _>::cast_const)
    }

    /// The device address of memory that the work writes, and may read.
    pub fn write<W: Writable<'a>>(&mut self, items: W) -> Result<*mut W::Item> {
        self.borrow(Span::new::<W::Item>(items.region(), Access::Write))
    }

    fn borrow<T>(&mut self, span: Span<'a>) -> Result<*mut T> {
        let span = span.on(self.stream.device(), "lend a buffer")?;
        let timeline = &self.stream.timeline;
        if self.checks {
            timeline.progress.hear(span.await_failure()?.as_ref())?;
        }
        timeline.submit([span.touch()].into_iter(), |state| {
            state.journal.lend(self.id, span);
            Ok(())
        })?;
        self.spans.push(span);
        Ok(std::ptr::with_exposed_provenance_mut(span.address as usize))
    }
}

/// Stamps the buffers again, now behind the work, even if that ended early.
impl Drop for Lender<'_> {
    fn drop(&mut self) {
        let touches = self.spans.iter().map(|span| span.touch());
        // This fails only on a lost device, which the next call reports.
        let _ = self.stream.timeline.submit(touches, |state| {
            state.journal.end_lending(self.id, self.checks);
            if !self.checks {
                self.spans.iter().for_each(|&span| state.journal.effects().give_back(span));
            }
            Ok(())
        });
    }
}
