//! Lets our work use another library's memory, for a while.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use warpsmith_device::Plain;
use warpsmith_device::launch::Access;

use super::{DeviceSlice, DeviceSliceMut, Memory, Span, size_in_bytes};
use crate::{Error, Result, Stream};

/// Makes slices of another library's memory inside [`Stream::borrow`].
pub struct Borrower<'a> {
    stream: &'a Stream,
    /// Only ever appended to. Each has its size in bytes.
    borrowed: RefCell<Vec<(Rc<Memory>, usize)>>,
}

impl Stream {
    /// Runs `work`, which may use another library's memory through the [`Borrower`].
    ///
    /// Afterwards this stream comes behind every use that was made of that memory, on whichever
    /// stream; and a [`Sequence`](crate::Sequence) that recorded one refuses to replay. If the
    /// memory has failed by then, the next [`synchronize`](Self::synchronize) reports it.
    pub fn borrow<T>(&self, work: impl FnOnce(&Borrower<'_>) -> T) -> T {
        work(&Borrower { stream: self, borrowed: RefCell::default() })
    }
}

impl Borrower<'_> {
    /// `len` elements that our work may read.
    ///
    /// # Safety
    /// `address` is memory of the stream's device. From the end of the work now on the stream,
    /// until the end of the work that is on it when [`Stream::borrow`] returns, it stays allocated,
    /// holds valid elements, and is not written.
    pub unsafe fn read<T: Plain>(
        &self,
        address: *const T,
        len: usize,
    ) -> Result<DeviceSlice<'_, T>> {
        let bytes = size_in_bytes::<T>(len)?;
        let memory = Rc::new(if bytes == 0 {
            Memory::empty(self.stream.device())
        } else if address.is_null() || !address.is_aligned() {
            return Err(Error::invalid(format!(
                "cannot borrow memory at {address:p}: it must be a non-null multiple of {}",
                align_of::<T>()
            )));
        } else {
            Memory::borrowed(&self.stream.timeline, address.expose_provenance() as u64)?
        });
        // SAFETY: the list keeps it at this address for as long as `self` lives.
        let slice = DeviceSlice::new(unsafe { &*Rc::as_ptr(&memory) }, len);
        self.borrowed.borrow_mut().push((memory, bytes));
        Ok(slice)
    }

    /// `len` elements that our work may read and write.
    ///
    /// # Safety
    /// As for [`read`](Self::read), and in that time nothing else reads them either.
    pub unsafe fn write<T: Plain>(
        &self,
        address: *mut T,
        len: usize,
    ) -> Result<DeviceSliceMut<'_, T>> {
        // SAFETY: the caller's promise.
        unsafe { self.read(address, len) }.map(DeviceSliceMut::new)
    }
}

impl Drop for Borrower<'_> {
    fn drop(&mut self) {
        let borrowed = self.borrowed.get_mut();
        for (memory, _) in &*borrowed {
            memory.version.fetch_add(1, Ordering::SeqCst);
        }
        let spans = borrowed.iter().map(|&(ref memory, bytes)| Span {
            memory,
            address: memory.address,
            bytes,
            access: Access::Write,
        });
        // This fails only on a lost device, which the next call reports.
        let _ = self.stream.timeline.submit(spans.clone().map(Span::touch), |state| {
            spans.for_each(|span| state.journal.effects().give_back(span));
            Ok(())
        });
    }
}
