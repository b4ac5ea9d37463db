//! Chooses a ptxas that has the wanted architectures, since each release adds some and drops some.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use warpsmith_image::Arch;

use super::{Compiler, Piece};
use crate::error::{Error, Result};
use crate::process;

impl Compiler {
    /// The first ptxas that assembles for all of `architectures`.
    pub fn ptxas_for(&self, architectures: &[Arch]) -> Result<PathBuf> {
        let first = Piece::Ptxas.require(self)?;
        let known = architectures_of(&first)?;
        let Some(lacking) = architectures.iter().find(|arch| !known.contains(arch)) else {
            return Ok(first);
        };
        let has_all = |ptxas: &PathBuf| {
            architectures_of(ptxas)
                .is_ok_and(|known| architectures.iter().all(|a| known.contains(a)))
        };
        Piece::Ptxas.copies(self)?.into_iter().find(has_all).ok_or_else(|| {
            let release = Piece::release_of(&first).unwrap_or_default();
            let known = known.range(Arch::OLDEST..).map(Arch::to_string);
            Error::Setting(format!(
                "ptxas {release} has no {lacking}; choose from {}, or set CUDA_HOME to a toolkit \
                 that has it. `cargo warpsmith setup --no-toolkit` installs ptxas {}",
                Vec::from_iter(known).join(", "),
                Piece::CUDA_RELEASE
            ))
        })
    }
}

/// Those that its help quotes as the values of `--gpu-name`.
fn architectures_of(ptxas: &Path) -> Result<BTreeSet<Arch>> {
    let help = process::output(Command::new(ptxas).arg("--help"))?;
    Ok(help.split('\'').filter(|word| word.starts_with("sm_")).flat_map(str::parse).collect())
}
