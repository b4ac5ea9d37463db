//! Finds the bitcode that the build has left for the checker.

use std::fs;
use std::path::Path;

use warpsmith_image::{Checkable, Image};

/// Reads what the build left beside `image`, and loads the LLVM that wrote it.
pub fn read(image: &Image) -> Result<Checkable, String> {
    const CURE: &str = "the checker runs only where the program was built, so build it again here";
    let file = image.checkable.as_ref().ok_or("its image was not made by a build script")?;
    let path = &file.path;
    let bytes = fs::read(path).map_err(|error| format!("cannot read {path}: {error}; {CURE}"))?;
    let source = Checkable::decode(&bytes).filter(|source| source.digest == file.digest);
    let source = source.ok_or_else(|| format!("{path} belongs to another build; {CURE}"))?;
    // SAFETY: the builder, which the caller of `Checker::check` trusts, loaded the same library.
    unsafe { warpsmith_llvm::load(Path::new(&source.libllvm)) }
        .map_err(|error| format!("{error}; {CURE}"))?;
    Ok(source)
}
