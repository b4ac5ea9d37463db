//! Sets the kernels aside for the checker, before the optimiser moves or merges their accesses.

use std::fs;
use std::path::Path;

use warpsmith_image::{Checkable, CheckableFile};
use warpsmith_llvm::Module;

use super::names::marker;
use super::neutral::atomics;
use super::sites::Sites;
use super::{Options, Result, error, nvptx};
use crate::files;

pub fn write(
    module: &Module,
    sites: &Sites,
    options: &Options,
    path: &Path,
) -> Result<CheckableFile> {
    module.run_without_target("globaldce")?;
    let module = module.clone();
    atomics::expand(&module)?;
    for call in module.calls_to(marker!("packed_half")) {
        call.replace_with(nvptx::packed_half(call)?);
    }
    let (bitcode, sites) = (module.bitcode(), sites.as_slice().to_vec());
    let digest = files::hash((&bitcode, &sites));
    let libllvm = options.libllvm.display().to_string();
    let checkable = Checkable { digest, libllvm, sites, bitcode };
    fs::write(path, checkable.encode()).map_err(error::io(path))?;
    Ok(CheckableFile { path: path.display().to_string(), digest: checkable.digest })
}
