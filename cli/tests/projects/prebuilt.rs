//! A prebuilt image is used if it fits, and never otherwise.

use std::fs;
use std::process::Command;

use warpsmith_builder::prebuilt::{Stored, files_in};

use crate::project::{Project, assert_has, assert_marks, fails, repository, succeeds};

/// `command`, where the Rust that should compile kernels is not installed.
pub fn without_tools(mut command: Command) -> Command {
    command.env("WARPSMITH_RUST", "1.95.99");
    command
}

fn run_without_tools(project: &Project) -> String {
    succeeds(&mut without_tools(project.run()))
}

fn check(project: &Project) -> Command {
    without_tools(project.warpsmith(&["prebuild", "--check"]))
}

/// Runs `body` while the file at `path` has `from` replaced by `to`.
fn with_edit(project: &Project, [path, from, to]: [&str; 3], body: impl FnOnce()) {
    let text = project.read(path);
    assert!(text.contains(from), "`{from}` is not in {path}");
    project.write(path, &text.replace(from, to));
    body();
    project.write(path, &text);
}

pub fn assert_has_no_folder_of_this_machine(project: &Project) {
    let stored = Stored::read(&files_in(&project.root.join("prebuilt")).unwrap()[0]).unwrap();
    let text = format!("{:?}", (stored.image(true, true), stored.descriptions()));
    assert_has(&text, &[".0/src/lib.rs"]);
    for folder in [project.root.ancestors().nth(2).unwrap(), repository()] {
        assert!(!text.contains(&format!("\"{}/", folder.display())), "{folder:?} is in {text}");
    }
}

#[test]
#[ignore = "compiles the builder"]
fn an_image_serves_without_tools_until_it_is_stale() {
    let project = Project::new("shelf", "");
    let stored = succeeds(&mut project.warpsmith(&["prebuild"]));
    assert_has(&stored, &["Stored prebuilt/shelf-kernels.image (sm_75, SPIR-V; "]);
    assert_marks(&run_without_tools(&project), 1111);

    assert_has_no_folder_of_this_machine(&project);

    project.set_value("2222");
    let phrases = ["`src/lib.rs` of `shelf-kernels` has changed", "cargo warpsmith prebuild"];
    assert_has(&fails(&mut without_tools(project.run())), &phrases);
    assert_marks(&succeeds(&mut project.run()), 2222);
}

/// A project whose kernel's value depends on all that it can.
fn entangled(name: &'static str) -> Project {
    let project = Project::new(name, "");
    // A table for an edit to go in front of.
    project.append("Cargo.toml", "[features]\n");
    project.append(
        "kernels/Cargo.toml",
        "helper.path = '../helper'\nnumber.path = '../number'\nfnv = { version = '1', default-features = false }\n\
         [target.'cfg(target_os = \"cuda\")'.dependencies]\nunseen = { path = '../unseen', features = [] }\n",
    );
    let manifest = |name, rest| {
        format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'\n{rest}")
    };
    project.write("helper/Cargo.toml", &manifest("helper", "[features]\nmore = []\n"));
    project.write(
        "helper/src/lib.rs",
        r#"#![no_std] pub const N: u32 = include!(concat!(env!("OUT_DIR"), "/n"));"#,
    );
    project.write("helper/undeclared.txt", "100\n");
    project.write(
        "helper/build.rs",
        r#"fn main() { std::fs::copy("undeclared.txt", std::env::var("OUT_DIR").unwrap() + "/n").unwrap(); }"#,
    );
    project.write("number/Cargo.toml", &manifest("number", "[lib]\nproc-macro = true\n"));
    project.write(
        "number/src/lib.rs",
        r#"use proc_macro::TokenStream as T; #[proc_macro] pub fn n(_: T) -> T { "10".parse().unwrap() }"#,
    );
    project.write("unseen/Cargo.toml", &manifest("unseen", "[features]\nmore = []\n"));
    project.write("unseen/src/lib.rs", "#![no_std]\npub const N: u32 = 0;\n");
    project.write("kernels/data.txt", "\n");
    project.set_value(
        r#"1000 + helper::N + number::n!() + include_bytes!("../data.txt").len() as u32
            + option_env!("EXTRA").is_some() as u32 + cfg!(extra) as u32"#,
    );
    project
}

#[test]
#[ignore = "runs cargo many times"]
fn each_kind_of_staleness_is_named() {
    let project = entangled("stale");
    assert_has(&fails(&mut check(&project)), &["Missing prebuilt/stale-kernels.image"]);
    let output = succeeds(&mut project.warpsmith(&["prebuild"]));
    assert_has(&output, &["another version of any of these: fnv 1."]);

    let setter = |call| ["build.rs", ".build()", call];
    for (edit, phrase) in [
        (
            ["kernels/data.txt", "\n", "\r\n"],
            "`data.txt` of `stale-kernels` has other line endings",
        ),
        (["kernels/Cargo.toml", "'2024'", "'2021'"], "`stale-kernels` has another edition"),
        (["kernels/Cargo.toml", "features = [] }", "features = ['more'] }"], "`[target]` tables"),
        (["helper/Cargo.toml", "1.0.0", "1.0.1"], "`helper` 1.0.0, and this build has 1.0.1"),
        (["helper/undeclared.txt", "100", "200"], "`undeclared.txt` of `helper` has changed"),
        (["number/src/lib.rs", "10", "20"], "`src/lib.rs` of `number` has changed"),
        (["unseen/src/lib.rs", "0", "1"], "`src/lib.rs` of `unseen` has changed"),
        (
            [
                "Cargo.toml",
                "[features]",
                "helper = { path = 'helper', features = ['more'] }\n[features]",
            ],
            "the feature `more` of `helper` is on only in this build",
        ),
        (setter(".ftz(true).build()"), "`ftz(true)` is set only in this build"),
        (setter(".recursion_bytes(64).build()"), "`recursion_bytes(64)` is set only in this build"),
    ] {
        with_edit(&project, edit, || assert_has(&fails(&mut check(&project)), &["Stale", phrase]));
    }
    for (name, value, phrase) in [
        ("EXTRA", "1", "the environment variable `EXTRA` has another value"),
        ("WARPSMITH_ARCH", "sm_90", r#"`arch("sm_90")` is set only in this build"#),
    ] {
        assert_has(&fails(without_tools(project.run()).env(name, value)), &[phrase]);
    }
    // With a target named, the flags spare the builder, which need not be compiled again.
    let with_cfg = |name: &str| {
        let mut cargo = without_tools(project.cargo(&["run", "--quiet", "--target=host-tuple"]));
        cargo.env("RUSTFLAGS", format!("--cfg {name} --cap-lints=allow"));
        cargo
    };
    assert_has(&fails(&mut with_cfg("extra")), &["`stale-kernels` tests `cfg(extra)`"]);

    let image = project.root.join("prebuilt/stale-kernels.image");
    let bytes = fs::read(&image).unwrap();
    let later = [&bytes[..12], &[99], &bytes[13..]].concat();
    for (bytes, phrase) in [(&bytes[..bytes.len() - 1], "is damaged"), (&later, "has format 99")] {
        fs::write(&image, bytes).unwrap();
        assert_has(&fails(&mut without_tools(project.run())), &[phrase]);
    }
    fs::write(&image, bytes).unwrap();

    // Neither times nor the line endings of Rust count.
    for path in ["kernels/src/lib.rs", "kernels/Cargo.toml", "helper/build.rs"] {
        project.write(path, &project.read(path).replace('\n', "\r\n"));
    }
    assert_has(&succeeds(&mut check(&project)), &["Fresh prebuilt/stale-kernels.image"]);
    assert_marks(&run_without_tools(&project), 1111);
}

#[test]
#[ignore = "runs cargo many times"]
fn each_choice_of_features_has_its_image() {
    let project = Project::new("choices", "");
    project.append("Cargo.toml", "[features]\nbig = ['kernels/big']\nidle = ['kernels/idle']\n");
    project.append("kernels/Cargo.toml", "[features]\nbig = []\nidle = []\n");
    let set = |small: u32| {
        project.set_value(&format!(r#"if cfg!(feature = "big") {{ 5555 }} else {{ {small} }}"#))
    };
    let run = |features| without_tools(project.cargo(&["run", "--quiet", "--features", features]));
    set(1111);
    succeeds(&mut project.warpsmith(&["prebuild"]));
    assert_marks(&succeeds(&mut run("idle")), 1111);
    let phrase = "the feature `big` of `choices-kernels` is on only in this build";
    assert_has(&fails(&mut run("big")), &[phrase]);

    succeeds(&mut project.warpsmith(&["prebuild", "--features=big"]));
    assert_marks(&succeeds(&mut run("big,idle")), 5555);

    // One command renews them all, and removes what is left over.
    set(2222);
    let shelf = project.root.join("prebuilt");
    fs::copy(shelf.join("choices-kernels.image"), shelf.join("renamed.image")).unwrap();
    project.write("prebuilt/disk.image", "the user's own");
    project.write(
        "Cargo.toml",
        &project.read("Cargo.toml").replace("edition", "exclude = ['*+big.image']\nedition"),
    );
    let phrases = [
        "Stored prebuilt/choices-kernels.image",
        "Stored prebuilt/choices-kernels+big.image",
        "Removed prebuilt/renamed.image",
        "`cargo package` would leave out `prebuilt/choices-kernels+big.image`",
    ];
    assert_has(&succeeds(&mut project.warpsmith(&["prebuild"])), &phrases);
    assert_eq!(project.read("prebuilt/disk.image"), "the user's own");
    assert_marks(&run_without_tools(&project), 2222);
}

#[test]
#[ignore = "runs cargo many times"]
fn a_program_installs_without_tools_and_with_its_ptx_for_other_launchers() {
    let project = Project::new("installed", "");
    let copy = r#"copy_to(std::env::var("OUT_DIR").unwrap() + "/own.ptx")"#;
    project.set_builder(&format!(r#"dependency("installed-kernels").{copy}"#));
    succeeds(&mut project.warpsmith(&["prebuild"]));
    let install = ["install", "--path=.", "--debug", "--locked", "--root=root"];
    succeeds(&mut without_tools(project.cargo(&install)));
    let program = project.root.join("root/bin/installed");
    let ptx = succeeds(&mut Command::new(program));
    assert_marks(&ptx, 1111);
    assert_has(&ptx, &[".entry mark("]);
}
