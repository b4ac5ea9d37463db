//! Warpsmith's compiler: an archive of unoptimised bitcode in, an [`Image`] out.

mod error;
mod ir;
mod neutral;
mod nvptx;
mod options;
#[cfg(feature = "vulkan")]
mod spirv;
mod target;

use std::path::Path;

pub use error::Error;
pub use options::Options;
use warpsmith_image::{Image, Ptx};
use warpsmith_llvm::Context;

type Result<T> = std::result::Result<T, Error>;

/// What LLVM offers only as process-wide options.
const LLVM_OPTIONS: &[&str] = &[
    // A call costs a GPU its registers and puts arrays in local memory: inline nearly everything.
    "-inline-threshold=2000",
    "-inline-cold-callsite-threshold=2000",
    "-pragma-unroll-threshold=1000000",
    // Unroll about as much as nvcc does.
    "-unroll-threshold-aggressive=1000",
    "-unroll-partial-threshold=150",
    "-unroll-max-count=4",
    // Also loops that keep a bounds check.
    "-unroll-runtime-multi-exit",
    // A loop that tests `i < n` is easier to bound than one that tests `i != n`.
    "-disable-lftr",
    // It splits a wide load into its elements, which later passes then scatter.
    "-disable-vector-combine",
    // 32-bit addresses for shared, constant and local memory.
    "-nvptx-short-ptr",
    // No library converts between floats and 128-bit integers.
    "-expand-fp-convert-bits=64",
];

/// Compiles the kernels in `archive`. The caller names the image.
pub fn compile(archive: &Path, options: &Options) -> Result<Image> {
    with_program(archive, options, |mut program, options| {
        #[cfg(feature = "vulkan")]
        let shaders = (!options.foreign_abi).then(|| spirv::start(&program, options));
        let lower = |&arch| Ok(Ptx { arch, text: nvptx::lower(&mut program, arch, options)? });
        let ptx: Result<_> = options.architectures.iter().map(lower).collect();
        #[cfg(feature = "vulkan")]
        let spirv = shaders.map(|finish| finish());
        let (kernels, sites) = (program.kernels, program.sites.into_vec());
        Ok(Image {
            kernels,
            sites,
            is_stateless: neutral::memory::is_stateless(&program.module),
            ptx: ptx?,
            checkable: program.checkable,
            #[cfg(feature = "vulkan")]
            spirv,
            ..Image::default()
        })
    })
}

/// Stops after the stage that all back ends share. Gives an image without code, and the module as
/// bitcode, in which a kernel's entry is called `entry.<symbol>`.
pub fn compile_neutral(archive: &Path, options: &Options) -> Result<(Image, Vec<u8>)> {
    with_program(archive, options, |program, _| {
        program.module.verify()?;
        let (kernels, sites) = (program.kernels, program.sites.into_vec());
        Ok((Image { kernels, sites, ..Image::default() }, program.module.bitcode()))
    })
}

fn with_program<T: Send + 'static>(
    archive: &Path,
    options: &Options,
    finish: fn(neutral::Program, &Options) -> Result<T>,
) -> Result<T> {
    // SAFETY: the option is documented to be the toolchain's libLLVM.
    unsafe { warpsmith_llvm::load(&options.libllvm) }.map_err(Error::Llvm)?;
    warpsmith_llvm::set_options(LLVM_OPTIONS);
    let (archive, options) = (error::read(archive)?, options.clone());
    warpsmith_llvm::guarded(move || {
        // SAFETY: the passes keep no handle across a deletion, and match on a value's kind or
        // opcode before they ask for anything particular to it.
        let context = unsafe { Context::new() };
        let result = neutral::build(context, &archive, &options)
            .and_then(|program| finish(program, &options));
        context.dispose();
        result
    })?
}
