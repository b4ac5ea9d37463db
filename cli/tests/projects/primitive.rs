//! Anyone can write a crate of kernels with host calls like the library's.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::project::{Project, assert_has, repository, succeeds};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| !path.ends_with("target"));
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// The lines of Rust in these folders of the repository, without comments.
fn lines_in(folders: &[&str]) -> Vec<String> {
    let files = folders.iter().flat_map(|folder| files_in(&repository().join(folder)));
    let files = files.filter(|file| file.extension().is_some_and(|kind| kind == "rs"));
    let text = String::from_iter(files.map(|file| fs::read_to_string(file).unwrap()));
    text.lines().map(|line| line.split("//").next().unwrap().trim().to_owned()).collect()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name that a line of Rust declares.
fn declared(line: &str) -> Option<&str> {
    let kinds = ["fn", "struct", "enum", "trait", "type", "const", "mod", "as"];
    words(line).skip_while(|word| !kinds.contains(word)).find(|word| !kinds.contains(word))
}

/// The names that the code in `folders` declares only as hidden.
fn hidden_in(folders: &[&str]) -> BTreeSet<String> {
    let (mut hidden, mut documented, mut is_hidden) = (BTreeSet::new(), BTreeSet::new(), false);
    let lines = lines_in(folders);
    for line in &lines {
        // A module counts only as part of a path.
        let suffix = if line.contains("mod ") { "::" } else { " " };
        let name = declared(line).map(|name| format!("{name}{suffix}"));
        if line.starts_with("#[") {
            is_hidden |= line == "#[doc(hidden)]";
        } else if std::mem::take(&mut is_hidden) {
            hidden.extend(name);
        } else if line.starts_with("pub ") {
            documented.extend(name);
        }
    }
    // `Iterator` has one too.
    documented.insert("next ".to_owned());
    &hidden - &documented
}

/// It goes by names, so it cannot see a hidden item that shares its name with a documented one.
#[test]
fn neither_the_library_nor_the_example_uses_a_hidden_item() {
    let all = hidden_in(&["device/src", "host/src", "kernels-gpu/src", "src"]);
    assert!(["Region ", "region ", "launch::"].iter().all(|name| all.contains(*name)));
    assert_unused(&all, "examples/primitive");
    assert_unused(&(&all - &hidden_in(&["src/library"])), "src/library");
}

fn assert_unused(hidden: &BTreeSet<String>, folder: &str) {
    let mut uses = Vec::new();
    for line in lines_in(&[folder]) {
        let is_kept = |c: char| c.is_alphanumeric() || "_:.".contains(c);
        let spaced = line.replace(|c| !is_kept(c), " ") + " ";
        for name in hidden {
            let is_used =
                ["::", "."].iter().any(|start| spaced.contains(&format!("{start}{name}")));
            uses.extend(is_used.then(|| format!("`{}` is hidden, in: {line}", name.trim())));
        }
    }
    assert!(uses.is_empty(), "{uses:#?}");
}

#[test]
#[ignore = "compiles the runtime"]
fn the_example_passes_its_tests_outside_the_workspace() {
    let (project, example) = (Project::empty("dot"), repository().join("examples/primitive"));
    let root = format!("\"{}", repository().display());
    for file in files_in(&example) {
        let text = fs::read_to_string(&file).unwrap();
        let text = text.replace("\"../../..", &root).replace("\"../..", &root);
        project.write(file.strip_prefix(&example).unwrap().to_str().unwrap(), &text);
    }
    fs::copy(repository().join("Cargo.lock"), project.root.join("Cargo.lock")).unwrap();
    assert_has(
        &succeeds(project.cargo(&["test", "--tests"]).env("WARPSMITH_DEVICE", "cpu")),
        &["1 passed"],
    );
}
