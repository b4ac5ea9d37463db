//! The tensor memory accelerator, by which one thread moves a whole [`Tile`] between a matrix and
//! shared memory. Parts of a tile outside the matrix load as zeros, and are not stored.
//!
//! The host describes the matrix with `warpsmith::cuda::TensorMap`.

use core::marker::PhantomData;

use warpsmith_image::abi::ParamKind;

use super::{Barrier, Tile, arch, shared_address};
use crate::param::{Param, SafeParam};
use crate::position::ThreadPosition;
use crate::{AnyBits, Plain, Shared};

/// The driver's `CUtensorMap`, and what it describes.
#[doc(hidden)]
#[repr(C, align(64))]
#[derive(Clone, Copy)]
pub struct RawTensorMap {
    pub encoded: [u64; 16],
    pub address: usize,
    pub rows: usize,
    pub cols: usize,
    pub stride: usize,
}

// SAFETY: it holds only numbers.
unsafe impl Plain for RawTensorMap {}

macro_rules! maps {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'k, T, const ROWS: usize, const COLS: usize>(&'k RawTensorMap, PhantomData<T>);

        // SAFETY: the kernel reads only the raw value itself; the copy engine reaches the matrix.
        unsafe impl<'k, T: AnyBits, const ROWS: usize, const COLS: usize> Param<'k>
            for $name<'k, T, ROWS, COLS>
        {
            type Raw = RawTensorMap;
            type Data = RawTensorMap;
            const KIND: ParamKind = ParamKind::Constant;

            #[inline(always)]
            unsafe fn from_raw(raw: &'k RawTensorMap, _: ThreadPosition) -> Self {
                Self(raw, PhantomData)
            }
        }

        // SAFETY: all that reaches the matrix is `unsafe`.
        unsafe impl<T, const ROWS: usize, const COLS: usize> SafeParam for $name<'_, T, ROWS, COLS> {}

        impl<T, const ROWS: usize, const COLS: usize> $name<'_, T, ROWS, COLS> {
            /// The rows of the matrix.
            #[inline(always)]
            pub fn rows(self) -> usize {
                self.0.rows
            }

            /// The columns of the matrix.
            #[inline(always)]
            pub fn cols(self) -> usize {
                self.0.cols
            }

            /// The elements from the start of one row to the start of the next.
            #[inline(always)]
            pub fn stride(self) -> usize {
                self.0.stride
            }

            /// The address of the first element.
            #[inline(always)]
            pub fn as_ptr(self) -> *const T {
                core::ptr::with_exposed_provenance(self.0.address)
            }

            /// Fetches the map into its cache, which shortens the first copy.
            #[inline(always)]
            pub fn prefetch(self) {
                // SAFETY: it is a hint about a valid map.
                unsafe { ptx!(Tma, "prefetch.tensormap [{}];", in(reg64) self.0) }
            }
        }
    )*};
}

maps! {
    /// A kernel parameter: a matrix from which tiles of `ROWS` by `COLS` are loaded.
    Source;
    /// A kernel parameter: a matrix to which tiles of `ROWS` by `COLS` are stored. Its rows are a
    /// multiple of 16 bytes long.
    Sink;
}

impl<T: AnyBits, const ROWS: usize, const COLS: usize> Source<'_, T, ROWS, COLS> {
    /// Starts to load the tile whose corner is at `(row, col)`. When it has come, its
    /// [`Tile::BYTES`] count on `barrier`.
    ///
    /// # Safety
    /// The barrier's current phase expects those bytes, and the block waits for it before it ends.
    /// `col` is a multiple of 16 bytes.
    #[inline(always)]
    pub unsafe fn load(
        self,
        (row, col): (i32, i32),
        to: &Shared<Tile<T, ROWS, COLS>>,
        barrier: Barrier<'_>,
    ) {
        macro_rules! load_to {
            ($space:literal, $note:literal) => {
                ptx!(
                    Tma,
                    concat!(
                        "cp.async.bulk.tensor.2d.shared::",
                        $space,
                        ".global.mbarrier::complete_tx::bytes [{}], [{}, {{{}, {}}}], [{}];",
                        $note
                    ),
                    in(reg32) shared_address(to),
                    in(reg64) self.0,
                    in(reg32) col,
                    in(reg32) row,
                    in(reg32) barrier.address,
                )
            };
        }
        // On `sm_120` the cluster's form is a call into the driver, which takes gigabytes for it.
        // The block's form needs PTX 8.6, which only code for `sm_100` and later declares; in older
        // code the host changes the loads that bear this note.
        // SAFETY: the map is for tiles of this type; the rest is the caller's promise.
        unsafe {
            if arch() >= 100 {
                load_to!("cta", "")
            } else {
                load_to!("cluster", " // into this block")
            }
        }
    }

    /// A [`load`](Self::load) that reads the tile once, and delivers it to the same place and
    /// barrier in each of the cluster's blocks whose bit is set in `ranks`.
    ///
    /// # Safety
    /// As for [`load`](Self::load), in each of those blocks.
    #[inline(always)]
    pub unsafe fn multicast(
        self,
        (row, col): (i32, i32),
        to: &Shared<Tile<T, ROWS, COLS>>,
        barrier: Barrier<'_>,
        ranks: u16,
    ) {
        // SAFETY: as in `load`.
        unsafe {
            ptx!(
                Tma,
                "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes\
                 .multicast::cluster [{}], [{}, {{{}, {}}}], [{}], {};",
                in(reg32) shared_address(to),
                in(reg64) self.0,
                in(reg32) col,
                in(reg32) row,
                in(reg32) barrier.address,
                in(reg16) ranks,
            )
        }
    }
}

impl<T: AnyBits, const ROWS: usize, const COLS: usize> Sink<'_, T, ROWS, COLS> {
    /// Starts to store a tile with its corner at `(row, col)`. The threads that wrote it must have
    /// called [`publish`], and then synced with this one.
    ///
    /// # Safety
    /// This thread calls [`commit`] and [`wait_read`] before the block ends. Neither coordinate is
    /// negative, `col` is a multiple of 16 bytes, and nothing else uses those elements meanwhile.
    #[inline(always)]
    pub unsafe fn store(self, (row, col): (i32, i32), from: &Shared<Tile<T, ROWS, COLS>>) {
        // SAFETY: the map is for tiles of this type; the rest is the caller's promise.
        unsafe {
            ptx!(
                Tma,
                "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [{}, {{{}, {}}}], [{}];",
                in(reg64) self.0,
                in(reg32) col,
                in(reg32) row,
                in(reg32) shared_address(from),
            )
        }
    }
}

/// Shows this thread's writes to shared memory to the copy engine and to `wgmma`.
#[inline(always)]
pub fn publish() {
    // SAFETY: it only orders.
    unsafe { ptx!(Tma, "fence.proxy.async.shared::cta;") }
}

/// Closes the group of the stores that this thread has started since the last call.
#[inline(always)]
pub fn commit() {
    // SAFETY: it only marks a point.
    unsafe { ptx!(Tma, "cp.async.bulk.commit_group;") }
}

/// Waits until at most the newest `PENDING` of this thread's groups still read their tiles.
#[inline(always)]
pub fn wait_read<const PENDING: usize>() {
    // SAFETY: it only waits.
    unsafe { ptx!(Tma, "cp.async.bulk.wait_group.read {};", const PENDING) }
}
