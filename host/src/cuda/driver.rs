//! Finds the driver at run time, and turns its status codes into errors.

use std::ffi::{CStr, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use cust::sys::CUresult;
use libloading::Library;

use super::symbols;
use crate::{Error, ErrorKind};

const LIBRARY: &str = "libcuda.so.1";

/// A `CUresult` as a number, because newer drivers have codes that cust's enum lacks.
pub(super) type Status = u32;

pub(super) const SUCCESS: Status = 0;
pub(super) const OUT_OF_MEMORY: Status = 2;
const STUB_LIBRARY: Status = 34;
const NO_DEVICE: Status = 100;
const ECC_UNCORRECTABLE: Status = 214;
const NVLINK_UNCORRECTABLE: Status = 220;
pub(super) const NOT_FOUND: Status = 500;
pub(super) const NOT_READY: Status = 600;
const LAUNCH_TIMEOUT: Status = 702;
const CONTEXT_IS_DESTROYED: Status = 709;
const CALL_REQUIRES_NEWER_DRIVER: Status = 36;

// SAFETY: the driver's initialisers are fit to run in any process.
static DRIVER: LazyLock<Result<Library, libloading::Error>> =
    LazyLock::new(|| unsafe { Library::new(LIBRARY) });

/// Why the driver does not load, if it is there at all.
fn load_failure() -> Option<String> {
    let text = DRIVER.as_ref().err()?.to_string();
    let is_absent = text.starts_with(LIBRARY) && text.contains("No such file");
    (!is_absent).then_some(text)
}

/// The driver's function of this `name`, which ends in a NUL; or what a call to it should answer.
#[cold]
pub(super) fn resolve(name: &str, slot: &AtomicPtr<c_void>) -> Result<*mut c_void, Status> {
    let driver = DRIVER.as_ref().map_err(|_| NO_DEVICE)?;
    // SAFETY: the symbol is taken as a bare address.
    let symbol = unsafe { driver.get::<*mut c_void>(name.as_bytes()) };
    let address = *symbol.map_err(|_| CALL_REQUIRES_NEWER_DRIVER)?;
    slot.store(address, Relaxed);
    Ok(address)
}

/// The nearest value of cust's closed enum.
pub(super) fn for_cust(status: Status) -> CUresult {
    let is_known = matches!(status,
        0..=8 | 34 | 100..=102 | 200..=202 | 205..=224 | 300..=304 | 400..=401 | 500 | 600
        | 700..=705 | 708..=720 | 800..=809 | 900..=911);
    if !is_known {
        return CUresult::CUDA_ERROR_UNKNOWN;
    }
    // SAFETY: those are discriminants of the enum, in the version of it that cust takes.
    unsafe { std::mem::transmute::<Status, CUresult>(status) }
}

/// Defines each driver function for us, giving a [`Status`], and unless it is `@ours` alone, also as
/// the symbol that cust links to.
macro_rules! trampolines {
    (@ours $($name:ident($($arg:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the driver's signatures")]
        #[inline]
        pub(super) unsafe fn $name($($arg: $type),*) -> super::driver::Status {
            use std::sync::atomic::{AtomicPtr, Ordering};
            type Function = unsafe extern "C" fn($($type),*) -> super::driver::Status;
            static SLOT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            let mut address = SLOT.load(Ordering::Relaxed);
            if address.is_null() {
                match super::driver::resolve(concat!(stringify!($name), "\0"), &SLOT) {
                    Ok(found) => address = found,
                    Err(status) => return status,
                }
            }
            // SAFETY: this is the function's signature, and its duties are the caller's.
            unsafe { std::mem::transmute::<*mut c_void, Function>(address)($($arg),*) }
        }
    )*};
    ($($name:ident($($arg:ident: $type:ty),*);)*) => {
        trampolines! { @ours $($name($($arg: $type),*);)* }

        mod exported {
            use super::*;
            $(
                #[unsafe(no_mangle)]
                unsafe extern "C" fn $name($($arg: $type),*) -> CUresult {
                    // SAFETY: the duties are the caller's.
                    super::super::driver::for_cust(unsafe { super::$name($($arg),*) })
                }
            )*
        }
    };
}

pub(super) use trampolines;

/// The cause and the cure, if `status` means that the context is dead for good.
pub(super) fn advice_if_fatal(status: Status) -> Option<&'static str> {
    Some(match status {
        LAUNCH_TIMEOUT => {
            "the watchdog of a GPU that drives a display stopped a kernel that ran for some \
             seconds, so split the work into shorter launches, or use a GPU without a display"
        }
        CONTEXT_IS_DESTROYED => {
            "other code has reset the device, as dropping cust's last `Context` does, so keep \
             that until the program ends"
        }
        ECC_UNCORRECTABLE | NVLINK_UNCORRECTABLE => {
            "the hardware has a fault, so check it with nvidia-smi"
        }
        226 | 700 | 710 | 714..=719 | 721 => {
            "an `unsafe` or foreign kernel is the likely cause, so run the program under \
             compute-sanitizer"
        }
        _ => return None,
    })
}

/// The driver's own name and text for `status`.
pub(super) fn describe(status: Status) -> String {
    type Describe = unsafe extern "C" fn(Status, *mut *const std::ffi::c_char) -> Status;
    let text = |function: &str| {
        let mut text = std::ptr::null();
        // SAFETY: both functions have this signature, and give null or a static C string. They are
        // not taken from `symbols`, where their parameter is the closed enum.
        unsafe {
            DRIVER.as_ref().ok()?.get::<Describe>(function.as_bytes()).ok()?(status, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
        }
    };
    match (text("cuGetErrorName"), text("cuGetErrorString")) {
        (Some(name), Some(text)) => format!("{name} ({status}): {text}"),
        _ => format!("status {status}"),
    }
}

#[cold]
pub(super) fn error(call: &str, status: Status) -> Error {
    let kind = match status {
        OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        code => ErrorKind::Driver { code: code as i32 },
    };
    Error::new(kind, format!("the CUDA driver's `{call}` failed with {}", describe(status)))
}

/// Starts the driver; false if there is none, or it has no device.
pub(super) fn init() -> crate::Result<bool> {
    const CURE: &str = "mend the driver's installation, or set WARPSMITH_DEVICE=cpu";
    if let Some(failure) = load_failure() {
        let message = format!("the CUDA driver does not load: {failure}; {CURE}");
        return Err(Error::new(ErrorKind::NoDevice, message));
    }
    // SAFETY: it has no duties.
    match unsafe { symbols::cuInit(0) } {
        SUCCESS => Ok(true),
        NO_DEVICE | STUB_LIBRARY => Ok(false),
        status => {
            let error = error("cuInit", status);
            Err(Error::new(error.kind(), format!("{error}; {CURE}")))
        }
    }
}
