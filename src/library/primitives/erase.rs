//! Lets types of one size share a kernel.

use crate::{AnyBits, DeviceSlice, DeviceSliceMut};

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

/// The elements as `U`s, which `T` is or [moves as](moves_as).
pub(super) fn retype<T: AnyBits, U: AnyBits>(items: DeviceSlice<'_, T>) -> DeviceSlice<'_, U> {
    items.retype().expect("the types are alike")
}

pub(super) fn retype_mut<T: AnyBits, U: AnyBits>(
    items: DeviceSliceMut<'_, T>,
) -> DeviceSliceMut<'_, U> {
    items.retype().expect("the types are alike")
}
