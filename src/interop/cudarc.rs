//! Shares streams and buffers with cudarc, and so with its cuBLAS, cuDNN and the like. Nothing is
//! copied.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::{mem, ptr};

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaContext, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DriverError,
    SyncOnDrop,
};

use crate::{
    Device, DeviceSlice, DeviceSliceMut, Error, ErrorKind, Plain, Readable, Result, Stream,
    Writable, cuda,
};

/// The handle that names a different stream on each thread.
const PER_THREAD: usize = 2;

/// One CUDA stream, as both libraries know it.
#[derive(Clone, Debug)]
pub struct SharedStream {
    ours: Stream,
    theirs: Arc<CudaStream>,
}

impl SharedStream {
    /// Shares a stream of cudarc's, which must be in a device's primary context.
    pub fn from_cudarc(theirs: Arc<CudaStream>) -> Result<Self> {
        let handle = theirs.cu_stream();
        if handle.addr() == PER_THREAD || !theirs.context().is_primary() {
            return Err(invalid(
                "cannot share a per-thread stream, or one outside the primary context; use \
                 `CudaContext::new(ordinal)?.new_stream()`",
            ));
        }
        let device = Device::open(&format!("cuda:{}", theirs.context().ordinal()))?;
        // SAFETY: the `Arc` keeps the handle alive, and it is not the per-thread stream.
        let ours = unsafe { cuda::borrow_stream(&device, handle.cast(), Arc::clone(&theirs)) }?;
        Ok(Self { ours, theirs })
    }

    /// Shares a stream of ours with cudarc's `context` of the same device. The stream is then never
    /// destroyed, as cudarc's buffers may keep its handle for any time.
    pub fn from_warpsmith(ours: Stream, context: &Arc<CudaContext>) -> Result<Self> {
        if cuda::context_handle(ours.device())? != context.cu_ctx().cast() {
            let index = ours.device().properties().index;
            return Err(invalid(format!(
                "cannot share a stream with another context; use `CudaContext::new({index})`"
            )));
        }
        let handle = cuda::stream_handle(&ours)?;
        // cudarc orders its buffers between streams only while it has made one itself.
        mem::forget((ours.clone(), context.new_stream().map_err(failed)?));
        // SAFETY: the handle is in this context and lives for ever, and both sides order its work.
        let theirs = unsafe { context.wrap_borrowed_stream(handle.cast()) };
        Ok(Self { ours, theirs })
    }

    /// The stream for Warpsmith's work.
    pub fn warpsmith(&self) -> &Stream {
        &self.ours
    }

    /// The stream for cudarc's work.
    pub fn cudarc(&self) -> &Arc<CudaStream> {
        &self.theirs
    }

    /// Runs `work`, which may give cudarc's buffers to our kernels and copies.
    pub fn borrow<'env, T>(&'env self, work: impl FnOnce(&Borrower<'_, 'env>) -> T) -> T {
        // These tell cudarc of our work when dropped, which is after the stream has caught up.
        let records = RefCell::default();
        self.ours.borrow(|raw| work(&Borrower { raw, stream: &self.theirs, records: &records }))
    }

    /// Runs `work`, which may give our buffers to cudarc's work on this stream. Like
    /// [`Stream::lend`], it waits until it knows that their data has not failed.
    pub fn lend<'env, T, E: From<Error>>(
        &'env self,
        work: impl FnOnce(&Lender<'_, 'env>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.ours.lend(|raw| work(&Lender { raw: RefCell::new(raw), stream: &self.theirs }))
    }

    /// Like [`lend`](Self::lend), but the host never waits; see [`Stream::lend_async`].
    pub fn lend_async<'env, T, E: From<Error>>(
        &'env self,
        work: impl FnOnce(&Lender<'_, 'env>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.ours.lend_async(|raw| work(&Lender { raw: RefCell::new(raw), stream: &self.theirs }))
    }
}

/// Makes our slices of cudarc's buffers, inside [`SharedStream::borrow`].
pub struct Borrower<'a, 'env> {
    raw: &'a crate::Borrower<'a>,
    stream: &'env CudaStream,
    records: &'a RefCell<Vec<SyncOnDrop<'env>>>,
}

impl<'env> Borrower<'_, 'env> {
    /// A view, such as `slice.as_view()`, for our work to read.
    pub fn read<T: Plain>(&self, view: CudaView<'env, T>) -> Result<DeviceSlice<'_, T>> {
        let len = self.len_of(&view)?;
        let address = self.hold(view.view_ptr(self.stream));
        // SAFETY: the stream now follows cudarc's writes, and cudarc's later work follows ours.
        unsafe { self.raw.read(address, len) }
    }

    /// A view, such as `slice.as_view_mut()`, for our work to read and write.
    pub fn write<T: Plain>(&self, view: CudaViewMut<'env, T>) -> Result<DeviceSliceMut<'_, T>> {
        let len = self.len_of(&view)?;
        let address = self.hold(view.view_ptr_mut(self.stream));
        // SAFETY: as above, for its reads too.
        unsafe { self.raw.write(address, len) }
    }

    fn len_of<T>(&self, view: &impl cudarc::driver::DeviceSlice<T>) -> Result<usize> {
        if !Arc::ptr_eq(view.stream().context(), self.stream.context()) {
            return Err(invalid(
                "cannot borrow a buffer of another `CudaContext`; share a stream of its own context",
            ));
        }
        Ok(view.len())
    }

    fn hold<T>(&self, (address, record): (CUdeviceptr, SyncOnDrop<'env>)) -> *mut T {
        self.records.borrow_mut().push(record);
        ptr::with_exposed_provenance_mut(address as usize)
    }
}

/// Makes cudarc's device pointers of our buffers, inside [`SharedStream::lend`].
pub struct Lender<'a, 'env> {
    raw: RefCell<&'a mut crate::Lender<'env>>,
    stream: &'env Arc<CudaStream>,
}

impl<'env> Lender<'_, 'env> {
    /// A buffer or slice as a [`DevicePtr`].
    pub fn read<T: Plain>(
        &self,
        items: impl Readable<'env, Item = T>,
    ) -> Result<Lent<'_, &'env [T]>> {
        let items = DeviceSlice::from_readable(items);
        let address = self.raw.borrow_mut().read(items)?;
        Ok(self.lent(address, items.len()))
    }

    /// A buffer or slice as a [`DevicePtrMut`].
    pub fn write<T: Plain>(
        &self,
        items: impl Writable<'env, Item = T>,
    ) -> Result<Lent<'_, &'env mut [T]>> {
        let items = DeviceSliceMut::from_writable(items);
        let len = items.len();
        Ok(self.lent(self.raw.borrow_mut().write(items)?, len))
    }

    fn lent<T, S>(&self, address: *const T, len: usize) -> Lent<'_, S> {
        let address = address.expose_provenance() as CUdeviceptr;
        Lent { address, len, stream: self.stream, items: PhantomData }
    }
}

/// Our memory, as cudarc takes it. `S` is `&[T]` or `&mut [T]`.
///
/// # Panics
/// If cudarc uses it on any stream but the shared one.
pub struct Lent<'a, S> {
    address: CUdeviceptr,
    len: usize,
    stream: &'a Arc<CudaStream>,
    items: PhantomData<S>,
}

impl<S> Lent<'_, S> {
    fn on(&self, stream: &CudaStream) -> (CUdeviceptr, SyncOnDrop<'static>) {
        assert!(**self.stream == *stream, "a lent buffer can be used only on the shared stream");
        (self.address, SyncOnDrop::Record(None))
    }
}

impl<T, S: Deref<Target = [T]>> cudarc::driver::DeviceSlice<T> for Lent<'_, S> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.stream
    }
}

impl<T, S: Deref<Target = [T]>> DevicePtr<T> for Lent<'_, S> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.on(stream)
    }
}

impl<T> DevicePtrMut<T> for Lent<'_, &mut [T]> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.on(stream)
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

fn failed(error: DriverError) -> Error {
    Error::new(ErrorKind::Driver { code: error.0 as i32 }, format!("cudarc failed: {error}"))
}
