//! The checker as a device: the CPU's memory and streams, with another way to run kernels.

use std::io::{self, Write};

use warpsmith_check::{Checker, Failure, Launch, Success};

use crate::backend::{Backend, Dims};
use crate::cpu::executor::Arguments;
use crate::cpu::{Cpu, CpuFunction, Engine, Executor};
use crate::{DeviceKind, Error, ErrorKind, KernelPanic, Result};

pub(crate) fn open(_index: usize) -> Result<&'static dyn Backend> {
    let checker = Checker::from_env().map_err(Error::invalid)?;
    Ok(Cpu::leak("Checker", DeviceKind::Check, Box::new(checker)))
}

impl Engine for Checker {
    unsafe fn run(&self, function: &CpuFunction, args: &[u8], dims: Dims) -> Result<()> {
        let (name, params) = ((function.info.instance)(), function.info.params);
        let arguments = Arguments::new(params, args);
        let Dims { grid, block, shared_bytes } = dims;
        let launch = Launch { name, params, args: arguments.as_ptr(), grid, block, shared_bytes };
        // SAFETY: the caller vouches for the arguments, and the image agrees with the host on them.
        let failure = match unsafe { self.check(function.compiled, &launch) } {
            Ok(Success::Checked(report)) => {
                // Past the test harness's capture, which would hide it for a test that passes.
                report.inspect(|text| _ = writeln!(io::stderr().lock(), "{text}"));
                return Ok(());
            }
            // SAFETY: the caller's duty is the same.
            Ok(Success::Waived) => return unsafe { Executor.run(function, args, dims) },
            Err(failure) => failure,
        };
        Err(match failure {
            Failure::Findings(text) => Error::new(ErrorKind::Check, text),
            Failure::Deadlock(text) => Error::new(ErrorKind::Deadlock, text),
            Failure::TooLarge(text) => Error::new(ErrorKind::OutOfMemory, text),
            Failure::Unchecked(text) => Error::new(ErrorKind::Unsupported, text),
            Failure::Image(text) => Error::new(ErrorKind::Image, text),
            Failure::Panic { message, file, line, column, block, thread } => {
                let kernel = name.to_owned();
                KernelPanic { kernel, message, file, line, column, block, thread }.into()
            }
        })
    }

    fn allocated(&self, address: u64, bytes: usize, is_host: bool) {
        self.memory.add(address, bytes as u64, is_host);
    }

    fn freed(&self, address: u64, storage: Box<dyn Send + Sync>) {
        self.memory.free(address, storage);
    }

    fn written(&self, address: u64, bytes: usize) {
        self.memory.write(address, bytes as u64);
    }

    fn copied(&self, from: u64, to: u64, bytes: usize) {
        self.memory.copy(from, to, bytes as u64);
    }
}
