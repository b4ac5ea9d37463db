//! The GPU build gets the features and `cfg`s that the host build has, or says what differs.

use crate::project::{Project, assert_has, assert_marks, fails, repository, succeeds};

/// Prints the value that the host has, and the image that `include_kernels!` would give.
const MAIN: &str = r#"
fn main() {
    let image: &[u8] = warpsmith_device::__private::include_image!("kernels");
    println!("host {} {}", kernels::VALUE, String::from_utf8_lossy(image));
}
#[test] fn prints() { main() }
"#;

/// A kernel crate with the features `a` and `b`, whose helper has `c`, `std` and `threads`.
fn project(name: &'static str) -> Project {
    let project = Project::new(name, "");
    project.append(
        "Cargo.toml",
        &format!("warpsmith-device.path = {:?}\n", repository().join("device")),
    );
    project.append("kernels/Cargo.toml", "helper.path = '../helper'\n[features]\na = []\nb = []\n");
    project.write(
        "helper/Cargo.toml",
        "[package]\nname = 'helper'\nedition = '2024'\n[features]\nc = []\nstd = []\nthreads = []",
    );
    project.write(
        "helper/src/lib.rs",
        r#"#![no_std] pub const C: u32 = cfg!(feature = "c") as u32;
        #[cfg(any(feature = "std", feature = "threads"))] extern crate std;"#,
    );
    project.set_value(
        r#"7000 + 100 * cfg!(feature = "a") as u32 + 10 * cfg!(feature = "b") as u32 + helper::C"#,
    );
    project.write("src/main.rs", MAIN);
    project
}

#[track_caller]
fn assert_both(project: &Project, args: &[&str], value: u32) {
    let output = succeeds(&mut project.cargo(args));
    assert_has(&output, &[&format!("host {value} ")]);
    assert_marks(&output, value);
}

#[test]
#[ignore = "builds a project several times"]
fn features_follow_cargo_however_they_are_asked_for() {
    let project = project("asked");
    let kernels = "kernels = { package = 'asked-kernels', path = 'kernels', features";
    project.append(
        "Cargo.toml",
        &format!(
            "[dev-dependencies]\n{kernels} = ['a'] }}\n\
             [target.'cfg(target_os = \"macos\")'.dependencies]\n{kernels} = ['b'] }}\n"
        ),
    );
    // The build script runs for the first of these alone.
    assert_both(&project, &["run"], 7000);
    assert_both(&project, &["test", "--", "--nocapture"], 7100);
    project.write(".cargo/config.toml", "[alias]\ngo = 'run -F kernels/b --'");
    assert_both(&project, &["go", "--features", "kernels/a"], 7010);
    let output = succeeds(&mut project.cargo(&["build", "--features=kernels/b"]));
    assert!(!output.contains("Compiling"), "an unchanged project was built again:\n{output}");

    // Another package asks the kernels' dependency, also for what no GPU can have.
    let manifest = project.read("Cargo.toml").replace("\"macos\"", "\"linux\"");
    project.write("Cargo.toml", &(manifest + "other.path = 'other'\n"));
    project.write("other/src/lib.rs", "");
    project.write(
        "other/Cargo.toml",
        "[package]\nname = 'other'\nedition = '2024'\n[dependencies]\n\
         helper = { path = '../helper', features = ['c', 'std', 'threads'] }",
    );
    // The helper insists on one that does compile.
    project
        .append("helper/src/lib.rs", r#"#[cfg(not(feature = "c"))] compile_error!("choose `c`");"#);
    assert_both(&project, &["run"], 7011);

    project.append("helper/src/lib.rs", r#"pub const D: bool = cfg!(feature = "threads");"#);
    let phrases =
        ["`threads` of `helper`", "helper/src/lib.rs", r#"may_differ(["helper/threads"])"#];
    assert_has(&fails(&mut project.run()), &phrases);
    project.set_builder(r#"new("kernels").may_differ(["helper/threads", "helper/std"])"#);
    assert_both(&project, &["run"], 7011);
}

/// What it gives its crate differs to no effect, except for the one thing that `DIFFER` names.
const SCRIPT: &str = r#"fn main() {
    use std::env::var;
    let (out, is_host) = (var("OUT_DIR").unwrap(), var("CARGO_CFG_UNIX").is_ok());
    let differs = |what| is_host && var("DIFFER").as_deref() == Ok(what);
    println!("cargo::rerun-if-env-changed=DIFFER");
    println!("cargo::rustc-env=DIGITS={}", if differs("variable") { "12" } else { "1" });
    println!("cargo::rustc-env=UNREAD={is_host}");
    if differs("cfg") { println!("cargo::rustc-cfg=wide") }
    if is_host { println!("cargo::rustc-cfg=has_extras") }
    let table = 1 + (differs("file") && var("PROFILE").unwrap() == "debug") as u32;
    std::fs::write(format!("{out}/table.rs"), format!("{table} // in {out}")).unwrap();
}"#;

const PUBLISHED: &str = r#"#![no_std] #![allow(unexpected_cfgs)]
#[cfg(any(feature = "std", feature = "threads"))] extern crate std;
#[cfg(has_extras)] pub fn extra() {}
#[cfg(feature = "std")] pub fn root(x: f32) -> f32 { x.sqrt() }
#[cfg(not(feature = "std"))] pub fn root(x: f32) -> f32 { x / x.signum() }
#[cfg(feature = "threads")] pub const fn workers() -> u32 { 8 }
#[cfg(not(feature = "threads"))] pub const fn workers() -> u32 { 1 }
pub const SUM: u32 = cfg!(wide) as u32 + env!("DIGITS").len() as u32
    + include!(concat!(env!("OUT_DIR"), "/table.rs"));"#;

const ROOTS: &str = "#[warpsmith_device::kernel] pub fn roots(x: warpsmith_device::Disjoint<f32>) {
    for (_, x) in x { *x = far::root(*x) }
}";

#[test]
#[ignore = "builds a project several times"]
fn what_differs_in_a_published_crate_or_its_build_script_is_named() {
    let project = project("published");
    let manifest = "[package]\nname = 'far'\nedition = '2024'\n[features]\nstd = []\nthreads = []";
    for (path, text) in [("Cargo.toml", manifest), ("build.rs", SCRIPT), ("src/lib.rs", PUBLISHED)]
    {
        project.write(&format!("../far/{path}"), text);
    }
    let commit = "cd ../far && git init -q && git add . && \
                  git -c user.name=far -c user.email=far@example.com commit -qm far";
    succeeds(&mut project.command("sh", &["-c", commit]));
    let far = format!("far.git = 'file://{}'\n", project.root.with_file_name("far").display());
    project.append("Cargo.toml", &format!("{far}far.features = ['std']\n"));
    let kernels = project.read("kernels/Cargo.toml");
    project.write("kernels/Cargo.toml", &kernels.replace("[features]", &(far + "[features]")));
    project.set_value("7000 + far::SUM");
    assert_both(&project, &["run"], 7002);

    for (what, phrases) in [
        ("cfg", ["`cfg(wide)` only for the host", r#"["far/wide"]"#]),
        ("variable", ["`DIGITS` to `12` for the host and `1` for the GPU", r#"["far/DIGITS"]"#]),
        ("file", ["table.rs` for the host, and another", r#"["far/table.rs"]"#]),
    ] {
        assert_has(&fails(project.run().env("DIFFER", what)), &phrases);
    }
    let kernels = project.read("kernels/src/lib.rs");
    project.append("kernels/src/lib.rs", ROOTS);
    let phrases = ["`std` of `far` does not compile", "src/lib.rs:5` chooses", r#"["far/std"]"#];
    assert_has(&fails(&mut project.run()), &phrases);
    project.write("kernels/src/lib.rs", &kernels);
    let phrases = ["`threads` of `far` does not compile for the GPU", r#"["far/threads"]"#];
    assert_has(&fails(&mut project.cargo(&["run", "--features=far/threads"])), &phrases);
    project.set_builder(r#"new("kernels").may_differ(["far/table.rs"])"#);
    assert_marks(&succeeds(project.run().env("DIFFER", "file")), 7002);
}

#[test]
#[ignore = "builds a project several times"]
fn an_older_manifest_and_a_damaged_image_both_build() {
    let project = project("older");
    let manifest = project.read("Cargo.toml").replace("2024", "2021");
    project.write(
        "Cargo.toml",
        &manifest.replace("kernels = {", "kernels = { default_features = false,"),
    );
    project.append("kernels/Cargo.toml", "default = ['a']\n");
    project
        .append("src/main.rs", r#"#[used] static PATH: &str = env!("WARPSMITH_IMAGE_kernels");"#);
    project.write(
        "src/main.rs",
        &project.read("src/main.rs").replace("fn main() {", "fn main() { println!(\"{PATH}\");"),
    );
    let output = succeeds(&mut project.run());
    assert_marks(&output, 7000);

    std::fs::write(output.lines().next().unwrap(), "WARPSMTH").unwrap();
    assert_both(&project, &["run"], 7000);
}

#[test]
#[ignore = "builds a project several times"]
fn another_version_for_the_gpu_is_named() {
    let project = Project::new("versions", "");
    for (version, when) in [(1, "not(target_os = \"cuda\")"), (2, "target_os = \"cuda\"")] {
        let entry = format!("[target.'cfg({when})'.dependencies]\nv{version}");
        let path = project.root.with_file_name(format!("v{version}"));
        project.append(
            "kernels/Cargo.toml",
            &format!("{entry} = {{ package = 'helper', path = {path:?} }}\n"),
        );
        let manifest = format!("[package]\nname = 'helper'\nversion = '{version}.0.0'");
        project.write(&format!("../v{version}/Cargo.toml"), &manifest);
        project.write(&format!("../v{version}/src/lib.rs"), "");
    }
    assert_has(&fails(&mut project.run()), &["GPU has `helper` 2.0.0", "host has `helper` 1.0.0"]);
}
