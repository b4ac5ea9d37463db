//! Where to find the things that set-up installs.

use std::env;
use std::path::PathBuf;

use super::{Compiler, cache};
use crate::error::{Error, Result};

/// Something that does not come with a Rust toolchain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// The source of `core` and `alloc`.
    RustSource,
    /// NVIDIA's maths library, as bitcode.
    Libdevice,
    /// NVIDIA's assembler.
    Ptxas,
    /// NVIDIA's disassembler.
    Nvdisasm,
}

impl Piece {
    /// Every piece.
    pub const ALL: [Self; 4] = [Self::RustSource, Self::Libdevice, Self::Ptxas, Self::Nvdisasm];

    /// The CUDA release that set-up installs from.
    pub const CUDA_RELEASE: &str = "13.0";

    /// What its makers call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::RustSource => "rust-src",
            Self::Libdevice => "libdevice",
            Self::Ptxas => "ptxas",
            Self::Nvdisasm => "nvdisasm",
        }
    }

    /// Its path inside a Rust toolchain or a CUDA toolkit, and inside its cache entry.
    pub fn relative_path(self) -> &'static str {
        match self {
            Self::RustSource => "lib/rustlib/src/rust/library",
            Self::Libdevice => "nvvm/libdevice/libdevice.10.bc",
            Self::Ptxas => "bin/ptxas",
            Self::Nvdisasm => "bin/nvdisasm",
        }
    }

    /// The cache entry that set-up installs it into.
    pub fn cache_entry(self, compiler: &Compiler) -> Result<PathBuf> {
        let version = match self {
            Self::RustSource => compiler.id(),
            _ => Self::CUDA_RELEASE.to_owned(),
        };
        Ok(cache::root()?.join(format!("{}-{version}", self.name())))
    }

    /// Looks in the cache, then in the Rust toolchain or in each CUDA toolkit.
    pub fn find(self, compiler: &Compiler) -> Result<Option<PathBuf>> {
        let mut roots = vec![self.cache_entry(compiler)?];
        match self {
            Self::RustSource => roots.push(compiler.sysroot.clone()),
            _ => roots.extend(cuda_toolkits()),
        }
        Ok(roots.iter().map(|root| root.join(self.relative_path())).find(|path| path.exists()))
    }

    /// Finds the piece, or says how to install it.
    pub fn require(self, compiler: &Compiler) -> Result<PathBuf> {
        self.find(compiler)?.ok_or(Error::MissingPiece(self.name()))
    }
}

fn cuda_toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    named.map(PathBuf::from).chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
}
