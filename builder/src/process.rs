//! Running other programs.

use std::env;
use std::process::Command;

use crate::error::{Error, IoContext, Result};

/// The cargo that is running this build, or else the one on the path.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Runs `command` and returns what it prints. A failure carries its error output.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().context("run", command.get_program())?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(Error::Program {
        program: command.get_program().into(),
        status: output.status,
        message: String::from_utf8_lossy(&output.stderr).trim_end().to_owned(),
    })
}
