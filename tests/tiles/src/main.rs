//! Tiles against plain Rust.

mod attention;
mod elementwise;
mod pipelines;
mod products;

harness::main!(warpsmith::include_kernels!("kernels"));

/// The CPU otherwise runs only the plain products.
#[harness::test(only(Cpu))]
fn each_generations_code_passes_under_emulation() {
    // Emulation is slow, and these would run no further product.
    const LEFT_OUT: [&str; 5] =
        ["emulation", "attention::causal", "attention::grouped", "stages_come", "a_block"];
    // `sm_80` differs from `sm_75` only in taking more types. 0 stands for Vulkan.
    for arch in ["0", "80", "90"] {
        let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
        let output = tests
            .args(LEFT_OUT.map(|test| format!("--skip={test}")))
            .env("WARPSMITH_TILE_ARCH", arch)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && !report.contains(" 0 passed"), "sm_{arch}: {report}");
    }
}
