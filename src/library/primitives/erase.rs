//! Lets types of one size share a kernel.

use std::any::TypeId;
use std::marker::PhantomData;

use warpsmith_device::launch::Region;

use crate::{AnyBits, DeviceSlice, DeviceSliceMut, Readable, Writable};

/// Whether a `T` can be moved as a `U`.
pub(super) const fn moves_as<T: AnyBits, U: AnyBits>() -> bool {
    size_of::<T>() == size_of::<U>()
        && align_of::<T>() == align_of::<U>()
        && !T::PADDED
        && !U::PADDED
}

/// Makes the call with `U` as the unsigned integer that `T` moves as, or else as `T` itself.
macro_rules! by_size {
    ($element:ident as U => $function:ident::<$first:ty, U $(, $third:ty)?> $arguments:tt) => {
        if const { super::erase::moves_as::<$element, u8>() } {
            $function::<$first, u8 $(, $third)?> $arguments
        } else if const { super::erase::moves_as::<$element, u16>() } {
            $function::<$first, u16 $(, $third)?> $arguments
        } else if const { super::erase::moves_as::<$element, u32>() } {
            $function::<$first, u32 $(, $third)?> $arguments
        } else if const { super::erase::moves_as::<$element, u64>() } {
            $function::<$first, u64 $(, $third)?> $arguments
        } else {
            $function::<$first, $element $(, $third)?> $arguments
        }
    };
}
pub(super) use by_size;

/// Unlike [`DeviceSlice::cast`], this compiles for every pair of types, as the branches of
/// [`by_size`] that are not taken must.
pub(super) fn retype<T: AnyBits, U: AnyBits>(items: DeviceSlice<'_, T>) -> DeviceSlice<'_, U> {
    DeviceSlice::from_readable(Retyped::new::<T>(items.region()))
}

pub(super) fn retype_mut<T: AnyBits, U: AnyBits>(
    items: DeviceSliceMut<'_, T>,
) -> DeviceSliceMut<'_, U> {
    DeviceSliceMut::from_writable(Retyped::new::<T>(items.region()))
}

struct Retyped<'a, U>(Region<'a>, PhantomData<U>);

impl<'a, U: AnyBits> Retyped<'a, U> {
    fn new<T: AnyBits>(region: Region<'a>) -> Self {
        assert!(moves_as::<T, U>() || TypeId::of::<T>() == TypeId::of::<U>());
        Self(region, PhantomData)
    }
}

// SAFETY: the region is that of a slice of a type with the same layout and the same valid values.
unsafe impl<'a, U: AnyBits> Readable<'a> for Retyped<'a, U> {
    type Item = U;

    fn region(self) -> Region<'a> {
        self.0
    }
}

// SAFETY: only `retype_mut` uses it as such, and that consumes a mutable slice.
unsafe impl<'a, U: AnyBits> Writable<'a> for Retyped<'a, U> {}
