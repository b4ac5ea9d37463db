//! All that kernel code asks of a back end: a function for each row of
//! [`mod@warpsmith_image::intrinsics`].
//!
//! For the GPU each is a call that the compiler defines. For the host it is the function of the same
//! name in `cpu::sys`.

use warpsmith_image::abi::LaunchState;

macro_rules! declare {
    ($(
        $(#[$doc:meta])* $variant:ident: $($property:ident),*;
        $safety:ident fn $name:ident($($parameters:tt)*) $(-> $output:ty)?;
    )*) => {$(
        #[cfg(target_arch = "nvptx64")]
        unsafe extern "C" {
            $(#[$doc])*
            #[link_name = concat!("__warpsmith_", stringify!($name))]
            pub $safety fn $name($($parameters)*) $(-> $output)?;
        }

        #[cfg(not(target_arch = "nvptx64"))]
        pub use crate::cpu::sys::$name;
        #[cfg(not(target_arch = "nvptx64"))]
        const _: unsafe fn($($parameters)*) $(-> $output)? = $name;
    )*};
}

warpsmith_image::intrinsics!(declare);
