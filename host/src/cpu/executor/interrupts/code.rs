//! Questions about the instruction at which a signal has found a fiber.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;

/// The code of the program or shared library that holds us, and so the kernels.
static OURS: OnceLock<Range<usize>> = OnceLock::new();

/// Prepares [`is_ours`], which may take no lock.
pub(super) fn locate() {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader describes one object, with this many segments.
        let (base, segments) = unsafe {
            let info = &*info;
            (info.dlpi_addr, std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()))
        };
        let own = (locate as *const ()).addr();
        let loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let mut ranges = loaded.map(|segment| {
            let start = base.wrapping_add(segment.p_vaddr) as usize;
            start..start + segment.p_memsz as usize
        });
        ranges.find(|range| range.contains(&own)).map(|range| OURS.set(range)).is_some().into()
    }
    // SAFETY: `visit` only reads what it is given.
    unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) };
}

/// False in the C library.
pub(super) fn is_ours(pc: usize) -> bool {
    OURS.get().is_some_and(|ours| ours.contains(&pc))
}

// The unwinder that `std` links.
unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(frame: *mut c_void, search: *mut Search) -> c_int,
        search: *mut Search,
    ) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
}

#[repr(C)]
struct Search {
    pc: usize,
    /// The start of the function that holds `pc`, once the walk has come to it.
    function: usize,
    calls: u32,
    frames_left: u32,
}

/// For a handler: whether the function that was interrupted at `pc` keeps calling itself.
pub(super) fn is_recursive(pc: usize) -> bool {
    const ENOUGH: u32 = 4;
    unsafe extern "C" fn visit(frame: *mut c_void, search: *mut Search) -> c_int {
        // SAFETY: the unwinder passes a frame, and the search that it was given.
        let (pc, function, search) =
            unsafe { (_Unwind_GetIP(frame), _Unwind_GetRegionStart(frame), &mut *search) };
        if pc == search.pc {
            search.function = function;
        }
        search.calls += u32::from(function == search.function);
        search.frames_left -= 1;
        (search.calls == ENOUGH || search.frames_left == 0).into()
    }
    let mut search = Search { pc, function: 0, calls: 0, frames_left: 64 };
    // SAFETY: it only reads the stack, and the search outlives it.
    unsafe { _Unwind_Backtrace(visit, &mut search) };
    search.calls == ENOUGH
}
