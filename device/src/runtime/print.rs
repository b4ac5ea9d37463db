//! Printing, through the driver's `printf` buffer.

use core::fmt::{self, Write};
use core::mem::MaybeUninit;

unsafe extern "C" {
    fn vprintf(format: *const u8, arguments: *const u8) -> i32;
}

/// Text of up to this many bytes is printed in one piece, so other threads cannot cut into it.
const CAPACITY: usize = 255;

/// Writes to the host's standard output when the launch ends. NUL characters are left out.
#[inline(never)]
pub fn print(text: fmt::Arguments<'_>) {
    let mut buffer = Buffer { bytes: [MaybeUninit::uninit(); CAPACITY + 1], len: 0 };
    buffer.write_fmt(text).expect("a formatting trait implementation returned an error");
    buffer.flush();
}

struct Buffer {
    bytes: [MaybeUninit<u8>; CAPACITY + 1],
    len: usize,
}

impl Buffer {
    fn flush(&mut self) {
        self.bytes[self.len.min(CAPACITY)].write(0);
        let arguments = [self.bytes.as_ptr()];
        // SAFETY: the format takes one string, and that is written up to its NUL.
        unsafe { vprintf(c"%s".as_ptr().cast(), arguments.as_ptr().cast()) };
        self.len = 0;
    }
}

impl Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes().filter(|&byte| byte != 0) {
            if self.len >= CAPACITY {
                self.flush();
            }
            self.bytes[self.len].write(byte);
            self.len += 1;
        }
        Ok(())
    }
}
