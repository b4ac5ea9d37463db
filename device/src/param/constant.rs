use core::ops::Deref;

use warpsmith_image::abi::ParamKind;

use super::{Param, SafeParam};
use crate::Plain;
use crate::position::ThreadPosition;

/// A parameter that stays in constant memory, where threads that read the same element share one
/// access. The host passes `&value`, and may pass another at each launch.
///
/// All of a kernel's parameters together must fit in 4 KiB. For a larger table that never
/// changes, see [`constant`](macro@crate::constant).
#[derive(Clone, Copy, Debug)]
pub struct Constant<'k, T>(&'k T);

impl<T> Deref for Constant<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0
    }
}

// SAFETY: it only reads the raw value.
#[diagnostic::do_not_recommend]
unsafe impl<'k, T: Plain> Param<'k> for Constant<'k, T> {
    type Raw = T;
    type Data = T;
    const KIND: ParamKind = ParamKind::Constant;

    #[inline(always)]
    unsafe fn from_raw(raw: &'k T, _: ThreadPosition) -> Self {
        Self(raw)
    }
}

// SAFETY: as above.
unsafe impl<T: Plain> SafeParam for Constant<'_, T> {}
