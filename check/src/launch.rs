//! What the checker is asked to run, and how that can end.

use warpsmith_image::abi::ParamInfo;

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
    /// The checker cannot see all of this kernel, and has run none of it.
    Unchecked(String),
}
