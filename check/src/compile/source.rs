//! Finds the bitcode that the build has left for the checker.

use std::fs;
use std::path::Path;
use std::process::Command;

use warpsmith_image::{Checkable, Image, OverflowChecks};

const CURE: &str = "the checker runs only where the program was built, so build it again here";

/// Reads what the build left beside `image`, and loads the LLVM that wrote it. Unless overflow
/// `wraps`, the bitcode has the host's checks for it.
pub fn read(image: &Image, wraps: bool) -> Result<Checkable, String> {
    let file = image.checkable.as_ref().ok_or("its image was not made by a build script")?;
    let mut source = decode(&file.path)?;
    if source.digest != file.digest {
        return Err(format!("{} belongs to another build; {CURE}", file.path));
    }
    if let Some(checks) = file.overflow_checks.as_ref().filter(|_| !wraps) {
        make(checks)?;
        source = decode(&checks.path)?;
    }
    // SAFETY: the builder, which the caller of `Checker::check` trusts, loaded the same library.
    unsafe { warpsmith_llvm::load(Path::new(&source.libllvm)) }
        .map_err(|error| format!("{error}; {CURE}"))?;
    Ok(source)
}

fn decode(path: &str) -> Result<Checkable, String> {
    let bytes = fs::read(path).map_err(|error| format!("cannot read {path}: {error}; {CURE}"))?;
    Checkable::decode(&bytes).ok_or_else(|| format!("{path} is damaged; run `cargo clean`"))
}

fn make(OverflowChecks { path, builder }: &OverflowChecks) -> Result<(), String> {
    if Path::new(path).exists() {
        return Ok(());
    }
    let output = Command::new(builder).env(OverflowChecks::VARIABLE, path).output();
    let output = output.map_err(|error| format!("cannot run {builder}: {error}; {CURE}"))?;
    if output.status.success() {
        return Ok(());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    Err(format!("cannot compile it with overflow checks: {}", errors.trim_end()))
}
