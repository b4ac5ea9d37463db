//! A block's shared memory.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::ops::Deref;

use crate::atomic::{AtomicValue, Block};
use crate::{AnyBits, Atomic, sys};

/// One element of a block's shared memory, which all its threads may read and write.
///
/// Put [`block::sync`](crate::block::sync) between one thread's write and another's read. Without
/// it, or before the first write, a read gives an arbitrary `T`, and the checker reports it.
#[repr(transparent)]
pub struct Shared<T>(UnsafeCell<T>);

impl<T: AnyBits> Shared<T> {
    /// Reads the element.
    #[inline(always)]
    pub fn get(&self) -> T {
        // SAFETY: no reference to the contents ever exists, and any bits are a `T`. On the CPU one
        // system thread runs the whole block. On the GPU the compiler sees one thread's accesses
        // to memory that it must assume initialised, and the hardware gives a racing read some bits.
        unsafe { self.0.get().read() }
    }

    /// Writes the element.
    #[inline(always)]
    pub fn set(&self, value: T) {
        // SAFETY: as in `get`. Padding stays defined, since another type may view the same bytes.
        unsafe { value.write_fields(self.0.get()) }
    }

    /// Replaces the element by `f` of it, not atomically.
    #[inline(always)]
    pub fn update(&self, f: impl FnOnce(T) -> T) {
        self.set(f(self.get()));
    }

    /// The element's address.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        self.0.get()
    }
}

impl<T: AtomicValue> Shared<T> {
    /// The element as an atomic among the block's threads.
    #[inline(always)]
    pub fn atomic(&self) -> SharedAtomic<'_, T> {
        SharedAtomic(self)
    }
}

/// An element of shared memory, used as an [`Atomic`].
#[derive(Clone, Copy)]
pub struct SharedAtomic<'a, T>(&'a Shared<T>);

impl<T: AtomicValue> Deref for SharedAtomic<'_, T> {
    type Target = Atomic<T, Block>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: the element is valid and aligned; races with `get` and `set` are as harmless as
        // theirs with each other.
        unsafe { Atomic::from_ptr(self.0.as_ptr()) }
    }
}

/// A [`Shared`] element, or an array of them of any depth.
///
/// # Safety
/// The type consists of `Shared<Self::Data>` alone.
#[doc(hidden)]
pub unsafe trait Cells {
    type Data: AnyBits;
}

// SAFETY: it is one.
unsafe impl<T: AnyBits> Cells for Shared<T> {
    type Data = T;
}

// SAFETY: an array has only its elements.
unsafe impl<C: Cells, const N: usize> Cells for [C; N] {
    type Data = C::Data;
}

/// The temporary that the macros borrow from, so that no reference to shared memory is `'static`.
#[doc(hidden)]
pub struct Lease<C: ?Sized>(*const C, PhantomData<C>);

impl<C: ?Sized> Deref for Lease<C> {
    type Target = C;

    #[inline(always)]
    fn deref(&self) -> &C {
        // SAFETY: shared memory outlives the block's threads, and a lease cannot leave its thread.
        // On the CPU, where thread-local storage could keep one, the memory is never freed.
        unsafe { &*self.0 }
    }
}

impl<C: Cells> Lease<C> {
    /// Wide accesses need 16-byte alignment.
    pub const ALIGN: usize = if align_of::<C>() > 16 { align_of::<C>() } else { 16 };
    pub const SIZE: usize = size_of::<C>();
    pub const LAYOUT: u64 = <C::Data as crate::Plain>::LAYOUT;
}

impl<C> Lease<C> {
    #[inline(always)]
    pub fn at<S: Site>() -> Self
    where
        C: Cells,
    {
        Self(sys::shared(S::ADDRESS, Self::SIZE, Self::ALIGN, Self::LAYOUT).cast(), PhantomData)
    }
}

/// One use of [`shared!`](crate::shared), told apart by the address of a static.
#[doc(hidden)]
pub trait Site {
    const ADDRESS: *const u8;
}

impl<T> Lease<[Shared<T>]> {
    #[inline(always)]
    pub fn dynamic() -> Self
    where
        T: AnyBits,
    {
        const { assert!(align_of::<T>() <= 1024, "unfit element type") };
        let len = (sys::dynamic_shared_bytes() as usize).checked_div(size_of::<T>()).unwrap_or(0);
        Self(core::ptr::slice_from_raw_parts(sys::dynamic_shared().cast(), len), PhantomData)
    }
}

/// The block's shared memory, as a reference to [`Shared`] elements that lasts to the end of the
/// enclosing scope.
///
/// | Write | For |
/// |---|---|
/// | `shared![T]` | `&Shared<T>` |
/// | `shared![T; N]` | `&[Shared<T>; N]` |
/// | `shared![[T; COLS]; ROWS]` | `&[[Shared<T>; COLS]; ROWS]`, and so on for more axes |
/// | `shared![T; ..]` | `&[Shared<T>]` over all of the launch's dynamic shared memory |
///
/// `T` and the sizes may be generic. Each place in the source has its own array for each type,
/// but every `shared![T; ..]` views the same bytes. There is no initial value.
///
/// ```
/// use warpsmith_device::prelude::*;
///
/// #[kernel(block = 64)]
/// pub fn mirror(out: Disjoint<u32>) {
///     let slots = shared![u32; 64];
///     slots[thread::rank()].set(thread::rank() as u32);
///     block::sync();
///     for (_, out) in out {
///         *out = slots[63 - thread::rank()].get();
///     }
/// }
/// ```
#[macro_export]
macro_rules! shared {
    (@cells [$element:tt; $len:expr]) => { [$crate::shared!(@cells $element); $len] };
    (@cells [$element:ty; $len:expr]) => { [$crate::Shared<$element>; $len] };
    (@cells $element:ty) => { $crate::Shared<$element> };
    (@lease $cells:ty) => {
        &*{
            struct __Site;
            static __SITE: u8 = 0;
            impl $crate::__private::Site for __Site {
                const ADDRESS: *const u8 = &raw const __SITE;
            }
            $crate::__private::Lease::<$cells>::at::<__Site>()
        }
    };
    ($value:literal; $len:expr) => {
        ::core::compile_error!("shared memory has no first value; name a type, as in `shared![u32; 32]`, and `set` each element")
    };
    ($element:ty; ..) => { &*$crate::__private::Lease::<[$crate::Shared<$element>]>::dynamic() };
    ([$($inner:tt)*]; $len:expr) => {
        $crate::shared!(@lease [$crate::shared!(@cells [$($inner)*]); $len])
    };
    ($element:ty; $len:expr) => { $crate::shared!(@lease [$crate::Shared<$element>; $len]) };
    ($element:ty) => { $crate::shared!(@lease $crate::Shared<$element>) };
}
