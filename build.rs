//! Compiles the kernel library for the GPU. A published package has it prebuilt.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "library")]
    {
        // A program's choice of `half`'s features means nothing to the library, and would rebuild it.
        let library = || {
            let kernels = warpsmith_builder::CudaBuilder::dependency("warpsmith-kernels");
            // Checking would take a quarter of the time, and `cargo xtask assemble` has done it.
            kernels.may_differ(["half"]).ptxas_check(false)
        };
        let matrices = library().features(["instances"]);
        // These need nothing of newer GPUs, so one architecture serves all.
        let primitives = library().name("warpsmith-primitives").features(["primitives"]);
        // A first build has nothing else left to do by now, so each image gets a core.
        std::thread::scope(|scope| {
            scope.spawn(|| matrices.build().unwrap());
            primitives.build().unwrap();
        });
        let optional = [
            ("attention", cfg!(feature = "attention")),
            ("quantized", cfg!(feature = "quantized")),
        ];
        for (feature, _) in optional.into_iter().filter(|&(_, is_on)| is_on) {
            library().name(format!("warpsmith-{feature}")).features([feature]).build().unwrap();
        }
    }
}
