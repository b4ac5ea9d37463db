//! Describes matrices to the tensor memory accelerator.

use std::marker::PhantomData;

use warpsmith_device::hardware::Tile;
use warpsmith_device::hardware::tma::{RawTensorMap, Sink, Source};
use warpsmith_device::launch::{Access, Region};
use warpsmith_device::{AnyBits, Arg, Call, Readable, Shaped, Writable};

use super::api::CUtensorMapDataType::*;
use super::api::CUtensorMapSwizzle::*;
use super::api::{
    CUtensorMap, CUtensorMapFloatOOBfill, CUtensorMapInterleave, CUtensorMapL2promotion,
};
use super::context::{Context, call};
use super::interop::backend;
use crate::memory::Memory;
use crate::stream::enqueue::matrix_region;
use crate::{Error, ErrorKind, Result};

/// A matrix in the memory `B`, cut into tiles of `ROWS` by `COLS`: the argument for a kernel's
/// [`Source`] or, if the memory is writable, [`Sink`].
///
/// The tile's size is inferred from the kernel: `kernel(TensorMap::new(x.matrix(rows, cols))?)`.
#[derive(Clone, Copy)]
pub struct TensorMap<'a, B, const ROWS: usize, const COLS: usize> {
    raw: RawTensorMap,
    region: Region<'a>,
    borrow: PhantomData<B>,
}

impl<'a, B: Readable<'a>, const ROWS: usize, const COLS: usize> TensorMap<'a, B, ROWS, COLS> {
    /// Describes `matrix`, which must be on a GPU of `sm_90` or later, not be empty, and have its
    /// rows start at multiples of 16 bytes.
    pub fn new(matrix: Shaped<B>) -> Result<Self> {
        let element_bytes = const {
            let size = size_of::<B::Item>();
            assert!(matches!((ROWS, COLS), (1..=256, 1..=256)), "a tile's sides are 1 to 256");
            assert!((COLS * size).is_multiple_of(16), "a tile's row is a multiple of 16 bytes");
            assert!(
                matches!(size, 1 | 2 | 4 | 8),
                "a tensor map's elements have 1, 2, 4 or 8 bytes"
            );
            size
        };
        let (rows, cols) = matrix.shape();
        let (region, stride) = matrix_region(matrix, "make a tensor map")?;
        let (address, pitch) = (region.address, stride.saturating_mul(size_of::<B::Item>()) as u64);
        let fits = |side| (1..=i32::MAX as usize).contains(&side);
        if !(fits(rows) && fits(cols) && (address | pitch).is_multiple_of(16) && pitch < 1 << 40) {
            return Err(Error::invalid(format!(
                "cannot make a tensor map of a {rows} x {cols} matrix at {address:#x} with rows \
                 {pitch} bytes apart; give it 1 to 2^31 - 1 rows and columns, and start each row \
                 at a multiple of 16 bytes"
            )));
        }
        let device = &Memory::of(region.memory).device;
        if device.properties().compute_capability.is_none_or(|(major, _)| major < 9) {
            let message = format!("{device} has no tensor maps; they need sm_90 or later");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }

        let description = Description {
            element_bytes,
            address,
            shape: [cols as u64, rows as u64],
            pitches: [element_bytes as u64, pitch],
            tile: [COLS as u32, ROWS as u32],
            is_swizzled: Tile::<B::Item, ROWS, COLS>::IS_SWIZZLED,
        };
        let encoded = description.encode(&backend(device)?.context)?.opaque;
        let raw = RawTensorMap { encoded, address: address as usize, rows, cols, stride };
        Ok(Self { raw, region, borrow: PhantomData })
    }
}

/// A tensor and its tiles, with the last axis first.
pub(super) struct Description<const N: usize> {
    /// 1, 2, 4 or 8.
    pub(super) element_bytes: usize,
    pub(super) address: u64,
    pub(super) shape: [u64; N],
    /// The bytes from one index to the next. The first is taken to be an element's.
    pub(super) pitches: [u64; N],
    pub(super) tile: [u32; N],
    pub(super) is_swizzled: bool,
}

impl<const N: usize> Description<N> {
    pub(super) fn encode(&self, context: &Context) -> Result<CUtensorMap> {
        // Unsigned integers move any bits unchanged.
        let element = match self.element_bytes {
            1 => CU_TENSOR_MAP_DATA_TYPE_UINT8,
            2 => CU_TENSOR_MAP_DATA_TYPE_UINT16,
            4 => CU_TENSOR_MAP_DATA_TYPE_UINT32,
            _ => CU_TENSOR_MAP_DATA_TYPE_UINT64,
        };
        let swizzle =
            if self.is_swizzled { CU_TENSOR_MAP_SWIZZLE_128B } else { CU_TENSOR_MAP_SWIZZLE_NONE };
        let mut map = CUtensorMap { opaque: [0; _] };
        // SAFETY: `map` is writable, and the arrays suit `N` axes.
        unsafe {
            call!(
                context,
                cuTensorMapEncodeTiled(
                    &mut map,
                    element,
                    N as u32,
                    std::ptr::with_exposed_provenance_mut(self.address as usize),
                    self.shape.as_ptr(),
                    self.pitches[1..].as_ptr(),
                    self.tile.as_ptr(),
                    [1; N].as_ptr(),
                    CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                    swizzle,
                    CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                    // What lies outside the tensor is read as zeros.
                    CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
                )
            )
        }?;
        Ok(map)
    }
}

macro_rules! args {
    ($($param:ident: $borrow:ident, $access:ident;)*) => {$(
        // SAFETY: the map is for this type of tile, and for memory that is borrowed as the kernel
        // uses it.
        unsafe impl<'a, T: AnyBits, B: $borrow<'a, Item = T>, const ROWS: usize, const COLS: usize>
            Arg<'a, $param<'static, T, ROWS, COLS>> for TensorMap<'a, B, ROWS, COLS>
        {
            unsafe fn bind(self, call: &mut Call<'a>) {
                // The hardware clips a store to 16 bytes, and would write past the end of a row.
                let (cols, bytes) = (self.raw.cols, self.raw.cols * size_of::<T>());
                if Access::$access == Access::Write && !bytes.is_multiple_of(16) {
                    call.reject(format!(
                        "its rows of {cols} elements have {bytes} bytes, and TMA stores 16 at a \
                         time; make the rows a multiple of that"
                    ));
                }
                call.add_use::<T>(self.region, Access::$access);
                call.note_shape((self.raw.rows, cols), self.region.len);
                // SAFETY: as above.
                unsafe { call.push(self.raw) }
            }
        }
    )*};
}

args! {
    Source: Readable, Read;
    Sink: Writable, Write;
}
