//! Builds the maths library from the sources in `library/` and from `libm`, once for each compiler.
//!
//! NVIDIA's libdevice is licensed for its own GPUs alone, and counts on their instructions.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::toolchain::{Compiler, Piece, cache};
use crate::{files, process};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("library/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "lib.rs",
    "double.rs",
    "single/mod.rs",
    "single/exponential.rs",
    "single/powers.rs",
    "single/trigonometric.rs"
];

/// The copy of `libm` that comes with Rust's own source.
const LIBM: &str = "compiler-builtins/libm/src/lib.rs";

impl Compiler {
    /// The maths functions of shaders, as an archive of unoptimised bitcode, if shaders are built at
    /// all. It is built if the cache lacks it.
    pub fn shader_maths(&self) -> Result<Option<PathBuf>> {
        if !cfg!(feature = "vulkan") {
            return Ok(None);
        }
        let sysroot = self.gpu_sysroot()?;
        let recipe = files::hash((SOURCES, sysroot.file_name()));
        let entry = cache::root()?.join(format!("shader-maths-{}-{recipe}", self.id()));
        cache::ensure(&entry, |folder| build(self, &sysroot, folder))?;
        Ok(Some(entry.join("libmaths.a")))
    }
}

fn build(compiler: &Compiler, sysroot: &Path, folder: &Path) -> Result<()> {
    for (name, text) in SOURCES {
        files::write(&folder.join(name), text)?;
    }
    let libm = Piece::RustSource.require(compiler)?.join(LIBM);
    let crates = [
        (libm.as_path(), &["--crate-name=libm", "--crate-type=rlib"][..]),
        ("lib.rs".as_ref(), &["--crate-name=maths", "--crate-type=staticlib", "--extern=libm"]),
    ];
    for (root, flags) in crates {
        let mut rustc = compiler.for_gpu(sysroot);
        // The compiler replaces some of `libm`'s functions, so it must still find their calls.
        rustc.current_dir(folder).arg(root).args(["-Zinline-mir=no", "-L."]).args(flags);
        process::output(&mut rustc)?;
    }
    Ok(())
}

/// Compiled here too, where the tests and the lints reach it.
#[cfg(test)]
#[path = "library/single/mod.rs"]
mod single;

#[cfg(test)]
mod hardware {
    pub fn mad(a: f32, b: f32, c: f32) -> f32 {
        a * b + c
    }

    pub fn rough_quotient(a: f32, b: f32) -> f32 {
        a * b.recip()
    }

    pub fn sqrt(x: f32) -> f32 {
        x.sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::single::*;

    /// The device tests bound the errors; people also count on these having none.
    #[test]
    fn round_numbers_give_round_results() {
        for n in 1..=255u32 {
            assert_eq!(cbrt(-(n.pow(3) as f32)), -(n as f32));
            assert_eq!(hypot(3.0 * n as f32, 4.0 * n as f32), 5.0 * n as f32);
        }
        for n in -149..=127 {
            let power = 2f64.powi(n) as f32;
            assert_eq!((exp2(n as f32), log2(power)), (power, n as f32));
        }
        for n in 0..=10 {
            assert_eq!(tgamma(n as f32 + 1.0), (1..=n).product::<u32>() as f32);
        }
        assert_eq!([exp(0.0), exp10(0.0), cos(0.0), tanh(20.0), log(1.0) + 1.0], [1.0; 5]);
        assert_eq!([3.0, 3e8].map(|y| pow(-1.0, y, f32::powf)), [-1.0, 1.0]);
        for odd in [sin, tan, asin, tanh, cbrt, |x| sincos(x).0] {
            assert_eq!(odd(-0.0).to_bits(), (-0f32).to_bits());
        }
    }
}
