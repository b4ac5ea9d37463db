//! The files and environment variables that a compilation read.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{IoContext, Result};
use crate::files;

#[derive(Default)]
pub struct Inputs {
    pub files: BTreeSet<PathBuf>,
    pub variables: BTreeSet<String>,
}

impl Inputs {
    /// The modules, and the files that they `include!` under any name.
    pub fn rust_files(&self) -> impl Iterator<Item = &Path> {
        let all = self.files.iter().map(PathBuf::as_path);
        let (modules, mut others): (Vec<_>, Vec<_>) =
            all.partition(|file| file.extension().is_some_and(|it| it == "rs"));
        let read = modules.iter().filter(|_| !others.is_empty()).flat_map(fs::read_to_string);
        let texts = Vec::from_iter(read);
        let calls = texts.iter().flat_map(|text| text.split("include!").skip(1));
        let paths = Vec::from_iter(calls.filter_map(|rest| rest.split([';', '}']).next()));
        others.retain(|file| {
            let end = format!("{}\"", file.file_name().unwrap_or_default().display());
            paths.iter().any(|path| path.contains(&end))
        });
        modules.into_iter().chain(others)
    }

    /// Adds the sources of every local crate in `archive`, and what their build scripts ask to
    /// watch. cargo lists them beside it, as a Makefile rule with paths from the root.
    pub fn add_files_of(&mut self, archive: &Path) -> Result<()> {
        let summary = files::read(&archive.with_extension("d"))?;
        let rule = summary.lines().next().unwrap_or_default().replace("\\ ", "\0");
        let paths = rule.split(' ').skip(1).map(|path| path.replace('\0', " "));
        self.files.extend(paths.map(|path| Path::new("/").join(path)));
        Ok(())
    }

    /// What rustc read for `libNAME.*`, and listed in `NAME.d` beside it.
    pub fn of_library(library: &Path) -> Result<Self> {
        let stem = library.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.strip_prefix("lib").unwrap_or(&stem);
        let dep_info = files::read(&library.with_file_name(format!("{name}.d")))?;
        let read = dep_info.lines().filter_map(|line| line.strip_prefix("# env-dep:"));
        let variables = read.filter_map(|entry| entry.split('=').next()).map(Into::into).collect();
        // Each file has a rule of its own, with nothing after the colon.
        let rules = dep_info.lines().filter(|line| !line.starts_with('#'));
        let files = rules.filter_map(|rule| rule.strip_suffix(':'));
        Ok(Self { files: files.map(|path| path.replace("\\ ", " ").into()).collect(), variables })
    }

    /// Leaves out what the build itself made, which would always look new.
    pub fn forget_own(&mut self, work_dir: &Path) {
        self.files.retain(|file| !file.starts_with(work_dir));
        self.variables.retain(|name| name != "OUT_DIR" && !name.starts_with("CARGO_"));
    }

    /// The version of each Rust file. A manifest may be edited with no effect on the bitcode.
    pub fn source_versions(&self) -> Vec<(PathBuf, (u64, SystemTime))> {
        let sources = self.rust_files();
        sources.filter_map(|path| Some((path.to_owned(), files::version(path).ok()?))).collect()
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

/// The variables that each package's build script watches, as a file for each.
///
/// cargo shows a script's output only when the script runs, so it is kept for the runs after that.
pub struct ScriptVariables(pub PathBuf);

impl ScriptVariables {
    /// Takes a line of the form `[package version] output`.
    pub fn note(&self, line: &str) -> Result<()> {
        let watched = || {
            let (package, output) = line.strip_prefix('[')?.split_once("] cargo:")?;
            let name = output.trim_start_matches(':').strip_prefix("rerun-if-env-changed=")?;
            Some((package.split(' ').next()?, name.trim()))
        };
        watched().map_or(Ok(()), |(package, name)| {
            files::write(&self.0.join(package).join(files::hash(name)), name)
        })
    }

    pub fn of(&self, package: &str) -> Result<Vec<String>> {
        let dir = self.0.join(package);
        if !dir.exists() {
            return Ok(Vec::new());
        }
        let entries = fs::read_dir(&dir).context("read", &dir)?;
        entries.map(|entry| files::read(&entry.context("read", &dir)?.path())).collect()
    }
}
