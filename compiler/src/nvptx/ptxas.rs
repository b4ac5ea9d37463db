//! Runs NVIDIA's assembler, for its verdict and its figures. The driver makes the real machine code.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use warpsmith_image::Arch;

use crate::{Error, Result, error};

/// ptxas takes more than linear time over a function, so one with more lines than this is only parsed.
const MAX_LINES: usize = 10_000;

/// Has it check the PTX, inline assembly above all.
pub fn check(ptxas: &Path, ptx: &str, arch: Arch) -> Result<()> {
    if ptx.split("\n}").any(|function| function.matches(";\n").count() > MAX_LINES) {
        // It parses all functions, and assembles those of the entry that is named.
        let ptx = format!("{ptx}\n.entry $nothing() {{ ret; }}\n");
        return run(ptxas, &ptx, arch, &["--entry", "$nothing"]).map(drop);
    }
    // Unoptimised, because the code is thrown away.
    run(ptxas, ptx, arch, &["-O0"]).map(drop)
}

/// The bytes of the stack frame of each function that these `entries` reach, by its name.
pub fn frames(
    ptxas: &Path,
    ptx: &str,
    arch: Arch,
    entries: &[&str],
) -> Result<HashMap<String, u64>> {
    let report = run(ptxas, ptx, arch, &["--verbose", "--entry", &entries.join(",")])?;
    let mut frames = HashMap::new();
    for properties in report.split("Function properties for ").skip(1) {
        let mut words = properties.split_whitespace();
        let (Some(name), Some(Ok(bytes))) = (words.next(), words.next().map(str::parse::<u64>))
        else {
            return Err(Error::Malformed(format!("ptxas's report `{properties}`")));
        };
        // Each kernel has a copy of its own.
        let most = frames.entry(name.to_owned()).or_default();
        *most = bytes.max(*most);
    }
    Ok(frames)
}

/// Returns what it reports.
fn run(ptxas: &Path, ptx: &str, arch: Arch, arguments: &[&str]) -> Result<String> {
    let mut child = Command::new(ptxas)
        .args(arguments)
        .args([&format!("-arch={arch}"), "-o", "/dev/null", "-"])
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
    let report = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        return Ok(report.into_owned());
    }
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
