//! Knows nothing of GPUs, and gives other answers with the host's processor than without.

#![no_std]

/// The words of a vector.
pub const LANES: u32 =
    if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) { 4 } else { 1 };

/// Rounds to a whole number of vectors.
#[cfg(any(unix, windows))]
pub fn pad(len: u32) -> u32 {
    len.next_multiple_of(4)
}

/// Rounds to a whole number of vectors.
#[cfg(not(any(unix, windows)))]
pub fn pad(len: u32) -> u32 {
    len
}
