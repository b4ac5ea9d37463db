//! glam's vectors, quaternions and matrices as plain data.

use glam::*;

use crate::plain::opaque;
use crate::{AnyBits, Plain};

macro_rules! plain {
    ($($name:ident: $lanes:literal x $lane:ty),*; $($padded:ident),*) => {
        $(
            // SAFETY: it holds only numbers.
            unsafe impl Plain for $name {
                opaque!(stringify!($name));
                const PADDED: bool = false;
                const __ANY_BITS: bool = true;
            }
            // SAFETY: any bits are numbers, and the assertion shows that there is no padding.
            unsafe impl AnyBits for $name {}
            const _: () = assert!(size_of::<$name>() == $lanes * size_of::<$lane>());
        )*
        $(
            // SAFETY: it holds only numbers and padding.
            unsafe impl Plain for $padded {
                opaque!(stringify!($padded));
            }
        )*
    };
}

plain!(
    Vec2: 2 x f32, Vec3: 3 x f32, Vec4: 4 x f32, Quat: 4 x f32,
    Mat2: 4 x f32, Mat3: 9 x f32, Mat4: 16 x f32,
    DVec2: 2 x f64, DVec3: 3 x f64, DVec4: 4 x f64, DQuat: 4 x f64,
    DMat2: 4 x f64, DMat3: 9 x f64, DMat4: 16 x f64, DAffine2: 6 x f64, DAffine3: 12 x f64,
    IVec2: 2 x i32, IVec3: 3 x i32, IVec4: 4 x i32,
    UVec2: 2 x u32, UVec3: 3 x u32, UVec4: 4 x u32;
    Vec3A, Mat3A, Affine2, Affine3A
);
