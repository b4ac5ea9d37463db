//! However a program gets its image, the CPU device runs the GPU's side of a dependency's fork.

use std::fs;

use crate::prebuilt::without_tools;
use crate::project::{Project, assert_has, fails, repository, succeeds};

/// It has no line of `far`.
const KERNEL: &str = "#[kernel] pub fn ask(out: Disjoint<u32>) { for (_, out) in out { *out = const { far::value() } } }";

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
        "#![forbid(unsafe_code)] use warpsmith::prelude::*;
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
        "#![no_std] pub const fn value() -> u32 {{ if cfg!(unix) {{ 100 }} else {{ {value} }} }}"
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
    project.append("far/src/lib.rs", "#[cfg(debug_assertions)] extern crate std;");
    assert_device_gives(&project, 2);

    project.write("far/src/value.in", "if cfg!(unix) { 100 } else { 3 }");
    project.write(
        "far/src/lib.rs",
        r#"#![no_std] pub const fn value() -> u32 { include!("value.in") }"#,
    );
    assert_device_gives(&project, 3);

    project.append("far/Cargo.toml", "\n[dependencies]\nwriter.path = '../writer'\n");
    project.write(
        "writer/Cargo.toml",
        "[package]\nname = 'writer'\nedition = '2024'\n[lib]\nproc-macro = true",
    );
    project.write(
        "writer/src/lib.rs",
        r#"use proc_macro::TokenStream as T; #[proc_macro]
        pub fn value(_: T) -> T { "if cfg!(unix) { 100 } else { 4 }".parse().unwrap() }"#,
    );
    project.write("far/src/lib.rs", "#![no_std] pub const fn value() -> u32 { writer::value!() }");
    assert_device_gives(&project, 4);

    fork(&project, 5);
    project.set_builder(r#"new("kernels").may_differ(["far/forks", "writer/forks"])"#);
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
        #[cfg(feature = "std")] mod maths { pub const fn value() -> u32 { 100 } }
        #[cfg(all(not(feature = "std"), feature = "libm"))] mod maths { pub const fn value() -> u32 { 3 } }
        pub use maths::value;"#,
    );
    assert_device_gives(&project, 3);
}

#[test]
#[ignore = "builds a project with another profile"]
fn the_code_follows_the_profile_and_two_images_survive_lto() {
    let project = project("merged", "merged::load(stream.device())?;");
    project.append(
        "Cargo.toml",
        "[profile.fast]\ninherits = 'dev'\ndebug-assertions = false\nlto = true\n",
    );
    project.write(
        "build.rs",
        r#"use warpsmith_builder::CudaBuilder as B;
        fn main() { for it in [B::new("kernels"), B::new("kernels").name("second")] { it.build().unwrap(); } }"#,
    );
    project.write(
        "src/lib.rs",
        r#"use warpsmith::prelude::*;
        pub fn load(device: &Device) -> warpsmith::Result<()> {
            device.load(include_kernels!("kernels"))?;
            device.load(include_kernels!("second"))
        }"#,
    );
    let source = "#![no_std] pub const fn value() -> u32 { 99 * cfg!(unix) as u32 + !cfg!(debug_assertions) as u32 }";
    project.write("far/src/lib.rs", source);
    let output = succeeds(&mut project.cargo(&["run", "--profile=fast"]));
    assert_has(&output, &["host 100, device [1]"]);
}
