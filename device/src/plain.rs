//! Data that means the same on the host and on a device.

use core::marker::PhantomData;
use core::mem::{MaybeUninit, offset_of};

use warpsmith_image::layout::{FieldInfo, TypeInfo, VariantInfo};

/// Data that can be copied to a device as bytes: numbers, and arrays, tuples, structs and enums of
/// them. Use `#[derive(Clone, Copy, Plain)]`.
///
/// # Safety
/// The type holds no reference, pointer or interior mutability, and [`PADDED`](Self::PADDED) is
/// false only if all its bytes are always defined.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data, so it cannot go to a device",
    note = "put `#[derive(Clone, Copy, Plain)]` on your own structs and enums; references and pointers mean nothing on a device"
)]
pub unsafe trait Plain: Copy + Send + Sync + 'static {
    /// The layout, by which the two compilations are compared.
    #[doc(hidden)]
    const __TYPE: &'static TypeInfo = &TypeInfo::opaque::<Self>("_");
    /// Some value, from which an enum around this type makes one of each variant.
    #[doc(hidden)]
    const __SAMPLE: Option<Self> = None;
    /// A hash of the layout.
    #[doc(hidden)]
    const LAYOUT: u64 = Self::__TYPE.digest;
    /// Whether some of its bytes may be undefined, as padding is.
    const PADDED: bool = size_of::<Self>() > 0;
    /// Whether it is known to be [`AnyBits`], so that a panic may leave it half written.
    #[doc(hidden)]
    const __ANY_BITS: bool = false;
}

/// Plain data for which every bit pattern is a value, so that a race can garble it but no more.
///
/// `#[derive(Plain)]` implements this for a struct whose fields all have it. `bool`, `char` and
/// enums lack it.
///
/// # Safety
/// Every bit pattern is valid, and a type with padding overrides `write_fields`.
#[diagnostic::on_unimplemented(
    message = "not every bit pattern is a `{Self}`",
    note = "zeroed buffers, shared memory and shuffles hold numbers, and arrays, tuples and structs of numbers; use an integer in place of a `bool` or an enum"
)]
pub unsafe trait AnyBits: Plain {
    /// The value whose bytes are the 32-bit words that `next` gives, one call for each.
    #[inline(always)]
    fn from_words(mut next: impl FnMut() -> u32) -> Self {
        // SAFETY: any bits are a value.
        Words::map(unsafe { core::mem::zeroed() }, |_| next())
    }

    /// Calls `f` with the value's bytes as 32-bit words, in which padding is zero.
    #[inline(always)]
    fn for_each_word(self, mut f: impl FnMut(u32)) {
        Words::map(self, |word| {
            f(word);
            word
        });
    }

    /// Writes the value and leaves the padding at `to` as it was.
    ///
    /// # Safety
    /// `to` is valid for writes, and aligned.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn write_fields(self, to: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe { to.write(self) }
    }
}

/// The hidden constants of `Plain` for a type that has no parts to name, and of which zero is a value.
macro_rules! opaque {
    ($name:expr) => {
        const __TYPE: &'static $crate::__private::TypeInfo =
            &$crate::__private::TypeInfo::opaque::<Self>($name);
        // SAFETY: zero is a value.
        const __SAMPLE: Option<Self> = Some(unsafe { core::mem::zeroed() });
    };
}
#[cfg(any(feature = "bytemuck", feature = "glam", feature = "half"))]
pub(crate) use opaque;

/// A value whose bytes are all initialised, with room to view them as 32-bit words.
#[repr(C)]
pub(crate) struct Words<T> {
    value: MaybeUninit<T>,
    last_word: MaybeUninit<u32>,
}

impl<T: AnyBits> Words<T> {
    /// Overwrites `self` with `value`; padding becomes zero.
    #[inline(always)]
    pub(crate) fn set(&mut self, value: T) {
        // SAFETY: both writes are within `self`.
        unsafe {
            core::ptr::write_bytes(self, 0, 1);
            value.write_fields(self.value.as_mut_ptr());
        }
    }

    /// `value` with each of its words put through `f`.
    #[inline(always)]
    pub(crate) fn map(value: T, mut f: impl FnMut(u32) -> u32) -> T {
        let mut words = Self::uninit();
        words.set(value);
        let first = (&raw mut words).cast::<u32>();
        for i in 0..size_of::<T>().div_ceil(4) {
            crate::hint::unroll_fully();
            // SAFETY: `last_word` aligns `words` to 4 and rounds its size up; all is initialised.
            unsafe { *first.add(i) = f(*first.add(i)) };
        }
        // SAFETY: any bits are a `T`.
        unsafe { words.value.assume_init() }
    }

    #[inline(always)]
    pub(crate) fn uninit() -> Self {
        Self { value: MaybeUninit::uninit(), last_word: MaybeUninit::uninit() }
    }
}

macro_rules! scalars {
    ($($any:ty),*; $($restricted:ty),*) => {
        scalars!(@plain true: $($any,)*);
        scalars!(@plain false: $($restricted,)*);
        // SAFETY: numbers have no invalid bit pattern and no padding.
        $(unsafe impl AnyBits for $any {})*
    };
    (@plain $any_bits:literal: $($ty:ty,)*) => {$(
        // SAFETY: a scalar holds no pointer.
        unsafe impl Plain for $ty {
            opaque!(stringify!($ty));
            const PADDED: bool = false;
            const __ANY_BITS: bool = $any_bits;
        }
    )*};
}
scalars!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, (); bool, char);
#[cfg(feature = "half")]
scalars!(half::f16, half::bf16;);

// SAFETY: it holds nothing.
unsafe impl<T: ?Sized + Send + Sync + 'static> Plain for PhantomData<T> {
    opaque!("PhantomData");
    const __ANY_BITS: bool = true;
}
// SAFETY: it has no bits.
unsafe impl<T: ?Sized + Send + Sync + 'static> AnyBits for PhantomData<T> {}

// SAFETY: it holds a tag and plain data.
unsafe impl<T: Plain> Plain for Option<T> {
    const __TYPE: &'static TypeInfo = &TypeInfo::new::<Self>(
        "Option",
        &[],
        const {
            let offset = match &Some(T::__SAMPLE) {
                // SAFETY: it is a part of the whole.
                Some(whole @ Some(value)) => unsafe { FieldInfo::offset_in(whole, value) },
                _ => 0,
            };
            &[FieldInfo::new("Some.0", offset, T::__TYPE)]
        },
        const {
            &[
                VariantInfo::new::<Self>("None", Some(None)),
                VariantInfo::new("Some", Some(T::__SAMPLE)),
            ]
        },
    );
    const __SAMPLE: Option<Self> = Some(None);
}

// SAFETY: it holds only plain data.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    const __TYPE: &'static TypeInfo =
        &TypeInfo::new::<Self>("array", &[], const { &[FieldInfo::new("[0]", 0, T::__TYPE)] }, &[]);
    const __SAMPLE: Option<Self> = match T::__SAMPLE {
        Some(element) => Some([element; N]),
        None => None,
    };
    const PADDED: bool = T::PADDED;
    const __ANY_BITS: bool = T::__ANY_BITS;
}

// SAFETY: any bits are valid for each element, and only elements have padding.
unsafe impl<T: AnyBits, const N: usize> AnyBits for [T; N] {
    #[inline(always)]
    unsafe fn write_fields(self, to: *mut Self) {
        for (i, element) in self.iter().enumerate() {
            // SAFETY: `i` is within the array at `to`.
            unsafe { element.write_fields(to.cast::<T>().add(i)) }
        }
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        // SAFETY: it holds only plain data.
        unsafe impl<$($name: Plain),*> Plain for ($($name,)*) {
            const __TYPE: &'static TypeInfo = &TypeInfo::new::<Self>(
                "tuple",
                &[],
                const { &[$(FieldInfo::new(stringify!($index), offset_of!(Self, $index), $name::__TYPE)),*] },
                &[],
            );
            const __SAMPLE: Option<Self> = match true $(&& $name::__SAMPLE.is_some())* {
                true => Some(($($name::__SAMPLE.unwrap(),)*)),
                false => None,
            };
            const PADDED: bool = size_of::<Self>() != 0 $(+ size_of::<$name>())* $(|| $name::PADDED)*;
            const __ANY_BITS: bool = true $(&& $name::__ANY_BITS)*;
        }

        // SAFETY: any bits are valid for each field, and the fields are written one by one.
        unsafe impl<$($name: AnyBits),*> AnyBits for ($($name,)*) {
            #[inline(always)]
            unsafe fn write_fields(self, to: *mut Self) {
                // SAFETY: each field is within the tuple at `to`.
                unsafe { $(self.$index.write_fields(&raw mut (*to).$index);)* }
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
