//! Data that means the same on the host and on a device.

/// Data that can be copied to a device as bytes.
///
/// # Safety
/// The type holds no reference or pointer.
pub unsafe trait Plain: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const LAYOUT: u64;
    #[doc(hidden)]
    const PADDED: bool;
}

/// Plain data for which every bit pattern is a value.
///
/// # Safety
/// As it says.
pub unsafe trait AnyBits: Plain {}
