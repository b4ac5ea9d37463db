//! LLVM's process-wide options.

use std::ffi::c_int;
use std::ptr::null_mut;

use crate::ffi::{self, P, Str, UNNAMED, c_string};
use crate::{Error, Result};

/// `llvm::cl::ParseCommandLineOptions`. The C API's form of it ignores an unknown option silently.
const PARSE: &str = "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamEPNS_3vfs10FileSystemES2_b";
/// `llvm::nulls`, a stream that discards its text.
const NULLS: &str = "_ZN4llvm5nullsEv";

#[repr(C)]
struct StringRef(Str, usize);

/// Sets one option, such as `-inline-threshold=2000`, which must not have been set before.
pub fn set_option(option: &str) -> Result<()> {
    type Parse = unsafe extern "C" fn(c_int, *const Str, StringRef, P, P, Str, bool) -> bool;
    let (library, text) = (&ffi::api().library, c_string(option));
    let missing = |error| Error::unsupported(format!("its options cannot be set ({error})"));
    // SAFETY: the mangled names spell these signatures. With a stream for errors, the parser returns
    // in place of ending the process.
    let is_known = unsafe {
        let parse = library.get::<Parse>(PARSE.as_bytes()).map_err(missing)?;
        let nulls =
            library.get::<unsafe extern "C" fn() -> P>(NULLS.as_bytes()).map_err(missing)?;
        let arguments = [c"warpsmith".as_ptr(), text.as_ptr()];
        parse(
            2,
            arguments.as_ptr(),
            StringRef(UNNAMED, 0),
            nulls(),
            null_mut(),
            std::ptr::null(),
            false,
        )
    };
    is_known.then_some(()).ok_or_else(|| Error::unsupported(format!("it has no option `{option}`")))
}
