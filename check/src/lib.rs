//! Warpsmith's checker. Programs use it as the device `check`; this crate has no stable API.
//!
//! `compile` turns a kernel's GPU bitcode into host code that calls a hook at each access and each
//! meeting of threads. `run` schedules its threads and judges what the hooks see, and `report`
//! words the result.

mod compile;
mod memory;
mod report;
mod run;
mod settings;
mod site;

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use memory::Memory;
use settings::Settings;
use warpsmith_image::abi::ParamInfo;
use warpsmith_image::{Image, Kernel};

/// One checking device.
pub struct Checker {
    /// The device's allocations. Its owner reports all that happens to them outside kernels.
    pub memory: Memory,
    settings: Settings,
    compiler: compile::Compiler,
    /// The kernels of which it has been said that they are not checked, or not all.
    warned: Mutex<HashSet<&'static str>>,
}

/// One call of a kernel.
pub struct Launch {
    /// The kernel's path.
    pub name: &'static str,
    /// Its parameters.
    pub params: &'static [ParamInfo],
    /// For each of them, a pointer to its aligned raw value.
    pub args: *const *const u8,
    /// The blocks along each axis.
    pub grid: [u32; 3],
    /// The threads along each axis, 1024 at most in all.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

/// Why a launch did not pass. Each text is complete.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The kernel has faults.
    Findings(String),
    /// The kernel has faults, one of which keeps it from ending.
    Deadlock(String),
    /// The kernel panicked, and has no other fault.
    #[expect(missing_docs, reason = "the host's `KernelPanic` describes them")]
    Panic {
        message: String,
        file: String,
        line: u32,
        column: u32,
        block: [u32; 3],
        thread: [u32; 3],
    },
    /// The launch is beyond the checker's limits.
    TooLarge(String),
    /// What the build left for the checker is missing or unusable.
    Image(String),
    /// The checker cannot run this kernel, and has not begun to. The first time, it has a warning.
    Unseen(Option<String>),
}

impl Checker {
    /// A checker with the settings that the environment gives.
    pub fn from_env() -> Result<Self, String> {
        let (memory, compiler, warned) = Default::default();
        Ok(Self { memory, settings: Settings::from_env()?, compiler, warned })
    }

    /// Runs a launch to its end, and gives what is to be printed: warnings and the memory report.
    ///
    /// # Safety
    /// The builder made the image, `launch.params` agree with the kernel's, and `launch.args` are
    /// valid for them.
    pub unsafe fn check(
        &self,
        compiled: Option<(&'static Image, &'static Kernel)>,
        launch: &Launch,
    ) -> Result<Vec<String>, Failure> {
        let reason = match compiled {
            None => {
                "no loaded image has it; load its crate with `device.load(include_kernels!(..))`"
            }
            Some((image, kernel)) => match self.compiler.get(image, kernel, &self.settings)? {
                Ok(program) => {
                    // SAFETY: the caller's promise.
                    let mut texts = Vec::from_iter(unsafe { run::launch(self, program, launch) }?);
                    if program.skips_assembly && lock(&self.warned).insert(launch.name) {
                        texts.insert(0, report::partly_seen(launch.name));
                    }
                    return Ok(texts);
                }
                Err(reason) => reason,
            },
        };
        // SAFETY: the caller's promise.
        unsafe { run::assume_written(&self.memory, launch) };
        let is_new = lock(&self.warned).insert(launch.name);
        Err(Failure::Unseen(is_new.then(|| report::unseen(launch.name, reason))))
    }
}

/// No panic leaves the data behind these locks half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
