//! Warns of what would keep a stored image from serving those who depend on its package.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use warpsmith_builder::prebuilt::{Outcome, Report};
use warpsmith_builder::process;

use super::{Package, shown};

pub fn give(package: &Package, reports: &[Report]) {
    let is_there = |report: &&Report| matches!(report.outcome, Outcome::Fresh | Outcome::Written);
    let reports = Vec::from_iter(reports.iter().filter(is_there));
    let mut warnings = BTreeSet::new();

    // It fails for a package that could not be published at all.
    let args =
        ["package", "--list", "--allow-dirty", "--exclude-lockfile", "--package", &package.id];
    let archive = process::output(process::cargo().args(args).current_dir(&package.dir)).ok();
    for report in &reports {
        let file = shown(&report.file);
        let is_it = |line: &str| package.dir.join(line) == report.file;
        if archive.as_ref().is_some_and(|list| !list.lines().any(is_it)) {
            warnings.insert(format!(
                "`cargo package` would leave out `{file}`; see to `include` and `exclude` in \
                 Cargo.toml, and to .gitignore"
            ));
        } else if is_ignored(&package.dir, &report.file) {
            warnings.insert(format!("git ignores `{file}`, so no dependent by git would get it"));
        }
        if report.architectures.is_empty() {
            warnings.insert(format!(
                "`{file}` has no PTX, so it cannot serve a program that has the feature `cuda`; \
                 delete it, and prebuild where `cargo warpsmith setup` has installed NVIDIA's pieces"
            ));
        }
        warnings.extend(report.forks.iter().map(|fork| {
            format!(
                "{fork}, so without the tools the CPU device refuses the kernels that use it; {}",
                fork.cure()
            )
        }));
        if !report.has_spirv {
            warnings.insert(format!(
                "`{file}` has no SPIR-V, so it cannot serve a program that has the feature \
                 `vulkan`; give `warpsmith-builder` its default features"
            ));
        }
    }

    let downloaded = reports.iter().flat_map(|report| &report.downloaded);
    let loose = downloaded.filter(|(name, _)| !package.pinned.contains(name));
    let loose = BTreeSet::from_iter(loose.map(|(name, version)| format!("{name} {version}")));
    if !loose.is_empty() {
        warnings.insert(format!(
            "the image is stale for a dependent who has another version of any of these: {}. \
             Require each with `=`; or, if no result depends on its version, name it or the package \
             that brings it in `.may_differ([..])` in build.rs",
            Vec::from_iter(loose).join(", ")
        ));
    }
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
}

fn is_ignored(dir: &Path, file: &Path) -> bool {
    let mut git = Command::new("git");
    process::output(git.args(["check-ignore", "--"]).arg(file).current_dir(dir)).is_ok()
}
