//! The library's attention against plain Rust.

mod case;
#[cfg(feature = "all")]
mod closures;
mod decode;
mod passes;
mod reference;
mod refusals;

harness::main!();

/// Skips the test on a device for which this build has no kernels.
fn needs_kernels() {
    if !cfg!(feature = "all") && harness::kind() != harness::Kind::Cpu {
        harness::skip("needs the feature `all`");
    }
}

/// Skips a test that only a GPU is fast enough for.
fn needs_gpu(stream: &warpsmith::Stream) {
    needs_kernels();
    if !stream.device().properties().is_gpu {
        harness::skip("needs a GPU");
    }
}
