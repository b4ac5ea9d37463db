//! Pushing to a vector from a kernel.

use core::marker::PhantomData;
use core::sync::atomic::Ordering;

use warpsmith_image::abi::ParamKind;

use crate::param::{Param, SafeParam};
use crate::position::ThreadPosition;
use crate::{Atomic, Plain};

/// The end of a `DeviceVec`, to which any thread may push. The order of the pushes is not fixed.
///
/// The host passes the `Appender` that `DeviceVec::append_with` gives it, and learns there whether
/// all the pushes fitted.
///
/// ```
/// use warpsmith_device::prelude::*;
///
/// #[kernel]
/// pub fn positives(items: &[f32], found: Append<f32>) {
///     for i in thread::indices(items.len()) {
///         if items[i] > 0.0 {
///             found.push(items[i]);
///         }
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Append<'k, T> {
    raw: RawAppend<T>,
    borrow: PhantomData<&'k ()>,
}

#[doc(hidden)]
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawAppend<T> {
    spare: *mut T,
    room: usize,
    /// Counts all pushes, those that do not fit too.
    pushes: *mut u64,
}

impl<T: Plain> Append<'_, T> {
    /// Adds `item` to the vector, or only counts it if there is no room.
    #[inline(always)]
    pub fn push(&self, item: T) {
        let RawAppend { spare, room, pushes } = self.raw;
        // SAFETY: the counter lives for the launch, and kernels touch it only here.
        let index = unsafe { Atomic::<u64>::from_ptr(pushes) }.fetch_add(1, Ordering::Relaxed);
        if index < room as u64 {
            // SAFETY: the place exists, and no other push drew this index.
            unsafe { spare.add(index as usize).write(item) };
        }
    }
}

// SAFETY: `Shared` promises nothing about the memory.
#[diagnostic::do_not_recommend]
unsafe impl<'k, T: Plain> Param<'k> for Append<'k, T> {
    type Raw = RawAppend<T>;
    type Data = T;
    const KIND: ParamKind = ParamKind::Aliased;

    #[inline(always)]
    unsafe fn from_raw(raw: &'k Self::Raw, _: ThreadPosition) -> Self {
        Self { raw: *raw, borrow: PhantomData }
    }
}

// SAFETY: it never reads the vector, and writes each place from one thread.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain> SafeParam for Append<'_, T> {}

#[cfg(not(target_arch = "nvptx64"))]
pub use host::Appender;

#[cfg(not(target_arch = "nvptx64"))]
mod host {
    use super::{Append, PhantomData, Plain, RawAppend};
    use crate::launch::{Access, Arg, Call, Region};

    /// The argument for an [`Append`] parameter, from `DeviceVec::append_with`. Several launches
    /// may take it, and their pushes add up.
    #[derive(Clone, Copy, Debug)]
    pub struct Appender<'a, T> {
        spare: Region<'a>,
        pushes: Region<'a>,
        items: PhantomData<fn(T) -> T>,
    }

    impl<'a, T> Appender<'a, T> {
        /// # Safety
        /// `spare` is room for `T`s and `pushes` is one `u64`, both borrowed exclusively for `'a`.
        #[doc(hidden)]
        pub unsafe fn new(spare: Region<'a>, pushes: Region<'a>) -> Self {
            Self { spare, pushes, items: PhantomData }
        }
    }

    // SAFETY: both regions are declared as written, so launches that share them take turns.
    #[diagnostic::do_not_recommend]
    unsafe impl<'a, 'v: 'a, T: Plain> Arg<'a, Append<'static, T>> for Appender<'v, T> {
        #[inline]
        unsafe fn bind(self, call: &mut Call<'a>) {
            let spare = call.add_use::<T>(self.spare, Access::Write);
            let pushes = call.add_use::<u64>(self.pushes, Access::Write).data;
            // SAFETY: this is the parameter's raw value.
            unsafe { call.push(RawAppend { spare: spare.data, room: spare.len, pushes }) }
        }
    }
}
