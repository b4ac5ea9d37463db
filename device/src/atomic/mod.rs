//! Atomic operations with an ordering and a scope.
//!
//! `core`'s own atomics work in kernels too, and have the scope [`Device`].

mod value;

use core::cell::UnsafeCell;
use core::marker::PhantomData;
pub use core::sync::atomic::Ordering;

pub use value::{AtomicInteger, AtomicValue};
use warpsmith_image::abi::{ParamKind, code};

use crate::param::{Element, Writes};
use crate::sys;

/// The threads among which an operation is atomic and ordered.
pub trait Scope: sealed::Scope + 'static {}

mod sealed {
    pub trait Scope {
        const CODE: u32;
    }
}

macro_rules! scopes {
    ($($(#[$doc:meta])* $name:ident = $code:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $name {}
        impl Scope for $name {}
        impl sealed::Scope for $name {
            const CODE: u32 = code::$code;
        }
    )*};
}

scopes! {
    /// The threads of one block.
    Block = BLOCK;
    /// All threads on one device.
    Device = DEVICE;
    /// All devices and the host.
    System = SYSTEM;
}

/// Expands `$call` with `$code` as the constant for `$order`, since intrinsics take only literals.
macro_rules! with_order {
    ($order:expr, $code:ident => $call:expr; $($name:ident $value:ident),* $(; else $message:literal)?) => {
        match $order {
            $(Ordering::$name => {
                const $code: u32 = code::$value;
                $call
            })*
            _ => panic!($($message)?),
        }
    };
    ($order:expr, $code:ident => $call:expr) => {
        with_order!($order, $code => $call;
            Relaxed RELAXED, Acquire ACQUIRE, Release RELEASE, AcqRel ACQ_REL, SeqCst SEQ_CST)
    };
}

/// Orders this thread's memory accesses as the threads of scope `S` see them.
///
/// # Panics
/// If `order` is `Relaxed`.
#[inline(always)]
#[track_caller]
pub fn fence<S: Scope>(order: Ordering) {
    with_order!(order, ORDER => sys::fence(ORDER, S::CODE);
        Acquire ACQUIRE, Release RELEASE, AcqRel ACQ_REL, SeqCst SEQ_CST;
        else "a fence cannot be Relaxed");
}

/// An integer or a float that threads of scope `S` may update at once.
///
/// A kernel that takes `&[Atomic<T>]` is passed `&mut buffer`. The methods mean what those of
/// `core`'s atomics do.
#[repr(transparent)]
pub struct Atomic<T, S = Device>(UnsafeCell<T>, PhantomData<S>);

// An atomic of scope `Block` may lie in shared memory, whose address means nothing elsewhere.
// SAFETY: all access is atomic. Threads outside the scope can see stale numbers, but no worse.
unsafe impl<T: AtomicValue> Sync for Atomic<T, Device> {}
// SAFETY: as above.
unsafe impl<T: AtomicValue> Sync for Atomic<T, System> {}

impl<T: AtomicValue, S: Scope> Atomic<T, S> {
    /// An atomic for a `static`.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value), PhantomData)
    }

    /// Views memory as an atomic.
    ///
    /// # Safety
    /// `address` is aligned global or shared memory that is valid for `'a`, during which every
    /// access that may race with this one's is atomic.
    #[inline(always)]
    pub const unsafe fn from_ptr<'a>(address: *mut T) -> &'a Self {
        // SAFETY: the caller's promise, and `Self` is transparent.
        unsafe { &*address.cast() }
    }

    /// The value's address.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        self.0.get()
    }

    /// Reads the value.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self, order: Ordering) -> T {
        let address = self.as_ptr().cast();
        // SAFETY: `self` is valid and aligned.
        T::from_word(unsafe {
            with_order!(order, ORDER => sys::atomic_load(address, T::BITS, ORDER, S::CODE);
                Relaxed RELAXED, Acquire ACQUIRE, SeqCst SEQ_CST;
                else "a load must be Relaxed, Acquire or SeqCst")
        })
    }

    /// Writes the value.
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, value: T, order: Ordering) {
        let (address, word) = (self.as_ptr().cast(), value.to_word());
        // SAFETY: `self` is valid and aligned.
        unsafe {
            with_order!(order, ORDER => sys::atomic_store(address, T::BITS, word, ORDER, S::CODE);
                Relaxed RELAXED, Release RELEASE, SeqCst SEQ_CST;
                else "a store must be Relaxed, Release or SeqCst")
        }
    }

    #[inline(always)]
    fn update<const OP: u32>(&self, value: T, order: Ordering) -> T {
        let (address, word) = (self.as_ptr().cast(), value.to_word());
        // SAFETY: `self` is valid and aligned.
        T::from_word(unsafe {
            with_order!(order, ORDER => sys::atomic_update(address, T::BITS, OP, word, ORDER, S::CODE))
        })
    }

    /// Writes `new` if the value has the bits of `current`, and gives the value that was there:
    /// as `Ok` if it was replaced. A failure has the load half of `order`.
    #[inline(always)]
    pub fn compare_exchange(&self, current: T, new: T, order: Ordering) -> Result<T, T> {
        let (address, current, new) = (self.as_ptr().cast(), current.to_word(), new.to_word());
        // SAFETY: `self` is valid and aligned.
        let old = unsafe {
            with_order!(order, ORDER => sys::atomic_cas(address, T::BITS, current, new, ORDER, S::CODE))
        };
        if old == current { Ok(T::from_word(old)) } else { Err(T::from_word(old)) }
    }

    /// Replaces the value by `f` of it, trying until no other thread comes between, and gives the
    /// old value.
    #[inline(always)]
    pub fn fetch_update(&self, order: Ordering, mut f: impl FnMut(T) -> T) -> T {
        let mut seen = self.load(Ordering::Relaxed);
        loop {
            match self.compare_exchange(seen, f(seen), order) {
                Ok(old) => return old,
                Err(now) => seen = now,
            }
        }
    }

    /// Writes `value`, and gives the old one.
    #[inline(always)]
    pub fn swap(&self, value: T, order: Ordering) -> T {
        self.update::<{ code::SWAP }>(value, order)
    }

    /// Adds `value`, wrapping for integers, and gives the old one. On a GPU, adding `f32` in
    /// global memory flushes subnormals to zero.
    #[inline(always)]
    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        match T::KIND {
            value::Kind::Float => self.update::<{ code::FLOAT_ADD }>(value, order),
            _ => self.update::<{ code::ADD }>(value, order),
        }
    }

    /// Subtracts `value`, and gives the old one.
    #[inline(always)]
    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.fetch_add(value.negated(), order)
    }

    /// Keeps the lesser, ignoring NaN, and gives the old value.
    #[inline(always)]
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        match T::KIND {
            value::Kind::Unsigned => self.update::<{ code::MIN }>(value, order),
            value::Kind::Signed => self.update::<{ code::SIGNED_MIN }>(value, order),
            value::Kind::Float => self.fetch_update(order, |old| old.lesser(value)),
        }
    }

    /// Keeps the greater, ignoring NaN, and gives the old value.
    #[inline(always)]
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        match T::KIND {
            value::Kind::Unsigned => self.update::<{ code::MAX }>(value, order),
            value::Kind::Signed => self.update::<{ code::SIGNED_MAX }>(value, order),
            value::Kind::Float => self.fetch_update(order, |old| old.greater(value)),
        }
    }
}

impl<T: AtomicInteger, S: Scope> Atomic<T, S> {
    /// Keeps the bits that `value` has too, and gives the old value.
    #[inline(always)]
    pub fn fetch_and(&self, value: T, order: Ordering) -> T {
        self.update::<{ code::AND }>(value, order)
    }

    /// Sets the bits of `value`, and gives the old value.
    #[inline(always)]
    pub fn fetch_or(&self, value: T, order: Ordering) -> T {
        self.update::<{ code::OR }>(value, order)
    }

    /// Flips the bits of `value`, and gives the old value.
    #[inline(always)]
    pub fn fetch_xor(&self, value: T, order: Ordering) -> T {
        self.update::<{ code::XOR }>(value, order)
    }
}

macro_rules! elements {
    ($([$($generics:tt)*] $cell:ty => $data:ty),* $(,)?) => {$(
        // SAFETY: an atomic is laid out as its value on 64-bit targets, and races on it are defined.
        unsafe impl<$($generics)*> Element for $cell {
            type Data = $data;
            type Needs = Writes;
            const KIND: ParamKind = ParamKind::Aliased;
        }
    )*};
}

elements! {
    [T: AtomicValue, S: Scope] Atomic<T, S> => T,
    [] core::sync::atomic::AtomicBool => bool,
    [] core::sync::atomic::AtomicU8 => u8,
    [] core::sync::atomic::AtomicU16 => u16,
    [] core::sync::atomic::AtomicU32 => u32,
    [] core::sync::atomic::AtomicU64 => u64,
    [] core::sync::atomic::AtomicUsize => usize,
    [] core::sync::atomic::AtomicI8 => i8,
    [] core::sync::atomic::AtomicI16 => i16,
    [] core::sync::atomic::AtomicI32 => i32,
    [] core::sync::atomic::AtomicI64 => i64,
    [] core::sync::atomic::AtomicIsize => isize,
}
