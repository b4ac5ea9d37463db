//! Programs of one file: how they start, what their mistakes say, and when their kernels are built.

use std::fs;

use crate::project::{Project, assert_has, fails, repository, succeeds};

const PRELUDE: &str = "use warpsmith::prelude::*;
#[warpsmith::gpu]
mod kernels {
    #[kernel]
    pub fn apply(f: impl Fn(u32) -> u32, out: Disjoint<u32>) {
        for (_, out) in out { *out = f(*out); }
    }
}
";

/// A package as `cargo new` leaves it, with the smallest Warpsmith that can use Vulkan.
fn package(name: &'static str) -> Project {
    let project = Project::empty(name);
    let manifest = format!(
        "[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\n\
         [dependencies]\nwarpsmith = {{ path = {:?}, default-features = false, features = ['vulkan'] }}\n",
        repository()
    );
    project.write("Cargo.toml", &manifest);
    project.write("src/main.rs", "fn main() {}");
    fs::copy(repository().join("Cargo.lock"), project.root.join("Cargo.lock")).unwrap();
    project
}

fn init(project: &Project) -> std::process::Command {
    project.warpsmith(&["init", "--no-cuda", "--path", repository().to_str().unwrap()])
}

/// Has the program print what `closure` makes of 1. It stands on line 12, after `before`.
fn apply(project: &Project, before: &str, closure: &str) {
    let main = format!(
        "{PRELUDE}fn main() -> warpsmith::Result<()> {{
            let stream = Device::open(\"vulkan\")?.stream()?;
            let mut out = stream.upload(&[1])?; {before}
            let f = gpu!({closure});
            kernels::apply(f, &mut out).launch(&stream, 1)?;
            Ok(println!(\"got {{:?}}\", stream.download(&out)?))
        }}"
    );
    project.write("src/main.rs", &main);
}

#[test]
#[ignore = "runs cargo many times"]
fn a_prebuilt_image_is_stale_when_an_included_file_changes() {
    let project = package("including");
    succeeds(&mut init(&project));
    let files = ["src/bytes", "text", "src/code.in"];
    files.iter().for_each(|file| project.write(file, "1"));
    let closure = r#"|x: u32| Id(x).0 + include!("code.in")
        + u32::from(include_bytes!("bytes")[0] - b'0' + include_str!("../text").as_bytes()[0] - b'0')"#;
    apply(&project, "", closure);
    // Only a failed compilation shows that this stays on the host.
    let host_only = "struct Id(u32);
        impl core::fmt::Display for Id {
            fn fmt(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result { f.pad(&self.0.to_string()) }
        }";
    project.append("src/main.rs", host_only);
    succeeds(&mut project.warpsmith(&["prebuild"]));
    for file in files {
        project.write(file, "2");
        let report = fails(&mut project.warpsmith(&["prebuild", "--check"]));
        assert_has(&report, &[&format!("`{file}` of `including` has changed")]);
    }
}

#[test]
fn init_keeps_what_a_package_has() {
    let project = package("existing");
    let script =
        "\u{feff}// Ours.\r\nfn main() {\r\n    println!(\"cargo::rustc-env=A=é\");\r\n}\r\n";
    project.write("build.rs", script);
    succeeds(&mut init(&project));
    let (manifest, changed) = (project.read("Cargo.toml"), project.read("build.rs"));
    assert_has(&manifest, &["features = ['vulkan']", "[build-dependencies]\nwarpsmith-builder"]);
    assert!(changed.starts_with("\u{feff}// Ours.\r\nfn main() {\r\n    warpsmith_builder::"));
    assert_has(&changed, &["\"src\"", "A=é\");\r\n}\r\n"]);
    succeeds(&mut init(&project));
    assert_eq!((project.read("Cargo.toml"), project.read("build.rs")), (manifest, changed));

    let project = package("odd");
    let manifest = project.read("Cargo.toml");
    project.write("build.rs", "include!(\"other.rs\");");
    assert_has(&fails(&mut init(&project)), &["add this line", "CudaBuilder::new(\".\")"]);
    assert_eq!(project.read("Cargo.toml"), manifest);
    project.write("Cargo.toml", "[workspace]");
    assert_has(&fails(&mut init(&project)), &["is a workspace"]);
    assert_has(&fails(&mut init(&Project::empty("none"))), &["cargo warpsmith new"]);
}

#[test]
#[ignore = "needs Vulkan, and compiles the runtime"]
fn a_mistake_is_an_error_at_the_users_line_that_says_why() {
    let project = package("erring");
    apply(&project, "", "|x: u32| x + 1");
    assert_has(&fails(&mut project.run()), &["cargo warpsmith init"]);
    succeeds(&mut init(&project));
    assert_has(&succeeds(&mut project.run()), &["got [2]"]);

    for (before, closure, phrases) in [
        ("let v = vec![1];", "|x: u32| x + v[0]", &["cannot capture a `Vec<", "main.rs:12:"][..]),
        ("let r = &mut 3u32;", "|x: u32| x + *r", &["cannot capture a `&mut u32`"]),
        ("let g = |x: u32| x;", "|x: u32| g(x)", &["`g` captured here", "main.rs:12:"]),
        (
            "fn id() -> u32 { std::process::id() }",
            "|x: u32| x + id()",
            &["--> src/main.rs:11:", "`std::process::id` at src/main.rs:11 needs `std::process`"],
        ),
        (
            "",
            "|x: u32| x + u32::from(Device::best().is_ok())",
            &["`Device::best` at src/main.rs:12 needs the runtime"],
        ),
        (
            "use std::sync::atomic::{AtomicU32 as A, Ordering::Relaxed}; struct S(A); static G: S = S(A::new(0));",
            "|x: u32| x + G.0.load(Relaxed)",
            &["the static `G` at src/main.rs:11, which can change"],
        ),
        (
            "#[derive(Clone)] struct S(u32); impl S { fn clone(&self) -> S { S(std::process::id()) } }",
            "|x: u32| S(x).clone().0",
            &["`clone` stays on the host, because `std::process::id` at src/main.rs:11"],
        ),
        (
            "trait T { fn t(&self) -> u32; } impl T for [u32] { fn t(&self) -> u32 { 0 } } impl T for [u32; 1] { fn t(&self) -> u32 { std::process::id() } }",
            "|x: u32| [x].t()",
            &["calls `t`, which stays on the host, because `std::process::id` at src/main.rs:11"],
        ),
        (
            "const N: u32 = 1; fn g<const N: u32>() -> impl warpsmith::Closure<(u32,), Output = u32> { gpu!(|x: u32| x * N) } let _ = kernels::apply(g::<2>(), &mut out);",
            "|x: u32| x",
            &["the `gpu!` at src/main.rs:11 names `N`"],
        ),
        ("", "1", &["`gpu!` takes a closure"]),
    ] {
        apply(&project, before, closure);
        assert_has(&fails(&mut project.run()), phrases);
    }
    // The host's compiler alone tells of what it finds too.
    apply(&project, "", "|x: u32| x + 1.5");
    let errors = fails(&mut project.run());
    assert_eq!(errors.matches("cannot add `{float}`").count(), 1, "{errors}");
    assert!(!errors.contains("GPU"), "{errors}");
}

#[test]
#[ignore = "needs Vulkan, and compiles the runtime"]
fn only_a_build_that_can_be_run_compiles_for_the_gpu() {
    let project = package("lazy");
    succeeds(&mut init(&project));
    // No GPU can run this, but `cargo check` does not look.
    apply(&project, "", "|x: u32| x + std::process::id()");
    succeeds(&mut project.cargo(&["check"]));
    assert_has(&fails(&mut project.run()), &["cannot compile for the GPU"]);
    for step in [2, 3] {
        apply(&project, &format!("const STEP: u32 = {step};"), "|x: u32| x + STEP");
        succeeds(&mut project.cargo(&["check"]));
        assert_has(&succeeds(&mut project.run()), &[&format!("got [{}]", step + 1)]);
    }
    let again = succeeds(&mut project.cargo(&["build", "--verbose"]));
    assert_has(&again, &["Fresh lazy"]);

    for _ in 0..2 {
        assert_has(&succeeds(&mut project.warpsmith(&["inspect"])), &["apply", "registers"]);
    }
    assert_has(&succeeds(&mut project.run()), &["got [4]"]);
}

#[test]
#[ignore = "needs Vulkan, and compiles the runtime"]
fn a_kernel_crate_needs_no_loading_and_follows_the_features() {
    let project = Project::new("unloaded", "");
    let warpsmith =
        format!("path = {:?}, default-features = false, features = ['vulkan']", repository());
    project
        .append("Cargo.toml", &format!("warpsmith = {{ {warpsmith} }}\nshared.path = 'shared'\n"));
    project.write(
        "shared/Cargo.toml",
        "[package]\nname = 'shared'\nedition = '2024'\n[features]\nmore = []",
    );
    project.write(
        "shared/src/lib.rs",
        "#![no_std] pub const N: u32 = cfg!(feature = \"more\") as u32;",
    );
    project.append("kernels/Cargo.toml", "shared.path = '../shared'\n");
    let main = |load: &str| {
        format!(
            "use warpsmith::prelude::*;
            fn main() -> warpsmith::Result<()> {{
                let stream = Device::open(\"vulkan\")?.stream()?;
                {load}stream.device().load(include_kernels!(\"kernels\"))?;
                let mut out = stream.zeros(1)?;
                kernels::mark(&mut out).launch(&stream, 1)?;
                Ok(println!(\"got {{:?}}\", stream.download(&out)?))
            }}"
        )
    };
    for (load, value) in [("", 10), ("// ", 20)] {
        project.set_value(&format!("{value} + shared::N"));
        project.write("src/main.rs", &main(load));
        succeeds(&mut project.cargo(&["check"]));
        assert_has(&succeeds(&mut project.run()), &[&format!("got [{value}]")]);
        let more = succeeds(project.run().arg("--features=shared/more"));
        assert_has(&more, &[&format!("got [{}]", value + 1)]);
    }
}
