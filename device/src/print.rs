//! `std`'s printing macros, for the GPU. The host build re-exports `std`'s own.

/// Prints to the host's standard output, by the time that the host has waited for the kernel.
#[macro_export]
macro_rules! print {
    ($($arguments:tt)*) => { $crate::runtime::print(::core::format_args!($($arguments)*)) };
}

/// [`print!`] with a line end.
#[macro_export]
macro_rules! println {
    () => { $crate::print!("\n") };
    ($($arguments:tt)*) => { $crate::print!("{}\n", ::core::format_args!($($arguments)*)) };
}
