//! What a GPU build needs beyond cargo: the compiler, the pieces that set-up installs, and `core`
//! built for the GPU. Shared with `cargo warpsmith`; not part of the public API.

pub mod cache;
mod compiler;
mod pieces;
mod ptxas;
mod shader_maths;
mod sysroot;
mod tested;

pub use compiler::{Compiler, LIBLLVM_VARIABLE};
pub use pieces::Piece;
pub use tested::RUST_VARIABLE;

/// rustc's name for NVIDIA GPUs.
pub const TARGET: &str = "nvptx64-nvidia-cuda";

/// How rustc compiles every crate for the GPU, `core` included.
///
/// rustc does not know that barriers and shuffles are convergent, and its jump threading would
/// duplicate them; so it runs no LLVM pass, and our compiler optimises. That also
/// retargets the bitcode, so one compilation for the oldest card serves all.
pub const CODEGEN_FLAGS: &[&str] = &[
    "-Ctarget-cpu=sm_75",
    "-Ctarget-feature=+ptx80",
    "-Cno-prepopulate-passes",
    "-Zmir-enable-passes=-JumpThreading",
    "-Csymbol-mangling-version=v0",
];
