//! The handler of those panics whose message the compiler cannot leave to the host.

use core::fmt::{self, Write};
use core::panic::PanicInfo;

use warpsmith_image::abi::{Fault, code};

use crate::sys;

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    let state = sys::launch_state();
    if state.is_null() {
        sys::trap();
    }
    // SAFETY: the host keeps the state and its fault alive for the launch. Only the thread that
    // sets `claimed` touches the fault, and the host reads it only after the launch.
    unsafe {
        let claimed = (&raw mut (*state).claimed).cast();
        if sys::atomic_update(claimed, 32, code::SWAP, 1, code::RELAXED, code::DEVICE) == 0 {
            let fault = (*state).fault as *mut Fault;
            locate(&mut *fault, info);
            // Ready before the message, whose formatting may panic in its turn and end the thread.
            sys::atomic_store((&raw mut (*fault).ready).cast(), 32, 1, code::RELEASE, code::SYSTEM);
            // An error only says that the text is full.
            let _ = write!(Text(&mut *fault), "{}", info.message());
        }
    }
    sys::exit()
}

fn locate(fault: &mut Fault, info: &PanicInfo<'_>) {
    fault.block = [sys::block_idx(0), sys::block_idx(1), sys::block_idx(2)];
    fault.thread = [sys::thread_idx(0), sys::thread_idx(1), sys::thread_idx(2)];
    (fault.site, fault.tag, fault.text_len) = (Fault::FORMATTED, sys::launch_tag(), 0);
    let location = info.location();
    (fault.line, fault.column) = location.map_or((0, 0), |at| (at.line(), at.column()));
    let _ = Text(fault).write_str(location.map_or("", |at| at.file()));
    fault.file_len = fault.text_len;
}

/// Appends to a fault's text.
struct Text<'a>(&'a mut Fault);

impl Write for Text<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = self.0.text.iter_mut().skip(self.0.text_len as usize);
        let written = room.zip(text.bytes()).map(|(place, byte)| *place = byte).count();
        self.0.text_len += written as u32;
        if written == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}
