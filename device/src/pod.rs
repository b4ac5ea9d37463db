//! bytemuck's `Pod` types as plain data.

use core::ops::{Deref, DerefMut};

use bytemuck::{Pod, TransparentWrapper, Zeroable};

use crate::{AnyBits, Plain};

/// Makes another crate's `bytemuck::Pod` type [`Plain`]. Your own types can derive that instead.
///
/// It is a `bytemuck::TransparentWrapper`, so slices convert both ways without a copy.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PlainPod<T>(pub T);

// SAFETY: a `Pod` holds no pointer and no interior mutability.
unsafe impl<T: Pod + Send + Sync> Plain for PlainPod<T> {
    crate::plain::opaque!("PlainPod");
    const PADDED: bool = false;
    const __ANY_BITS: bool = true;
}
// SAFETY: a `Pod` allows every bit pattern, and has no padding.
unsafe impl<T: Pod + Send + Sync> AnyBits for PlainPod<T> {}
// SAFETY: it is `repr(transparent)`, and adds no rule.
unsafe impl<T> TransparentWrapper<T> for PlainPod<T> {}
// SAFETY: as above.
unsafe impl<T: Zeroable> Zeroable for PlainPod<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Pod for PlainPod<T> {}

impl<T> Deref for PlainPod<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for PlainPod<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
