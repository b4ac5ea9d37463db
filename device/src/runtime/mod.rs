//! What `std` and the C library would supply, for the GPU.

mod heap;
mod libc;
mod panic;
mod print;

pub use heap::Heap;
pub use print::print;
