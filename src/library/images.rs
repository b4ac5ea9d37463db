//! The library's compiled kernels.

use crate::{Enqueue, Error, ErrorKind, include_kernels};

/// Lets launches on `on` find the kernels. Each operation starts with this.
pub(super) fn offer_kernels(on: &impl Enqueue) {
    on.device().load_lazily(include_kernels!("warpsmith-primitives"));
}

/// The same for operations on matrices. Their kernels for 16-bit types gain from newer GPUs, and so
/// have an image of their own, which is built for several architectures.
pub(super) fn offer_matrix_kernels(on: &impl Enqueue) {
    offer_kernels(on);
    on.device().load_lazily(include_kernels!("warpsmith-kernels"));
}

/// An image that only a feature of the same name has compiled.
#[derive(Clone, Copy)]
pub enum Optional {
    Attention,
    Quantized,
}

impl Optional {
    /// The feature's name, and whether it is on.
    fn feature(self) -> (&'static str, bool) {
        match self {
            Self::Attention => ("attention", cfg!(feature = "attention")),
            Self::Quantized => ("quantized", cfg!(feature = "quantized")),
        }
    }

    /// Lets launches on `on` find its kernels, if the feature is on.
    #[allow(unused_variables, unreachable_patterns, reason = "it depends on the features")]
    pub(super) fn offer(self, on: &impl Enqueue) {
        match self {
            #[cfg(feature = "attention")]
            Self::Attention => on.device().load_lazily(include_kernels!("warpsmith-attention")),
            #[cfg(feature = "quantized")]
            Self::Quantized => on.device().load_lazily(include_kernels!("warpsmith-quantized")),
            _ => {}
        }
    }

    /// Adds where a missing kernel is to be had.
    pub(super) fn explain(self, error: Error) -> Error {
        match (error.kind(), self.feature()) {
            (ErrorKind::Image, (name, false)) => Error::new(
                ErrorKind::Image,
                format!("{error}\nnote: the feature `{name}` of `warpsmith` has this kernel"),
            ),
            _ => error,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::{env, fs};

    use warpsmith_image::Image;

    fn images() -> [Image; 2] {
        [
            crate::include_kernels!("warpsmith-primitives").as_bytes(),
            crate::include_kernels!("warpsmith-kernels").as_bytes(),
        ]
        .map(|bytes| Image::decode(bytes).unwrap())
    }

    #[cfg(feature = "cuda")]
    #[test]
    fn no_kernel_keeps_an_array_in_local_memory() {
        for image in images() {
            let entries = Vec::from_iter(image.ptx[0].text.split(".entry ").skip(1));
            assert!(entries.len() > 10);
            for entry in entries {
                let body = entry.split("\n}\n").next().unwrap();
                let name = entry.lines().next().unwrap();
                // libdevice's `f64` sine has one for huge angles, which these never are.
                let has_sine = name.contains("random_f64") && name.contains("Normal");
                assert!(has_sine || !body.contains("__local_depot"), "{name}");
            }
        }
    }

    #[cfg(feature = "vulkan")]
    #[test]
    fn no_shader_needs_64_bit_atomics() {
        let [primitives, _] = images();
        let shaders = primitives.spirv.unwrap().shaders;
        assert!(shaders.len() > 10);
        for (kernel, shader) in primitives.kernels.iter().zip(shaders) {
            let mut features = shader.unwrap().features.into_iter();
            assert!(!features.any(|f| f.name().contains("Int64Atomics")), "{}", kernel.instance);
        }
    }

    /// The compilers in drivers 525 and 535 are those of CUDA 12.0 and 12.2.
    #[cfg(feature = "cuda")]
    #[test]
    #[ignore = "needs WARPSMITH_OLD_PTXAS, a list of paths as in PATH"]
    fn old_drivers_do_not_serialise_wgmma() {
        let [_, matrices] = images();
        let ptx = matrices.ptx.iter().find(|ptx| ptx.text.contains("wgmma.mma_async")).unwrap();
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("gemm.ptx"), &ptx.text).unwrap();
        let products = matrices.kernels.iter().filter(|k| k.instance.contains("tiles::gemm"));
        let entries = Vec::from_iter(products.map(|kernel| &*kernel.symbol)).join(",");

        for ptxas in env::split_paths(&env::var_os("WARPSMITH_OLD_PTXAS").unwrap()) {
            let mut assemble = Command::new(&ptxas);
            assemble.args(["--verbose", "--gpu-name=sm_90a", "--entry", &entries, "gemm.ptx"]);
            let output = assemble.current_dir(&folder).output().unwrap();
            let report = String::from_utf8_lossy(&output.stderr);
            assert!(
                output.status.success() && !report.contains("serialized"),
                "{ptxas:?}: {report}"
            );
        }
    }
}
