//! The GPU build runs when, and only when, something that feeds it has changed.

use std::fs;

use crate::project::{Project, assert_has, assert_marks, fails, succeeds};

#[test]
#[ignore = "builds a project several times"]
fn only_an_edit_to_the_kernels_compiles_them() {
    let project = Project::new("edits", "");
    let (first, compilations) = project.counting(&mut project.run());
    assert_marks(&first, 1111);
    assert_eq!(compilations, 1);

    let (output, compilations) = project.counting(&mut project.cargo(&["build"]));
    assert!(!output.contains("Compiling"), "an unchanged project was built again:\n{output}");
    assert_eq!(compilations, 0);

    for (path, text) in [
        ("src/main.rs", "\n// The host.\n"),
        ("build.rs", "\n// The script runs again.\n"),
        ("Cargo.toml", "\n# So it does here.\n"),
    ] {
        project.append(path, text);
        assert_eq!(project.counting(&mut project.run()), (first.clone(), 0), "after {path}");
    }
    project.write("kernels/notes.md", "Not a source.");
    assert!(!project.counting(&mut project.cargo(&["build"])).0.contains("Compiling"));

    project.set_value("2222");
    let (second, compilations) = project.counting(&mut project.run());
    assert_marks(&second, 2222);
    assert_eq!(compilations, 1);

    let entries = fs::read_dir(project.root.join("kernels")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["Cargo.toml", "notes.md", "src"], "the build wrote among the sources");
}

#[test]
#[ignore = "builds a project several times"]
fn every_kind_of_input_is_followed() {
    let project = Project::new("inputs", "");
    project.append("kernels/Cargo.toml", "helper.path = '../helper'\n");
    project.write("helper/Cargo.toml", "[package]\nname = 'helper'\nedition = '2024'\n");
    project.write("helper/src/lib.rs", "pub const A: u32 = 1000;");
    project.write("kernels/src/b.txt", "100");
    project.write(
        "kernels/build.rs",
        r#"fn main() {
            println!("cargo::rerun-if-env-changed=INPUT_D");
            let d = std::env::var("INPUT_D").unwrap_or("1".into());
            std::fs::write(std::env::var("OUT_DIR").unwrap() + "/d", d).unwrap();
        }"#,
    );
    project.set_value(
        r#"helper::A + include!("b.txt") + if option_env!("INPUT_C").is_some() { 20 } else { 10 }
            + include!(concat!(env!("OUT_DIR"), "/d"))"#,
    );
    assert_marks(&succeeds(&mut project.run()), 1111);

    project.write("helper/src/lib.rs", "pub const A: u32 = 2000;");
    assert_marks(&succeeds(&mut project.run()), 2111);
    project.write("kernels/src/b.txt", "200");
    assert_marks(&succeeds(&mut project.run()), 2211);
    assert_marks(&succeeds(project.run().env("INPUT_C", "")), 2221);
    assert_marks(&succeeds(project.run().env("INPUT_C", "").env("INPUT_D", "2")), 2222);
}

#[test]
#[ignore = "builds a project several times"]
fn an_option_or_an_architecture_makes_new_ptx() {
    let project = Project::new("options", "");
    project.set_value(r#"if cfg!(target_feature = "compute_80") { 8080 } else { 7575 }"#);
    let ptx = succeeds(&mut project.run());
    assert_has(&ptx, &[".target sm_75", ".loc"]);
    assert_marks(&ptx, 7575);

    project.set_builder(r#"new("kernels").line_info(false)"#);
    let (ptx, compilations) = project.counting(&mut project.run());
    assert!(!ptx.contains(".loc\t"));
    assert_eq!(compilations, 0, "rustc does not depend on this option");

    let not_llvm = project.root.join("build.rs");
    assert_has(&fails(project.run().env("WARPSMITH_LIBLLVM", not_llvm)), &["LLVM", "build.rs"]);

    project.set_builder(r#"new("kernels").arch("sm_90, sm_86")"#);
    let ptx = succeeds(&mut project.run());
    assert_has(&ptx, &[".target sm_86"]);
    assert_marks(&ptx, 8080);

    let ptx = succeeds(project.run().env("WARPSMITH_ARCH", "sm_75"));
    assert_has(&ptx, &[".target sm_75"]);
    assert_marks(&ptx, 7575);
}
