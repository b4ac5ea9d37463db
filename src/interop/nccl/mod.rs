//! NCCL's collectives on our buffers, in a stream's order.
//!
//! Each rank is a process or a thread with a GPU of its own. One makes an [`Id`], sends it to the
//! others by any means, such as MPI, and all of them [`join`](Communicator::join).

mod library;

use std::ffi::{c_int, c_void};
use std::{fmt, ptr};

use library::{Comm, Nccl};

use super::Number;
use super::number::DataType;
use crate::{
    DeviceSlice, DeviceSliceMut, Error, ErrorKind, Readable, Result, Stream, Writable, cuda,
};

/// NCCL's code for bytes, as which any type can be moved.
const BYTES: c_int = 1;

/// What the ranks of one group find each other by.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Id(pub [u8; 128]);

impl Id {
    /// Starts a new group, which this process listens for.
    pub fn new() -> Result<Self> {
        let (nccl, mut id) = (Nccl::get()?, Self([0; 128]));
        // SAFETY: `id` is writable.
        nccl.check("start a group", unsafe { (nccl.ncclGetUniqueId)(&mut id) })?;
        Ok(id)
    }
}

/// How the ranks' values are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum.
    Sum = 0,
    /// Their product.
    Product = 1,
    /// The greatest.
    Max = 2,
    /// The least.
    Min = 3,
    /// Their mean.
    Mean = 4,
}

/// One rank's place in a group. Each collective is queued on its stream, like a launch.
///
/// Failed data is never sent: the call gives its error and queues nothing. To know that, it waits
/// for the kernels that are writing its buffers.
pub struct Communicator {
    nccl: &'static Nccl,
    raw: Comm,
    stream: Stream,
    rank: usize,
    ranks: usize,
}

// SAFETY: NCCL lets any one thread at a time use a communicator.
unsafe impl Send for Communicator {}

impl Communicator {
    /// Joins the group `id` as `rank` of `ranks`, and blocks until all have joined.
    ///
    /// # Safety
    /// `id` came from [`Id::new`], and every rank makes the same collectives in the same order, with
    /// the same types and lengths. NCCL does not check that, and ranks write into each other's memory.
    pub unsafe fn join(stream: &Stream, id: Id, rank: usize, ranks: usize) -> Result<Self> {
        if rank >= ranks || ranks > c_int::MAX as usize {
            return Err(invalid(format!(
                "cannot join as rank {rank} of {ranks}; ranks count from 0"
            )));
        }
        cuda::context_handle(stream.device())?;
        let (nccl, mut raw) = (Nccl::get()?, ptr::null_mut());
        // SAFETY: the device's context is current, `raw` is writable, and `id` is the caller's duty.
        let status =
            unsafe { (nccl.ncclCommInitRank)(&mut raw, ranks as c_int, id, rank as c_int) };
        nccl.check("join the group", status)?;
        Ok(Self { nccl, raw, stream: stream.clone(), rank, ranks })
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks the group has.
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// Replaces each of `values`, on every rank, by its reduction over all ranks.
    pub fn all_reduce<'a, T: Number>(
        &mut self,
        values: impl Writable<'a, Item = T>,
        how: Reduction,
    ) -> Result<()> {
        let (values, kind) = (DeviceSliceMut::from_writable(values), arithmetic_type::<T>()?);
        let len = values.len();
        // SAFETY: both addresses are of `len` elements.
        self.queue("all-reduce", None, values, |from, to, stream| unsafe {
            (self.nccl.ncclAllReduce)(from, to, len, kind, how as c_int, self.raw, stream)
        })
    }

    /// Reduces `whole` over all ranks, and gives each rank its own equal `part` of the result.
    pub fn reduce_scatter<'a, 'b, T: Number>(
        &mut self,
        whole: impl Readable<'a, Item = T>,
        part: impl Writable<'b, Item = T>,
        how: Reduction,
    ) -> Result<()> {
        let (whole, part) =
            (DeviceSlice::from_readable(whole), DeviceSliceMut::from_writable(part));
        let (len, kind) =
            (self.part_len("reduce-scatter", whole.len(), part.len())?, arithmetic_type::<T>()?);
        // SAFETY: `from` has `len` elements for each rank, and `to` has `len`.
        self.queue("reduce-scatter", Some(whole), part, |from, to, stream| unsafe {
            (self.nccl.ncclReduceScatter)(from, to, len, kind, how as c_int, self.raw, stream)
        })
    }

    /// Joins every rank's `part`, in the order of the ranks, into `whole` on every rank.
    pub fn all_gather<'a, 'b, T: crate::Plain>(
        &mut self,
        part: impl Readable<'a, Item = T>,
        whole: impl Writable<'b, Item = T>,
    ) -> Result<()> {
        let (part, whole) =
            (DeviceSlice::from_readable(part), DeviceSliceMut::from_writable(whole));
        let bytes = self.part_len("all-gather", whole.len(), part.len())? * size_of::<T>();
        // SAFETY: `from` has `bytes`, and `to` has that many for each rank.
        self.queue("all-gather", Some(part), whole, |from, to, stream| unsafe {
            (self.nccl.ncclAllGather)(from, to, bytes, BYTES, self.raw, stream)
        })
    }

    /// Replaces `values`, on every rank, by those of the rank `root`.
    pub fn broadcast<'a, T: crate::Plain>(
        &mut self,
        values: impl Writable<'a, Item = T>,
        root: usize,
    ) -> Result<()> {
        if root >= self.ranks {
            let ranks = self.ranks;
            return Err(invalid(format!(
                "cannot broadcast from rank {root}; choose one below {ranks}"
            )));
        }
        let values = DeviceSliceMut::from_writable(values);
        let bytes = values.len() * size_of::<T>();
        // SAFETY: both addresses are of `bytes`.
        self.queue("broadcast", None, values, |from, to, stream| unsafe {
            (self.nccl.ncclBroadcast)(from, to, bytes, BYTES, root as c_int, self.raw, stream)
        })
    }

    fn part_len(&self, operation: &str, whole: usize, part: usize) -> Result<usize> {
        if part.checked_mul(self.ranks) != Some(whole) {
            return Err(invalid(format!(
                "cannot {operation} parts of {part} elements over {} ranks with a whole of {whole}; \
                 make the whole as long as all the parts",
                self.ranks
            )));
        }
        Ok(part)
    }

    /// Queues a collective, which works in place if there is no `from`.
    fn queue<T: crate::Plain>(
        &self,
        operation: &str,
        from: Option<DeviceSlice<'_, T>>,
        to: DeviceSliceMut<'_, T>,
        collective: impl FnOnce(*const c_void, *mut c_void, *mut c_void) -> c_int,
    ) -> Result<()> {
        self.stream.lend(|lender| {
            let to = lender.write(to)?;
            let from = from.map_or(Ok(to.cast_const()), |from| lender.read(from))?;
            let status = collective(from.cast(), to.cast(), cuda::stream_handle(&self.stream)?);
            self.nccl.check(operation, status)
        })
    }
}

/// Waits for the collectives that are queued.
impl Drop for Communicator {
    fn drop(&mut self) {
        // SAFETY: this is its last use, and NCCL lets its work finish.
        unsafe { (self.nccl.ncclCommDestroy)(self.raw) };
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Communicator(rank {} of {} on {})", self.rank, self.ranks, self.stream.device())
    }
}

/// The `ncclDataType_t` of `T`.
fn arithmetic_type<T: Number>() -> Result<c_int> {
    Ok(match (T::TYPE.code, T::TYPE.bits) {
        (DataType::INT, 8) => 0,
        (DataType::UINT, 8) => BYTES,
        (DataType::INT, 32) => 2,
        (DataType::UINT, 32) => 3,
        (DataType::INT, 64) => 4,
        (DataType::UINT, 64) => 5,
        (DataType::FLOAT, 16) => 6,
        (DataType::FLOAT, 32) => 7,
        (DataType::FLOAT, 64) => 8,
        (DataType::BFLOAT, 16) => 9,
        _ => return Err(invalid(format!("NCCL cannot reduce {}; widen it to 32 bits", T::TYPE))),
    })
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
