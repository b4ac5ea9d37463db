//! Runs one test suite on whichever device `WARPSMITH_DEVICE` chooses.
//!
//! The same binary runs in CI and on a GPU machine, so whether a test applies is decided at run
//! time. One that does not shows as ignored, with the reason.
//!
//! ```ignore
//! harness::main!(include_kernels!("kernels")); // every image to load; there may be none
//!
//! #[harness::test]
//! fn adds(stream: &Stream) -> Result<()> { .. }
//!
//! #[harness::test(only(Cuda), alone)]
//! fn frees_memory(device: &Device) { .. }
//! ```
//!
//! A test takes a fresh `&Stream`, the `&Device` or nothing; and returns
//! `()` or a `Result`. Its options are the methods of [`Test`], and it may call [`skip`].

mod function;
mod run;

#[doc(hidden)]
pub use function::Function;
pub use harness_macros::test;
#[doc(hidden)]
pub use inventory;
#[doc(hidden)]
pub use run::run;
pub use run::{in_new_process, is_sanitized, kind, skip};
use warpsmith::Device;

/// The kinds of device that a test can be limited to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An NVIDIA GPU.
    Cuda,
    /// A Vulkan device.
    Vulkan,
    /// The CPU.
    Cpu,
    /// The CPU under the checker.
    Check,
}

/// A registered test.
pub struct Test {
    path: &'static str,
    body: fn(&Device) -> Result<(), String>,
    only: &'static [Kind],
    except: (&'static [Kind], &'static str),
    refused_by_vulkan: bool,
    faults: bool,
    alone: bool,
}

inventory::collect!(Test);

impl Test {
    #[doc(hidden)]
    pub const fn new(path: &'static str, body: fn(&Device) -> Result<(), String>) -> Self {
        Self {
            path,
            body,
            only: &[],
            except: (&[], ""),
            refused_by_vulkan: false,
            faults: false,
            alone: false,
        }
    }

    /// `only(Cuda, Cpu)`: it needs one of these devices.
    pub const fn only(self, only: &'static [Kind]) -> Self {
        Self { only, ..self }
    }

    /// `except(Cpu, Check) = "the reason"`: it cannot run on these.
    pub const fn except(self, kinds: &'static [Kind], reason: &'static str) -> Self {
        Self { except: (kinds, reason), ..self }
    }

    /// `refused_by_vulkan`: there its kernel must fail to launch, and it is skipped for that reason.
    pub const fn refused_by_vulkan(self) -> Self {
        Self { refused_by_vulkan: true, ..self }
    }

    /// `faults`: it runs a wrong program on purpose, so it is left out under a sanitizer.
    pub const fn faults(self) -> Self {
        Self { faults: true, ..self }
    }

    /// `alone`: no other test runs meanwhile, as when it watches free memory.
    pub const fn alone(self) -> Self {
        Self { alone: true, ..self }
    }
}

/// Defines `main`, which loads these images and runs every test.
#[macro_export]
macro_rules! main {
    ($($image:expr),* $(,)?) => {
        fn main() -> ::std::process::ExitCode {
            $crate::run(|_device| {
                $(_device.load($image)?;)*
                Ok(())
            })
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! register {
    ($name:ident; $($option:ident $(($($kind:ident),+) $(= $reason:literal)?)?),*) => {
        $crate::inventory::submit! {
            $crate::Test::new(concat!(module_path!(), "::", stringify!($name)), |device| {
                $crate::Function::call(&$name, device)
            })
            $(.$option($(&[$($crate::Kind::$kind),+] $(, $reason)?)?))*
        }
    };
}
