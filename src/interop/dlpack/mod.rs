//! Tensors to and from any framework that speaks DLPack, without a copy.
//!
//! DLPack's structures say nothing of streams: the two sides agree on one on which the tensor is
//! ready. The feature `python` does that for you.

pub(super) mod abi;

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::{fmt, slice};

use abi::{DlDevice, Header, Managed, Versioned};
use smallvec::SmallVec;

use super::Number;
use super::number::DataType;
use crate::{Device, DeviceBuffer, DeviceKind, Error, ErrorKind, Event, Result, Stream};

/// A value for each axis. A call from Python makes dozens of these, which the heap would slow down.
pub(super) type Axes<T> = SmallVec<[T; 4]>;

/// Memory with an element type and a shape, which is freed by whoever allocated it.
pub struct Tensor {
    pub(super) address: usize,
    pub(super) dl_device: DlDevice,
    pub(super) data_type: DataType,
    shape: Axes<usize>,
    pub(super) strides: Option<Axes<i64>>,
    pub(super) flags: u64,
    /// For a tensor of ours, the end of the work that made it.
    pub(super) ready: Option<Arc<Event>>,
    owner: Arc<dyn Send + Sync>,
}

/// Another framework's tensor.
struct Imported<M: Managed>(NonNull<M>);

// SAFETY: only the deleter is used, and `from_raw`'s caller lets any thread call that.
unsafe impl<M: Managed> Send for Imported<M> {}
// SAFETY: a shared reference allows nothing.
unsafe impl<M: Managed> Sync for Imported<M> {}

impl<M: Managed> Drop for Imported<M> {
    fn drop(&mut self) {
        // SAFETY: we own the tensor, and this is its last use.
        unsafe { self.0.as_ref().deleter().map(|delete| delete(self.0.as_ptr())) };
    }
}

/// A buffer that another framework may be using, on streams that we do not know.
struct Exported<T: Number>(DeviceBuffer<T>);

#[cfg(feature = "cuda")]
impl<T: Number> Drop for Exported<T> {
    fn drop(&mut self) {
        // This fails only on the CPU and on a lost device, which have no such streams.
        let _ = crate::cuda::synchronize(self.0.device());
    }
}

impl Tensor {
    /// Gives away a buffer as a row-major tensor, which is ready after the work now on `stream`.
    /// When its last user lets go, freeing it waits for the whole device.
    ///
    /// It waits for the kernels that are writing the buffer, and gives the error of failed data.
    pub fn from_buffer<T: Number>(
        stream: &Stream,
        mut buffer: DeviceBuffer<T>,
        shape: &[usize],
    ) -> Result<Self> {
        if element_count(shape) != Some(buffer.len()) {
            let len = buffer.len();
            return Err(invalid(format!(
                "the shape {shape:?} does not hold the buffer's {len} elements"
            )));
        }
        let dl_device = dl_device_of(stream.device())?;
        let address = stream.lend(|lender| lender.write(&mut buffer))?.expose_provenance();
        Ok(Self {
            address,
            dl_device,
            data_type: T::TYPE,
            shape: shape.into(),
            strides: None,
            flags: 0,
            ready: Some(Arc::new(stream.event()?)),
            owner: Arc::new(Exported(buffer)),
        })
    }

    /// The elements as a buffer. They must be contiguous, writable, of type `T`, and on the device
    /// of `stream`.
    pub fn into_buffer<T: Number>(self, stream: &Stream) -> Result<DeviceBuffer<T>> {
        let elements = self.elements::<T>(stream.device(), true);
        let (address, len) =
            elements.map_err(|problem| invalid(format!("the tensor {problem}")))?;
        self.ready.iter().try_for_each(|ready| stream.wait(ready))?;
        // SAFETY: the tensor is ours alone, and ready on this stream.
        unsafe { DeviceBuffer::from_raw_parts(stream, address, len, self) }
    }

    /// Takes over a `DLManagedTensorVersioned`, even if that turns out to be unusable.
    ///
    /// # Safety
    /// `managed` is a valid one whose deleter any thread may call. No other code uses its elements
    /// until then, and they are ready on the stream that is given to
    /// [`into_buffer`](Self::into_buffer).
    pub unsafe fn from_raw(managed: NonNull<c_void>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::import::<Versioned>(managed.cast()) }
    }

    /// A `DLManagedTensorVersioned`, whose deleter the receiver must call.
    pub fn into_raw(self) -> NonNull<c_void> {
        self.export::<Versioned>().cast()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// # Safety
    /// `managed` is valid, and ours to delete.
    pub(super) unsafe fn import<M: Managed>(managed: NonNull<M>) -> Result<Self> {
        let owner = Arc::new(Imported(managed));
        // SAFETY: the caller's promise.
        let (header, flags) = unsafe { managed.as_ref() }.contents().map_err(|major| {
            let message = format!("the tensor has DLPack version {major}; ask for version 1");
            Error::new(ErrorKind::Unsupported, message)
        })?;
        let rank = header.rank.max(0) as usize;
        let axes = |axes: *const i64| {
            // SAFETY: a valid header has one number for each axis in each list that it has.
            (!axes.is_null()).then(|| unsafe { slice::from_raw_parts(axes, rank) })
        };
        Ok(Self {
            address: header.data.expose_provenance().wrapping_add(header.byte_offset as usize),
            dl_device: header.dl_device.normal(),
            data_type: header.data_type,
            shape: axes(header.shape).into_iter().flatten().map(|&len| len as usize).collect(),
            strides: axes(header.strides).map(Axes::from_slice),
            flags,
            ready: None,
            owner,
        })
    }

    /// A new managed tensor over the same elements.
    pub(super) fn export<M: Managed>(&self) -> NonNull<M> {
        #[repr(C)]
        struct Export<M>(M, [Vec<i64>; 2], Arc<dyn Send + Sync>);

        unsafe extern "C" fn delete<M>(managed: *mut M) {
            // SAFETY: it is the first field of the box below.
            drop(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
        }

        let shape: Vec<_> = self.shape.iter().map(|&len| len as i64).collect();
        let strides = self.strides.clone().unwrap_or_else(|| row_major(&self.shape)).into_vec();
        let header = Header {
            data: ptr::with_exposed_provenance_mut(self.address),
            dl_device: self.dl_device,
            rank: shape.len() as i32,
            data_type: self.data_type,
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        let managed = M::new(header, self.flags, Some(delete::<M>));
        NonNull::from(Box::leak(Box::new(Export(
            managed,
            [shape, strides],
            Arc::clone(&self.owner),
        ))))
        .cast()
    }

    /// The address and count of the elements, or what keeps them from being a slice on `device`.
    pub(super) fn elements<T: Number>(
        &self,
        device: &Device,
        write: bool,
    ) -> Result<(*mut T, usize), String> {
        let Self { shape, dl_device, data_type, .. } = self;
        if *data_type != T::TYPE {
            return Err(format!("has dtype {data_type}, not {}; convert it first", T::TYPE));
        }
        if dl_device_of(device).ok() != Some(*dl_device) {
            let (kind, index) = (device.kind(), device.properties().index);
            return Err(format!(
                "is on device {dl_device}, and the work is on {kind}:{index}; move it there"
            ));
        }
        let len =
            element_count(shape).ok_or_else(|| format!("has the impossible shape {shape:?}"))?;
        let expected = row_major(shape);
        let matters = |axis: &usize| len > 0 && shape[*axis] > 1;
        if let Some(strides) = &self.strides
            && (0..shape.len()).filter(matters).any(|axis| strides[axis] != expected[axis])
        {
            return Err(format!(
                "has strides {strides:?}, where shape {shape:?} is contiguous with {expected:?}; \
                 make it contiguous first"
            ));
        }
        if write && self.flags & abi::READ_ONLY != 0 {
            return Err("is read-only; pass a copy".into());
        }
        Ok((ptr::with_exposed_provenance_mut(self.address), len))
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({}{:?} on {})", self.data_type, self.shape, self.dl_device)
    }
}

fn element_count(shape: &[usize]) -> Option<usize> {
    let len = |count: usize, &len| i64::try_from(len).ok().and(count.checked_mul(len));
    shape.iter().try_fold(1, len)
}

pub(super) fn row_major(shape: &[usize]) -> Axes<i64> {
    let stride = |axis| shape[axis + 1..].iter().fold(1i64, |n, &len| n.saturating_mul(len as i64));
    (0..shape.len()).map(stride).collect()
}

fn dl_device_of(device: &Device) -> Result<DlDevice> {
    match device.kind() {
        DeviceKind::Cuda => {
            Ok(DlDevice { kind: DlDevice::CUDA, index: device.properties().index as i32 })
        }
        DeviceKind::Cpu => Ok(DlDevice { kind: DlDevice::CPU, index: 0 }),
        _ => {
            let message = format!("memory on {device} cannot be shared by DLPack; download it");
            Err(Error::new(ErrorKind::Unsupported, message))
        }
    }
}

fn invalid(problem: String) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("cannot exchange a tensor: {problem}"))
}
