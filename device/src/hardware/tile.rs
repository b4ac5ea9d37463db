use core::mem::transmute_copy;

use warpsmith_image::layout::TypeInfo;

use crate::{AnyBits, Plain, Shared};

/// `ROWS` by `COLS` elements in shared memory, laid out as [`tma`](super::tma) and the tensor cores
/// want them. Get some with `shared![Tile<T, ROWS, COLS>; N]`.
///
/// If a row has exactly 128 bytes, its 16-byte pieces are shuffled so that a column spreads over
/// all banks: CUDA's 128-byte swizzle. The methods on `Shared<Tile<..>>` hide that.
#[repr(C, align(1024))]
#[derive(Clone, Copy)]
pub struct Tile<T, const ROWS: usize, const COLS: usize>([[T; COLS]; ROWS]);

// SAFETY: it holds only plain data.
unsafe impl<T: Plain, const ROWS: usize, const COLS: usize> Plain for Tile<T, ROWS, COLS> {
    const __TYPE: &'static TypeInfo =
        &TypeInfo::new::<Self>("Tile", &[T::LAYOUT, COLS as u64], &[], &[]);
    const __ANY_BITS: bool = T::__ANY_BITS;
}

// SAFETY: any bits are valid for the elements, and only they are written.
unsafe impl<T: AnyBits, const ROWS: usize, const COLS: usize> AnyBits for Tile<T, ROWS, COLS> {
    #[inline(always)]
    unsafe fn write_fields(self, to: *mut Self) {
        // SAFETY: the elements come first.
        unsafe { self.0.write_fields(to.cast()) }
    }
}

impl<T, const ROWS: usize, const COLS: usize> Tile<T, ROWS, COLS> {
    /// The bytes that one load of this tile counts on a [`Barrier`](super::Barrier).
    pub const BYTES: usize = ROWS * COLS * size_of::<T>();
    /// Whether the rows are swizzled.
    pub const IS_SWIZZLED: bool = COLS * size_of::<T>() == 128;
}

impl<T: AnyBits, const ROWS: usize, const COLS: usize> Shared<Tile<T, ROWS, COLS>> {
    /// The element at `row` and `col`. Panics if there is none such.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, row: usize, col: usize) -> &Shared<T> {
        const { assert!(16usize.is_multiple_of(size_of::<T>()), "unfit element type") };
        // SAFETY: the tile starts with these elements, and `Shared` is transparent.
        let cells = unsafe { &*self.as_ptr().cast::<[[Shared<T>; COLS]; ROWS]>() };
        let swizzle = if Tile::<T, ROWS, COLS>::IS_SWIZZLED { row % 8 * (COLS / 8) } else { 0 };
        &cells[row][col ^ swizzle]
    }

    /// Writes 4, 8 or 16 bytes of `row` in one access.
    ///
    /// # Panics
    /// If `col` is not a multiple of `N`, or the place is outside the tile.
    #[inline(always)]
    #[track_caller]
    pub fn store<const N: usize>(&self, row: usize, col: usize, values: [T; N]) {
        const {
            assert!(matches!(size_of::<[T; N]>(), 4 | 8 | 16), "store 4, 8 or 16 bytes");
            assert!(COLS.is_multiple_of(N) && !T::PADDED, "the values do not divide a row");
        }
        assert!(col.is_multiple_of(N), "the column is not a multiple of the number of values");
        let first = self.at(row, col).as_ptr();
        // SAFETY: the run is aligned to its size, so it lies within one piece of one row.
        unsafe {
            match const { size_of::<[T; N]>() } {
                4 => first.cast::<u32>().write(transmute_copy(&values)),
                8 => first.cast::<u64>().write(transmute_copy(&values)),
                _ => first.cast::<u128>().write(transmute_copy(&values)),
            }
        }
    }
}
