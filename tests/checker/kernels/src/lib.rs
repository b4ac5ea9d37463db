//! Faulty kernels and their mended twins.
//!
//! Each kernel has one fault, unless its parameter `MENDED` is set. The lines at which the checker
//! must point, and no others, end with the comment `fault`.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]
#![expect(clippy::undocumented_unsafe_blocks, reason = "the unsafe kernels are unsound on purpose")]

extern crate alloc;

/// Compiles both forms of each kernel.
macro_rules! twins {
    ($($kernel:ident),* $(,)?) => {
        instantiate!(unsafe $($kernel::<false>, $kernel::<true>),*);
    };
}

pub mod async_copies;
pub mod barriers;
pub mod crashes;
pub mod deadlocks;
pub mod global_races;
pub mod interpreter;
pub mod others;
pub mod pointers;
pub mod shared_races;
pub mod spins;
pub mod transposes;
pub mod unwritten;
pub mod warps;
