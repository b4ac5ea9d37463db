//! Warpsmith's checker. Programs use it as the device `check`; this crate has no stable API.
//!
//! `compile` turns a kernel's GPU bitcode into a `program`: host code that calls one of the `hooks`
//! at each access and each collective operation. `run` defines the hooks, schedules the threads and
//! judges what they do, and `report` words the result. Neither half imports the other.

mod compile;
mod hooks;
mod launch;
mod memory;
mod program;
mod report;
mod run;
mod settings;
mod site;
mod sync;

pub use launch::{Failure, Launch};
pub use memory::Memory;
use settings::Settings;
use warpsmith_image::{Image, Kernel};

/// One checking device.
pub struct Checker {
    /// The device's allocations. Its owner reports all that happens to them outside kernels.
    pub memory: Memory,
    settings: Settings,
    compiler: compile::Compiler,
}

/// How a launch has ended without a failure.
pub enum Success {
    /// It has run, with no finding. This is the memory report, if one was asked for.
    Checked(Option<String>),
    /// The checker cannot run the kernel, and the user allows it. The caller runs it unchecked.
    Waived,
}

impl Checker {
    /// A checker with the settings that the environment gives.
    pub fn from_env() -> Result<Self, String> {
        let settings = Settings::from_env()?;
        let compiler = compile::Compiler::new(&run::HOOKS, &settings);
        Ok(Self { memory: Memory::default(), settings, compiler })
    }

    /// Runs a launch to its end.
    ///
    /// # Safety
    /// The builder made the image, `launch.params` agree with the kernel's, and `launch.args` are
    /// valid for them.
    pub unsafe fn check(
        &self,
        compiled: Option<(&'static Image, &'static Kernel)>,
        launch: &Launch,
    ) -> Result<Success, Failure> {
        const ABSENT: &str = "no loaded image has it; load its crate with \
            `device.load(include_kernels!(..))` and, if it is generic, list this instance with \
            `instantiate!`";
        let (programs, gap) = match compiled {
            None => (&[][..], Some(ABSENT)),
            Some((image, kernel)) => {
                let compiled = self.compiler.get(image, kernel)?;
                (&compiled.programs[..], compiled.gap.as_deref())
            }
        };
        if let Some(gap) = gap.filter(|_| !self.settings.allows(launch.name)) {
            return Err(Failure::Unchecked(report::unchecked(
                launch.name,
                gap,
                programs.is_empty(),
            )));
        }
        let Self { memory, settings, .. } = self;
        // SAFETY: the caller's promise.
        unsafe {
            let Some((first, others)) = programs.split_first() else {
                run::assume_written(memory, launch);
                return Ok(Success::Waived);
            };
            for program in others {
                run::launch(memory, settings, program, launch, run::Effects::Undone)?;
            }
            run::launch(memory, settings, first, launch, run::Effects::Kept).map(Success::Checked)
        }
    }
}
