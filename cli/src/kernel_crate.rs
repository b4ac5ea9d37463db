//! The arguments that name a kernel crate and say how to compile it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use warpsmith_builder::CudaBuilder;
use warpsmith_image::{Arch, Code, Image};

use crate::progress;

#[derive(clap::Args, Default)]
pub struct KernelCrate {
    /// The kernel crate's folder [default: `kernels` if there is one, else the current folder]
    crate_dir: Option<PathBuf>,
    /// The GPU architecture, such as sm_90 [default: sm_75]
    #[arg(long)]
    arch: Option<Arch>,
    /// Features of the kernel crate to turn on
    #[arg(long, short = 'F', value_delimiter = ',')]
    features: Vec<String>,
}

pub struct Compiled {
    pub image: Image,
    pub arch: Arch,
    pub ptx: String,
}

impl KernelCrate {
    /// Compiles the crate, which is the one in `usual_dir` if none was named and that exists.
    pub fn compile(&self, usual_dir: &Path, plain_abi: bool) -> Result<Compiled> {
        let usual = if usual_dir.join("Cargo.toml").exists() { usual_dir } else { ".".as_ref() };
        let dir = self.crate_dir.as_deref().unwrap_or(usual);
        let builder = CudaBuilder::new(dir).features(&self.features);
        let what = format!("{} for the GPU", dir.display());
        let image = progress::step("Compiling", what, || builder.image(self.arch, plain_abi))?;
        if image.kernels.is_empty() {
            bail!(
                "`{}` has no kernel: mark a function `#[kernel]`, and name the instances of a \
                 generic one",
                image.name
            );
        }
        let [Code::Ptx { arch, text }] = &image.code[..] else {
            bail!("WARPSMITH_ARCH names several architectures; choose one with --arch");
        };
        let (arch, ptx) = (*arch, text.clone());
        Ok(Compiled { image, arch, ptx })
    }
}
