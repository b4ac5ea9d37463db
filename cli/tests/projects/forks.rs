//! However a program gets its image, the CPU device runs the GPU's side of a dependency's fork.

use std::fs;

use crate::prebuilt::without_tools;
use crate::project::{Project, assert_has, fails, repository, succeeds};

const KERNEL: &str =
    "#[kernel] pub fn ask(out: Disjoint<u32>) { for (_, out) in out { *out = far::value() } }";

/// A program with a kernel crate, which depends on `far`. `load` stands before its launch.
fn project(name: &'static str, load: &str) -> Project {
    let project = Project::new(name, "");
    let warpsmith =
        format!("warpsmith = {{ path = {:?}, default-features = false }}\n", repository());
    project.append("Cargo.toml", &(warpsmith + "far = { path = 'far', features = ['std'] }\n"));
    project.append("kernels/Cargo.toml", "far.path = '../far'\n");
    project.write(
        "kernels/src/lib.rs",
        &format!("#![no_std] use warpsmith_device::prelude::*; {KERNEL}"),
    );
    project.write(
        "far/Cargo.toml",
        "[package]\nname = 'far'\nedition = '2024'\n[features]\nstd = []\nlibm = []",
    );
    fork(&project, 1);
    let main = format!(
        "use warpsmith::prelude::*;
        fn main() -> warpsmith::Result<()> {{
            let stream = Device::open(\"cpu\")?.stream()?;
            let mut out = stream.zeros(1)?; {load}
            kernels::ask(&mut out).launch(&stream, 1)?;
            Ok(println!(\"host {{}}, device {{:?}}\", far::value(), stream.download(&out)?))
        }}"
    );
    project.write("src/main.rs", &main);
    project
}

/// Has `far` give 100 on the host, and `value` elsewhere.
fn fork(project: &Project, value: u32) {
    let source = format!(
        "#![no_std] pub fn value() -> u32 {{ if cfg!(unix) {{ 100 }} else {{ {value} }} }}"
    );
    project.write("far/src/lib.rs", &source);
}

#[track_caller]
fn assert_device_gives(project: &Project, value: u32) {
    assert_has(&succeeds(&mut project.run()), &[&format!("host 100, device [{value}]")]);
}

#[test]
#[ignore = "builds a project several times"]
fn a_linked_image_follows_edits_and_exceptions() {
    let project = project("forked", "");
    assert_device_gives(&project, 1);
    fork(&project, 2);
    assert_device_gives(&project, 2);
    project.set_builder(r#"new("kernels").may_differ(["far/forks"])"#);
    assert_device_gives(&project, 100);
}

#[test]
#[ignore = "builds a project several times"]
fn an_image_that_the_macro_makes_has_the_code_and_a_stored_one_says_that_it_lacks_it() {
    let project = project("refreshed", r#"stream.device().load(include_kernels!("kernels"))?;"#);
    // The macro then compiles the kernels.
    succeeds(&mut project.cargo(&["check"]));
    assert_device_gives(&project, 1);

    let phrases =
        ["`far` has other code for the host", "`src/lib.rs:1`", r#"may_differ(["far/forks"])"#];
    assert_has(&succeeds(&mut project.warpsmith(&["prebuild"])), &phrases);
    assert_has(&fails(&mut without_tools(project.run())), &phrases);
    assert_device_gives(&project, 1);
}

#[test]
#[ignore = "builds a project several times"]
fn a_kernel_beside_host_code_gets_the_maths_that_a_crate_has_for_the_gpu() {
    let project = project("beside", "");
    fs::remove_dir_all(project.root.join("kernels")).unwrap();
    let manifest = project.read("Cargo.toml").replace("['std']", "['std', 'libm']");
    let lines = Vec::from_iter(manifest.lines().filter(|line| !line.starts_with("kernels")));
    project.write("Cargo.toml", &lines.join("\n"));
    project.write(
        "build.rs",
        r#"fn main() { warpsmith_builder::CudaBuilder::new(".").build().unwrap(); }"#,
    );
    project.append("src/main.rs", &format!("#[warpsmith::gpu] mod kernels {{ {KERNEL} }}"));
    project.write(
        "far/src/lib.rs",
        r#"#![no_std] #[cfg(feature = "std")] extern crate std;
        #[cfg(feature = "std")] mod maths { pub fn value() -> u32 { 100 } }
        #[cfg(all(not(feature = "std"), feature = "libm"))] mod maths { pub fn value() -> u32 { 3 } }
        pub use maths::value;"#,
    );
    assert_device_gives(&project, 3);
}
