//! Sets the kernels aside for the checker, before the optimiser moves or merges their accesses.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use warpsmith_image::intrinsics::Intrinsic;
use warpsmith_image::{Checkable, CheckableFile};
use warpsmith_llvm::Module;

use super::{atomics, packed_half};
use crate::ir::sites::Sites;
use crate::{Options, Result, error};

pub fn write(
    module: &Module,
    sites: &Sites,
    options: &Options,
    path: &Path,
) -> Result<CheckableFile> {
    module.run_without_target("globaldce")?;
    let module = module.clone();
    atomics::expand(&module)?;
    for call in module.calls_to(Intrinsic::PackedHalf.symbol()) {
        call.replace_with(packed_half::expand(call)?);
    }
    let (bitcode, sites) = (module.bitcode(), sites.as_slice().to_vec());
    let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one((&bitcode, &sites));
    let digest = format!("{digest:016x}");
    let libllvm = options.libllvm.display().to_string();
    let checkable = Checkable { digest, libllvm, sites, bitcode };
    fs::write(path, checkable.encode()).map_err(error::io(path))?;
    Ok(CheckableFile {
        path: path.display().to_string(),
        digest: checkable.digest,
        overflow_checks: None,
    })
}
