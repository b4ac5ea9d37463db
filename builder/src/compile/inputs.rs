//! The files and environment variables that a compilation read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::Result;
use crate::files;

#[derive(Default)]
pub struct Inputs {
    pub files: BTreeSet<PathBuf>,
    pub variables: BTreeSet<String>,
}

/// The parts of cargo's JSON messages that lead to inputs.
#[derive(Deserialize)]
struct Message {
    package_id: String,
    /// Of a compiled crate.
    manifest_path: Option<PathBuf>,
    #[serde(default)]
    filenames: Vec<PathBuf>,
    /// Of a build script that ran.
    out_dir: Option<PathBuf>,
}

impl Inputs {
    /// Gathers the inputs of `archive` from cargo's `messages` and the records beside them.
    pub fn read(messages: &str, archive: &Path) -> Result<Self> {
        // cargo's summary covers the sources of every local crate, and what their build scripts
        // ask to watch.
        let summary = files::read(&archive.with_extension("d"))?;
        let mut inputs = Self { files: prerequisites(&summary).collect(), ..Self::default() };

        for message in messages.lines().flat_map(serde_json::from_str::<Message>) {
            if message.package_id.starts_with("path+") {
                inputs.files.extend(message.manifest_path);
            }
            let dep_info = message.filenames.first().and_then(|file| dep_info_of(file));
            let script_output = message.out_dir.map(|dir| dir.with_file_name("output"));
            for record in dep_info.iter().chain(&script_output).flat_map(|path| files::read(path)) {
                inputs.variables.extend(record.lines().filter_map(variable).map(Into::into));
            }
        }
        Ok(inputs)
    }

    /// Has cargo run the build script again when one of the inputs changes.
    pub fn declare(&self) {
        for file in &self.files {
            println!("cargo::rerun-if-changed={}", file.display());
        }
        for name in &self.variables {
            println!("cargo::rerun-if-env-changed={name}");
        }
    }
}

/// The files that a Makefile rule depends on, which cargo gives relative to the root.
fn prerequisites(rule: &str) -> impl Iterator<Item = PathBuf> {
    let rule = rule.lines().next().unwrap_or_default().replace("\\ ", "\0");
    let paths = rule.split(' ').skip(1).map(|path| Path::new("/").join(path.replace('\0', " ")));
    Vec::from_iter(paths).into_iter()
}

/// `deps/name-hash.d` for `deps/libname-hash.rlib`.
fn dep_info_of(library: &Path) -> Option<PathBuf> {
    let stem = library.file_stem()?.to_str()?.strip_prefix("lib")?;
    Some(library.with_file_name(format!("{stem}.d")))
}

/// The variable that a line of rustc's dep-info, or of a build script's output, depends on.
fn variable(line: &str) -> Option<&str> {
    let prefixes = ["# env-dep:", "cargo:rerun-if-env-changed=", "cargo::rerun-if-env-changed="];
    let name = prefixes.iter().find_map(|prefix| line.strip_prefix(prefix))?.split('=').next()?;
    // cargo sets these afresh for each crate.
    (name != "OUT_DIR" && !name.starts_with("CARGO_")).then_some(name)
}
