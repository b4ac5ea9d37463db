//! Queues a kernel. Every instruction here counts: the driver's own part takes only a few µs.

use warpsmith_device::{Call, Launcher, Shape};

use crate::backend::Launch;
use crate::failure::Role;
use crate::kernels::{self, Footprint};
use crate::memory::Span;
use crate::trace::span;
use crate::{Error, Result, Stream};

impl Launcher for Stream {
    type Error = Error;

    fn submit(&self, call: &Call<'_>, shape: Shape) -> Result<()> {
        #[cfg(feature = "cust")]
        if call.has_foreign() {
            return crate::cuda::cust::launch_after(self, call, shape);
        }
        span!("launch", call.kernel().name);
        // SAFETY: the call has been accepted, and with the footprint lists all that it uses.
        kernels::with_prepared(self.device(), call, &shape, |launch, footprint| unsafe {
            if footprint.is_empty() {
                self.launch(launch, Footprint::arguments(call), false)
            } else {
                self.launch_with_footprint(launch, call, footprint)
            }
        })
    }
}

impl Stream {
    /// # Safety
    /// `prepare` has made `launch` and `footprint` of `call`.
    #[inline(never)]
    unsafe fn launch_with_footprint(
        &self,
        launch: &Launch<'_>,
        call: &Call<'_>,
        footprint: &Footprint,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch(launch, footprint.operands(call), footprint.pauses) }
    }

    /// # Safety
    /// The launch's arguments are valid, and `operands` hold all that it uses.
    #[inline(always)]
    unsafe fn launch<'a>(
        &self,
        launch: &Launch<'_>,
        operands: impl Iterator<Item = (Span<'a>, Role)> + Clone,
        pauses: bool,
    ) -> Result<()> {
        self.timeline.submit(operands.clone().map(|(span, _)| span.touch()), |state| {
            let (queue, journal) = state.parts();
            // SAFETY: the trackers order that memory, and keep it allocated until the work is done.
            journal.launch(queue, operands, |queue, slot| unsafe { queue.launch(launch, slot) })?;
            if pauses {
                state.journal.guard_wait(state.position);
            }
            Ok(())
        })
    }
}
