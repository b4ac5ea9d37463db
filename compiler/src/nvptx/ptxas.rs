//! Has NVIDIA's assembler check the PTX, inline assembly above all.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use warpsmith_image::Arch;

use crate::{Error, Result, error};

pub fn check(ptxas: &Path, ptx: &str, arch: Arch) -> Result<()> {
    let mut child = Command::new(ptxas)
        // Unoptimised, because the code is thrown away.
        .args(["-O0", &format!("-arch={arch}"), "-o", "/dev/null", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(error::io(ptxas))?;
    let mut input = child.stdin.take().expect("the input is piped");
    let output = std::thread::scope(|scope| {
        // If ptxas stops reading, its own report says why.
        scope.spawn(move || input.write_all(ptx.as_bytes()));
        child.wait_with_output().map_err(error::io(ptxas))
    })?;
    if output.status.success() {
        return Ok(());
    }
    let report = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = report.lines().take(10).map(|line| with_source(line, ptx)).collect();
    Err(Error::Ptxas { arch, report: lines.join("\n") })
}

/// Adds to one of ptxas's messages the line that it is about, and the function around that.
fn with_source(message: &str, ptx: &str) -> String {
    let source = || {
        let (number, text) = message.split_once(", line ")?.1.split_once("; ")?;
        let before: Vec<_> = ptx.lines().take(number.parse().ok()?).collect();
        let header =
            before.iter().rfind(|line| line.contains(".entry ") || line.contains(".func "))?;
        let function = header.trim_end_matches(['(', ')']).rsplit(' ').next()?;
        let function = rustc_demangle::demangle(function);
        Some(format!("{text}\n    in `{function:#}`: {}", before.last()?.trim()))
    };
    source().unwrap_or_else(|| message.to_owned())
}
