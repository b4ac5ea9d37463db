//! Runs the GPU's code of a kernel, and serves its requests.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::Ordering::Relaxed;

use warpsmith_device::cpu::{Current, sys};
use warpsmith_device::launch::linked;
use warpsmith_image::abi::{Fault, LaunchState};
use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_image::retargeted::{Entry, Request, Serve};
use warpsmith_image::{Fork, Image, Kernel};

use super::{interrupts, panics};
use crate::{Error, ErrorKind, Result, failure};

/// What the CPU runs in the place of the host's build of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Retargeted {
    entry: Entry,
    fork: &'static Fork,
}

// SAFETY: both are made of numbers.
const NO_REPORT: (LaunchState, Fault) = unsafe { std::mem::zeroed() };

thread_local! {
    static FORK: Cell<Option<&'static Fork>> = const { Cell::new(None) };
    /// What the panic handler writes to. The first panic ends the worker's part in the launch.
    static REPORT: UnsafeCell<(LaunchState, Fault)> = const { UnsafeCell::new(NO_REPORT) };
}

impl Retargeted {
    /// `None` if the host's build of `kernel` is the same program as the GPU's.
    pub(crate) fn find(image: &'static Image, kernel: &Kernel) -> Result<Option<Self>> {
        let all = &image.retargeted.kernels;
        let Some(index) = all.iter().position(|it| it.0 == kernel.symbol) else { return Ok(None) };
        let fork = &all[index].1;
        let Some(table) = linked::retargeted().find(|it| it.digest == image.retargeted.digest)
        else {
            let message = format!(
                "cannot launch `{}` on the CPU: {fork}, and the image `{}` was not compiled with this \
                 program; run `cargo warpsmith setup`, then `cargo clean`, and build again, or else {}",
                kernel.instance,
                image.name,
                fork.cure()
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        table.serve.store(serve as Serve as *mut (), Relaxed);
        // SAFETY: the digest says that the table has an entry for each of `all`.
        Ok(Some(Self { entry: unsafe { table.entries.add(index).read() }, fork }))
    }

    /// Prepares this system thread for [`run`](Self::run).
    pub(super) fn enter(self) {
        FORK.set(Some(self.fork));
        // SAFETY: no kernel is running on this thread.
        REPORT.with(|report| unsafe { report.get().write(NO_REPORT) });
    }

    /// Runs the current thread.
    ///
    /// # Safety
    /// As for the kernel's own `Entries`, and the caller is on a fiber.
    #[inline]
    pub(super) unsafe fn run(self, args: *const *const u8) {
        // SAFETY: the caller's promise, and the first launch has compared the parameters' layouts.
        unsafe { (self.entry)(args, &Current::with(Current::position)) }
    }
}

/// The GPU's code cannot unwind, so a panic ends its thread here.
///
/// # Safety
/// The compiler has made the call, on a fiber.
unsafe extern "C" fn serve(
    request: Request,
    index: u32,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
) -> u64 {
    // SAFETY: the caller's promise.
    let answer = || unsafe { answer(request, index as usize, [a, b, c, d, e, f]) };
    // The payload must be dropped before the stack is left.
    let result = panic::catch_unwind(AssertUnwindSafe(answer)).ok();
    // SAFETY: the caller's promise.
    result.unwrap_or_else(|| unsafe { interrupts::abort() })
}

/// # Safety
/// As for [`serve`].
unsafe fn answer(request: Request, index: usize, words: [u64; 6]) -> u64 {
    let [a, b, ..] = words;
    let report = REPORT.with(UnsafeCell::get);
    // SAFETY: the compiler passes what the kernel has passed, under each function's own contract. Only
    // this system thread uses its report.
    unsafe {
        match request {
            Request::Intrinsic if index == Intrinsic::Exit as usize && (*report).1.ready != 0 => {
                fail(failure::formatted(&(*report).1), (*report).1.line, (*report).1.column)
            }
            Request::Intrinsic => INTRINSICS[index](words),
            Request::Single => MATHS[index].0(Word::of(a), Word::of(b)).word(),
            Request::Double => MATHS[index].1(Word::of(a), Word::of(b)).word(),
            Request::PanicState => {
                (*report).0.fault = (&raw mut (*report).1).word();
                (&raw mut (*report).0).word()
            }
            Request::Print => {
                let format = CStr::from_ptr(Word::of(a));
                let argument = || CStr::from_ptr(<*const *const c_char>::of(b).read());
                print!("{}", if format == c"%s" { argument() } else { format }.to_string_lossy());
                0
            }
            Request::Refusal => {
                let what =
                    String::from_utf8_lossy(std::slice::from_raw_parts(Word::of(a), b as usize));
                let fork = FORK.get().expect("the worker has entered");
                let message = format!(
                    "the CPU cannot run {what} in the GPU's code of this kernel, which it runs because \
                     {fork}; {}",
                    fork.cure()
                );
                fail((String::from("<unknown>"), message), 0, 0)
            }
        }
    }
}

/// Ends the thread with a panic.
///
/// # Safety
/// The caller is on a fiber.
unsafe fn fail((file, message): (String, String), line: u32, column: u32) -> ! {
    panics::note(&message, &file, line, column);
    drop((file, message));
    // SAFETY: the caller's promise.
    unsafe { interrupts::abort() }
}

/// What goes in 64 bits.
trait Word {
    fn of(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! words {
    ($([$($generics:tt)*] $ty:ty: |$word:pat_param| $of:expr, |$value:pat_param| $to:expr;)*) => {$(
        impl<$($generics)*> Word for $ty {
            fn of($word: u64) -> Self {
                $of
            }

            fn word(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

words! {
    [] (): |_| (), |()| 0;
    [] bool: |word| word != 0, |value| value.into();
    [] u32: |word| word as u32, |value| value.into();
    [] u64: |word| word, |value| value;
    [] usize: |word| word as usize, |value| value as u64;
    // The compiler refuses the one intrinsic that has these.
    [] u128: |word| word.into(), |value| value as u64;
    [] f32: |word| f32::from_bits(word as u32), |value| value.to_bits().into();
    [] f64: |word| f64::from_bits(word), |value| value.to_bits();
    [T] *const T: |word| with_exposed_provenance(word as usize), |value| value.expose_provenance() as u64;
    [T] *mut T: |word| with_exposed_provenance_mut(word as usize), |value| value.expose_provenance() as u64;
}

/// No trait can be implemented for `!`.
macro_rules! word_of {
    (exit, $call:expr) => {
        $call
    };
    (trap, $call:expr) => {
        $call
    };
    ($name:ident, $call:expr) => {
        Word::word($call)
    };
}

macro_rules! intrinsics {
    ($(
        $(#[$doc:meta])* $variant:ident: $($property:ident),*;
        $safety:ident fn $name:ident($($parameter:ident: $ty:ty),*) $(-> $output:ty)?;
    )*) => {
        #[expect(unused, reason = "some have no parameter, are safe, or do not return")]
        const INTRINSICS: &[unsafe fn([u64; 6]) -> u64] = &[$(|words| {
            let mut words = words.into_iter();
            // SAFETY: the caller of `answer` vouches for the arguments.
            word_of!($name, unsafe { sys::$name($(<$ty>::of(words.next().unwrap_or(0))),*) })
        }),*];
    };
}

warpsmith_image::intrinsics!(intrinsics);

macro_rules! maths {
    (|$x:ident, $y:ident, $math:ident| $($name:ident: $value:expr),*) => {{
        use warpsmith_device::math as $math;
        &[$((|$x, $y| $value, |$x, $y| $value)),*]
    }};
}

type Binary<T> = fn(T, T) -> T;

#[expect(unused_variables, reason = "most have one argument")]
const MATHS: &[(Binary<f32>, Binary<f64>)] = warpsmith_image::retargeted_maths!(maths);
