//! How one compilation lays out a plain type, in constants that the compiler and the host can read.

use core::mem::MaybeUninit;

use super::abi::Text;

/// The most bytes that are kept of a sample: all of a small one, and both ends of a larger one,
/// which is where rustc puts tags.
pub const SAMPLE_BYTES: usize = 256;

/// A `&'static [T]` with a fixed layout.
#[repr(C)]
#[derive(Debug)]
pub struct List<T: 'static> {
    start: *const T,
    len: usize,
}

// SAFETY: it is a shared reference.
unsafe impl<T: Sync> Send for List<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for List<T> {}

impl<T> List<T> {
    const fn new(items: &'static [T]) -> Self {
        Self { start: items.as_ptr(), len: items.len() }
    }

    /// The wrapped slice.
    pub const fn as_slice(&self) -> &'static [T] {
        // SAFETY: the parts came from a `&'static [T]`.
        unsafe { core::slice::from_raw_parts(self.start, self.len) }
    }
}

/// The layout of a type.
#[repr(C)]
#[derive(Debug)]
pub struct TypeInfo {
    /// Its bare name.
    pub name: Text,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
    /// A hash of its definition and of all here but the samples.
    pub digest: u64,
    /// Its fields, or those of all its variants.
    pub fields: List<FieldInfo>,
    /// Its variants.
    pub variants: List<VariantInfo>,
}

/// A field, or an array's first element.
#[repr(C)]
#[derive(Debug)]
pub struct FieldInfo {
    /// Its name, after that of its variant if it has one.
    pub name: Text,
    /// The byte at which it starts.
    pub offset: usize,
    /// Its type.
    pub ty: &'static TypeInfo,
}

/// A variant of an enum. Compilers differ in which bits stand for it, and only a value shows them.
#[repr(C)]
#[derive(Debug)]
pub struct VariantInfo {
    /// Its name.
    pub name: Text,
    /// The bytes of a value of it.
    pub sample: [MaybeUninit<u8>; SAMPLE_BYTES],
}

impl TypeInfo {
    /// The layout of `T`. `definition` is whatever else gives its bytes their meaning.
    pub const fn new<T>(
        name: &'static str,
        definition: &[u64],
        fields: &'static [FieldInfo],
        variants: &'static [VariantInfo],
    ) -> Self {
        const fn mix(hash: u64, word: u64) -> u64 {
            (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        }
        let (size, align) = (size_of::<T>(), align_of::<T>());
        let mut digest = mix(mix(1, size as u64), align as u64);
        let mut letters = name.as_bytes();
        while let [letter, rest @ ..] = letters {
            (digest, letters) = (mix(digest, *letter as u64), rest);
        }
        let mut words = definition;
        while let [word, rest @ ..] = words {
            (digest, words) = (mix(digest, *word), rest);
        }
        let mut left = fields;
        while let [field, rest @ ..] = left {
            (digest, left) = (mix(mix(digest, field.offset as u64), field.ty.digest), rest);
        }
        let (fields, variants) = (List::new(fields), List::new(variants));
        Self { name: Text::new(name), size, align, digest, fields, variants }
    }

    /// The layout of a `T` whose parts are not described.
    pub const fn opaque<T>(name: &'static str) -> Self {
        Self::new::<T>(name, &[], &[], &[])
    }
}

impl FieldInfo {
    /// A field at a known offset.
    pub const fn new(name: &'static str, offset: usize, ty: &'static TypeInfo) -> Self {
        Self { name: Text::new(name), offset, ty }
    }

    /// The offset of `field`, for an enum, where `offset_of!` does not reach.
    ///
    /// # Safety
    /// `field` is a part of `whole`.
    pub const unsafe fn offset_in<T, F>(whole: &T, field: &F) -> usize {
        // SAFETY: the caller's promise.
        unsafe { core::ptr::from_ref(field).byte_offset_from_unsigned(core::ptr::from_ref(whole)) }
    }
}

impl VariantInfo {
    /// A variant, with a value of it if one can be made.
    pub const fn new<T: Copy>(name: &'static str, value: Option<T>) -> Self {
        let mut sample = [MaybeUninit::new(0); SAMPLE_BYTES];
        if let Some(value) = value {
            let (size, from) = (size_of::<T>(), (&raw const value).cast::<MaybeUninit<u8>>());
            let kept = if size < SAMPLE_BYTES { size } else { SAMPLE_BYTES };
            let (head, tail) = (kept / 2, kept - kept / 2);
            // SAFETY: `head + tail` bytes lie within both the value and the sample.
            unsafe {
                from.copy_to(sample.as_mut_ptr(), head);
                from.add(size - tail).copy_to(sample.as_mut_ptr().add(head), tail);
            }
        }
        Self { name: Text::new(name), sample }
    }
}
