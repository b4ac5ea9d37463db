//! What a stage can hold.

use warpsmith_image::abi::PRODUCERS;

use crate::tile::shared::{PANEL, RUN, Run, Storage};
use crate::tile::{Element, Patch, SharedTile, each};

/// What one stage of a [`Pipeline`](super::Pipeline) holds: a [`Patch`], or a tuple of up to four. It is sealed.
pub trait Loads: sealed::Loads {
    /// The same in shared memory.
    type Tiles<'a>;

    /// # Safety
    /// As for `copy`.
    #[doc(hidden)]
    unsafe fn tiles<'a>(stage: *mut u8) -> Self::Tiles<'a>;
}

pub(in crate::tile) mod sealed {
    use super::Run;

    pub trait Loads: Copy {
        /// A multiple of 1024.
        const BYTES: usize;

        /// Has each thread start on its share.
        ///
        /// # Safety
        /// `stage` has `BYTES` of shared memory, and is aligned to 1024.
        unsafe fn copy(self, stage: *mut u8);

        /// Whether it all lies within its tensors, in aligned rows.
        fn is_whole(self) -> bool;

        /// The same as `copy`, with no branch, so that all loads are under way at once.
        ///
        /// # Safety
        /// As for `copy`, and it is whole.
        unsafe fn copy_whole(self, stage: *mut u8);

        /// The runs that each thread loads.
        fn share() -> usize;

        /// Reads this thread's share.
        ///
        /// # Safety
        /// It is whole, and `runs` has room for the share.
        unsafe fn read(self, runs: *mut Run);

        /// Stores the share that has been read.
        ///
        /// # Safety
        /// As for `copy` and `read`.
        unsafe fn write(stage: *mut u8, runs: *const Run);

        /// Whether TMA can load it all.
        fn is_mapped(self) -> bool;

        /// Has the producer of this `rank` write its share, element by element.
        ///
        /// # Safety
        /// As for `copy`.
        unsafe fn gather(self, stage: *mut u8, rank: usize);

        /// Has TMA start on it all.
        ///
        /// # Safety
        /// It is mapped, `stage` is the shared address of one as for `copy`, and its barrier `full`
        /// expects `BYTES`.
        unsafe fn fetch(self, stage: u32, full: u32);
    }
}

impl<T: Element, const ROWS: usize, const COLS: usize> sealed::Loads for Patch<'_, T, ROWS, COLS> {
    const BYTES: usize = Storage::<T, ROWS, COLS>::BYTES;

    #[inline(always)]
    unsafe fn copy(self, stage: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { Storage::new(stage) }.start_load(self);
    }

    #[inline(always)]
    fn is_whole(self) -> bool {
        Patch::is_whole(&self, RUN)
    }

    #[inline(always)]
    unsafe fn copy_whole(self, stage: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { Storage::<T, ROWS, COLS>::new(stage).start_runs(self.whole_extent()) };
    }

    #[inline(always)]
    fn share() -> usize {
        Storage::<T, ROWS, COLS>::share()
    }

    #[inline(always)]
    unsafe fn read(self, runs: *mut Run) {
        // SAFETY: the caller's promise.
        unsafe { Storage::<T, ROWS, COLS>::read_runs(self.whole_extent(), runs) };
    }

    #[inline(always)]
    unsafe fn write(stage: *mut u8, runs: *const Run) {
        // SAFETY: the caller's promise.
        unsafe { Storage::<T, ROWS, COLS>::new(stage).write_runs(runs) };
    }

    #[inline(always)]
    fn is_mapped(self) -> bool {
        self.1.is_mapped::<T>()
    }

    #[inline(always)]
    unsafe fn gather(self, stage: *mut u8, rank: usize) {
        // SAFETY: the caller's promise.
        unsafe { Storage::new(stage) }.gather(self, rank, PRODUCERS as usize);
    }

    #[inline(always)]
    unsafe fn fetch(self, stage: u32, full: u32) {
        // SAFETY: the caller's promise. A box is one whole panel, even where the tile's rows end sooner.
        each(Self::BYTES / (ROWS * PANEL), |panel| unsafe {
            self.1.load::<T>(panel, stage + (panel * ROWS * PANEL) as u32, full);
        });
    }
}

impl<T: Element, const ROWS: usize, const COLS: usize> Loads for Patch<'_, T, ROWS, COLS> {
    type Tiles<'a> = SharedTile<'a, T, ROWS, COLS>;

    #[inline(always)]
    unsafe fn tiles<'a>(stage: *mut u8) -> Self::Tiles<'a> {
        // SAFETY: the caller's promise.
        unsafe { Storage::new(stage) }.tile()
    }
}

/// Where the next part starts, which has this `size`.
#[inline(always)]
fn advance(offset: &mut usize, size: usize) -> usize {
    core::mem::replace(offset, *offset + size)
}

macro_rules! tuples {
    ($($($part:ident $index:tt),*;)*) => {$(
        #[allow(unused, reason = "the empty tuple does nothing")]
        impl<$($part: Loads),*> sealed::Loads for ($($part,)*) {
            const BYTES: usize = 0 $(+ $part::BYTES)*;

            #[inline(always)]
            unsafe fn copy(self, stage: *mut u8) {
                let offset = &mut 0;
                // SAFETY: the parts lie one after another.
                unsafe { $(self.$index.copy(stage.add(advance(offset, $part::BYTES)));)* }
            }

            #[inline(always)]
            fn is_whole(self) -> bool {
                true $(& self.$index.is_whole())*
            }

            #[inline(always)]
            unsafe fn copy_whole(self, stage: *mut u8) {
                let offset = &mut 0;
                // SAFETY: as in `copy`.
                unsafe { $(self.$index.copy_whole(stage.add(advance(offset, $part::BYTES)));)* }
            }

            #[inline(always)]
            fn share() -> usize {
                0 $(+ $part::share())*
            }

            #[inline(always)]
            unsafe fn read(self, runs: *mut Run) {
                let run = &mut 0;
                // SAFETY: the shares lie one after another.
                unsafe { $(self.$index.read(runs.add(advance(run, $part::share())));)* }
            }

            #[inline(always)]
            unsafe fn write(stage: *mut u8, runs: *const Run) {
                let (offset, run) = (&mut 0, &mut 0);
                // SAFETY: as in `copy` and `read`.
                unsafe {
                    $($part::write(
                        stage.add(advance(offset, $part::BYTES)),
                        runs.add(advance(run, $part::share())),
                    );)*
                }
            }

            #[inline(always)]
            fn is_mapped(self) -> bool {
                true $(& self.$index.is_mapped())*
            }

            #[inline(always)]
            unsafe fn gather(self, stage: *mut u8, rank: usize) {
                let offset = &mut 0;
                // SAFETY: as in `copy`.
                unsafe { $(self.$index.gather(stage.add(advance(offset, $part::BYTES)), rank);)* }
            }

            #[inline(always)]
            unsafe fn fetch(self, stage: u32, full: u32) {
                let offset = &mut 0;
                // SAFETY: as in `copy`.
                unsafe { $(self.$index.fetch(stage + advance(offset, $part::BYTES) as u32, full);)* }
            }
        }

        #[allow(unused, clippy::unused_unit, reason = "the empty tuple does nothing")]
        impl<$($part: Loads),*> Loads for ($($part,)*) {
            type Tiles<'a> = ($($part::Tiles<'a>,)*);

            #[inline(always)]
            unsafe fn tiles<'a>(stage: *mut u8) -> Self::Tiles<'a> {
                let offset = &mut 0;
                // SAFETY: as in `copy`.
                unsafe { ($($part::tiles(stage.add(advance(offset, $part::BYTES))),)*) }
            }
        }
    )*};
}

tuples! {
    ;
    A 0;
    A 0, B 1;
    A 0, B 1, C 2;
    A 0, B 1, C 2, D 3;
}
