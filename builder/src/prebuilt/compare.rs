//! Holds the record of a stored image against a build.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use super::graph::{Graph, Node};
use super::parts::{self, Part};
use super::record::{self, RELEASE, Record, label};
use super::{Stored, conditions, digest, paths};
use crate::compile::{
    BuildScript, Difference, Inputs, Workspace, may_choose_by_feature, package_in,
};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::toolchain::{LIBLLVM_VARIABLE, RUST_VARIABLE};

/// The most differences that an error lists.
const LISTED: usize = 8;

#[derive(Default)]
pub struct Comparison {
    /// The differences that make the image stale.
    faults: Vec<String>,
    /// Those that change no result. With tools, the kernels are compiled all the same.
    blemishes: Vec<String>,
    /// The `cfg`s that differ from the image's to no effect, which a launch must accept.
    pub excused: BTreeSet<String>,
    /// What the comparison has read that can change.
    pub inputs: Inputs,
}

impl Comparison {
    pub fn unreadable(error: &Error) -> Self {
        Self { faults: vec![error.to_string()], ..Self::default() }
    }

    /// For a prebuild, the choice of tools makes no difference.
    pub fn of(
        plan: &Plan,
        script: &BuildScript,
        stored: &Stored,
        is_prebuild: bool,
    ) -> Result<Self> {
        let (mut this, record) = (Self::default(), &stored.record);
        this.inputs.files.insert(script.manifest_dir.join("Cargo.toml"));
        this.inputs.files.extend(plan.host.workspace.iter().flat_map(Workspace::files));
        this.release(record);
        this.settings(plan, record)?;
        if !is_prebuild {
            this.tools(plan, record);
            this.blemishes.extend(stored.forks()?.into_iter().take(1).map(|it| it.to_string()));
        }
        for (name, then) in &record.variables {
            this.inputs.variables.insert(name.clone());
            if record::value_of(name) != *then {
                this.faults.push(format!("the environment variable `{name}` has another value"));
            }
        }

        for (file, digest) in &record.generated {
            let difference = digest.difference(&script.out_dir.join(file));
            this.faults.extend(difference.map(|how| format!("`{file}`, from build.rs, {how}")));
        }

        let graph = Graph::of(plan.invocation, &plan.host, &plan.builder.may_differ);
        let now = BTreeSet::from_iter(script.cfgs.iter().cloned());
        let mut cfgs = Vec::from_iter(record.cfgs.symmetric_difference(&now));
        this.excused.extend(cfgs.iter().map(|&cfg| cfg.clone()));
        let name = |cfg: &str| cfg.split('=').next().unwrap_or(cfg).trim().to_owned();
        cfgs.retain(|cfg| !plan.builder.may_differ.contains(&name(cfg)));
        for part in record.parts.iter().filter(|it| !it.is_ours() || record.release == RELEASE) {
            let node = graph.find(&part.name, &part.version);
            let folder = match node {
                Some(node) if !this.package(plan, record, part, node)? => continue,
                Some(node) => node.folder.to_owned(),
                None => {
                    let place = part.place.as_ref().map(|place| script.manifest_dir.join(place));
                    let is_there = |dir: &_| package_in(dir).is_ok_and(|it| it.name == part.name);
                    let Some(folder) = place.filter(|dir| is_there(dir)) else {
                        this.locked_version(plan, part);
                        continue;
                    };
                    folder
                }
            };
            if node.is_none_or(|node| node.unit.package.folder().is_some()) {
                let names = part.files.keys().map(String::as_str).chain(["Cargo.toml"]);
                this.inputs.files.extend(names.map(|name| folder.join(name)));
            }
            let is_unchanged = this.sources(part, &folder)?;
            let copy = node.and_then(|node| plan.host.copies.get(&node.unit.package));
            // Another release may write the same code otherwise.
            let is_telling = record.release == RELEASE || record.host != record::host(script);
            if is_unchanged && is_telling && part.copy != copy.map(digest::hash) {
                let name = &part.name;
                this.faults.push(format!(
                    "`{name}` has other GPU code with this target, profile or set of features"
                ));
            }
            for cfg in cfgs.iter().filter(|cfg| tests(part, &folder, copy, cfg)) {
                let (side, name) = (side(now.contains(*cfg)), &part.name);
                this.faults.push(format!("`{name}` tests `cfg({cfg})`, which is set only {side}"));
            }
        }
        Ok(this)
    }

    fn release(&mut self, record: &Record) {
        let numbers = |release: &str| {
            Vec::from_iter(release.split(['.', '-']).map_while(|it| it.parse::<u64>().ok()))
        };
        if record.release != RELEASE {
            let can_serve = numbers(&record.release) < numbers(RELEASE) && !record.needs_release;
            let list = if can_serve { &mut self.blemishes } else { &mut self.faults };
            list.push(other_version("warpsmith", &record.release, RELEASE));
        }
    }

    fn settings(&mut self, plan: &Plan, record: &Record) -> Result<()> {
        let now = plan.settings()?;
        for call in record.settings.symmetric_difference(&now) {
            let source =
                if call.starts_with("arch") { ", by build.rs or WARPSMITH_ARCH" } else { "" };
            self.faults.push(format!("`{call}` is set only {}{source}", side(now.contains(call))));
        }
        let then = record.kernel.as_ref().and_then(|kernel| kernel.split(' ').next());
        if then != record::kernel(plan).map(|kernel| &*kernel.name) {
            self.faults.push("it was made from another kernel crate".into());
        }
        if plan.needs_ptx() && record.architectures.is_empty() {
            self.faults.push("it has no PTX, and this build has the feature `cuda`".into());
        }
        if cfg!(feature = "vulkan") && !record.has_spirv {
            self.faults.push("it has no SPIR-V, and this build has the feature `vulkan`".into());
        }
        Ok(())
    }

    /// What only a compilation can give.
    fn tools(&mut self, plan: &Plan, record: &Record) {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_other = || plan.compiler().is_ok_and(|compiler| compiler.release != record.rust);
        if is_set(LIBLLVM_VARIABLE) || is_set(RUST_VARIABLE) && is_other() {
            self.blemishes.push("another compiler is asked for".into());
        }
        if plan.builder.emit.is_some() || plan.builder.final_module_path.is_some() {
            self.blemishes.push("the LLVM module is asked for".into());
        }
    }

    /// Compares what cargo says of a package. Gives whether its sources are worth comparing.
    fn package(&mut self, plan: &Plan, record: &Record, part: &Part, node: &Node) -> Result<bool> {
        let (unit, name) = (node.unit, &part.name);
        if node.may_differ {
            return Ok(true);
        }
        if unit.package.version != part.version {
            self.faults.push(other_version(name, &part.version, &unit.package.version));
            return Ok(false);
        }
        let root = paths::relative(node.folder, &unit.target.src_path);
        if part.edition.as_ref().is_some_and(|then| *then != unit.target.edition)
            || part.root.as_ref().is_some_and(|then| *then != root)
        {
            self.faults.push(format!("`{name}` has another edition or root module"));
        }
        for (key, then) in &part.uses {
            let Some(used) = node.uses.get(key.as_str()) else { continue };
            // Another version that is not in the image is reported with its own part.
            let is_part =
                record.parts.iter().any(|it| label(used) == format!("{} {}", it.name, it.version));
            let is_other =
                then.split(' ').next() != Some(&used.name) || is_part && *then != label(used);
            if is_other {
                self.faults.push(format!("in `{name}`, `{key}` was {then}, and is {used}"));
            }
        }
        for feature in part.host_features.symmetric_difference(&unit.features) {
            self.feature(plan, record, part, node, feature)?;
        }
        Ok(true)
    }

    /// Judges a feature that the host has now and had not then, or the reverse.
    fn feature(
        &mut self,
        plan: &Plan,
        record: &Record,
        part: &Part,
        node: &Node,
        feature: &str,
    ) -> Result<()> {
        let (name, is_on) = (&part.name, node.unit.features.contains(feature));
        let cfg = format!("feature={feature:?}");
        let is_settled = is_on == part.gpu_features.contains(feature)
            || part.is_ours()
            || plan.builder.may_differ.contains(&format!("{name}/{feature}"));
        // It may be tested where nothing shows it: by a script, in a macro, or in a crate that only
        // the GPU has.
        let has_unseen = record.parts.iter().any(|it| it.edition.is_none() && !it.is_ours());
        let copy = plan.host.copies.get(&node.unit.package);
        let is_opaque = part.has_script || part.files.is_empty() || has_unseen;
        if !is_settled && (is_opaque || tests(part, node.folder, copy, &cfg)) {
            let files = part.files.keys().map(|file| node.folder.join(file));
            let read =
                Inputs { files: files.filter(|it| it.is_file()).collect(), ..<_>::default() };
            // In the author's own crates, even an added item may be a kernel that the image lacks.
            let (host, gpu) = (&node.unit.features, &part.gpu_features);
            let is_fault = part.is_local
                || may_choose_by_feature(&read, Difference { name: feature, host, gpu })?;
            let list = if is_fault { &mut self.faults } else { &mut self.blemishes };
            list.push(format!("the feature `{feature}` of `{name}` is on only {}", side(is_on)));
        }
        self.excused.insert(cfg);
        Ok(())
    }

    /// For a package that the host does not compile, the lock file is all that there is to go by.
    fn locked_version(&mut self, plan: &Plan, part: &Part) {
        let lock = plan.host.workspace.as_ref().and_then(|workspace| workspace.lock.as_deref());
        let lines = Vec::from_iter(lock.unwrap_or_default().lines());
        let named = lines.windows(2).filter(|pair| pair[0] == format!("name = {:?}", part.name));
        let versions = Vec::from_iter(named.filter_map(|pair| pair[1].split('"').nth(1)));
        if let Some(other) = versions.last()
            && !versions.contains(&&*part.version)
            && !plan.builder.may_differ.contains(&part.name)
        {
            self.faults.push(other_version(&part.name, &part.version, other));
        }
    }

    /// Gives whether they are as they were.
    fn sources(&mut self, part: &Part, folder: &Path) -> Result<bool> {
        let (name, before) = (&part.name, self.faults.len());
        for (file, digest) in &part.files {
            let difference = digest.difference(&folder.join(file));
            self.faults.extend(difference.map(|how| format!("`{file}` of `{name}` {how}")));
        }
        if part.targets.zip(parts::targets_in(folder)?).is_some_and(|(then, now)| then != now) {
            self.faults.push(format!("the `[target]` tables of `{name}` have changed"));
        }
        Ok(self.faults.len() == before)
    }

    pub fn is_exact(&self) -> bool {
        self.can_serve() && self.blemishes.is_empty()
    }

    pub fn can_serve(&self) -> bool {
        self.faults.is_empty()
    }

    /// Least for the image that comes nearest.
    pub fn distance(&self) -> (usize, usize) {
        (self.faults.len(), self.blemishes.len())
    }

    /// The first differences, the worst first.
    pub fn all(&self) -> Vec<String> {
        let mut all = [self.faults.as_slice(), &self.blemishes].concat();
        if all.len() > LISTED {
            let more = all.split_off(LISTED - 1).len();
            all.push(format!("{more} more things differ"));
        }
        all
    }

    /// The error for a stale image at `path`, where tools have this `lack`.
    pub fn refusal(&self, path: &Path, script: &BuildScript, lack: Option<Error>) -> Error {
        let list = String::from_iter(self.all().iter().map(|line| format!("  - {line}\n")));
        let otherwise = lack.map(|lack| {
            format!(
                " Or have the kernels compiled here, with the tools that `cargo install \
                 warpsmith-cli` sets up: {lack}"
            )
        });
        Error::Prebuilt(format!(
            "the prebuilt image `{}` is stale:\n{list}Undo that, or run `cargo warpsmith prebuild` \
             in `{}` with the features that are needed.{}",
            path.display(),
            script.package,
            otherwise.unwrap_or_default()
        ))
    }

    pub fn warn(&self, path: &Path) {
        let text = format!(
            "`{}` is stale, so the kernels are compiled: {}. `cargo warpsmith prebuild` renews it",
            path.display(),
            self.faults[0]
        );
        println!("cargo::warning={}", text.replace(['\n', '\r'], " "));
    }
}

/// Whether the sources of `part` could test `cfg`. If there is a `copy`, the rest is host code.
fn tests(part: &Part, folder: &Path, copy: Option<&BTreeSet<String>>, cfg: &str) -> bool {
    let name = cfg.split('=').next().unwrap_or(cfg).trim();
    let in_scripts = format!("CARGO_CFG_{}", name.to_uppercase());
    let does = |text: &String| conditions::mentions(text, cfg) || text.contains(&in_scripts);
    let mut files = part.files.keys().filter_map(|it| fs::read_to_string(folder.join(it)).ok());
    copy.map_or_else(|| files.any(|text| does(&text)), |copy| copy.iter().any(does))
}

fn other_version(name: &str, then: &str, now: &str) -> String {
    format!(
        "it was made with `{name}` {then}, and this build has {now} (for a downloaded package, \
         `cargo update {name}@{now} --precise {then}` or `cargo install --locked` mends that)"
    )
}

fn side(is_here: bool) -> &'static str {
    if is_here { "in this build" } else { "in the image" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_release_serves_unless_it_has_the_librarys_kernels() {
        for (release, needs_release, distance) in [
            (RELEASE, true, (0, 0)),
            ("0.0.9", false, (0, 1)),
            ("0.0.9", true, (1, 0)),
            ("10.0.0", false, (1, 0)),
        ] {
            let mut comparison = Comparison::default();
            comparison.release(&Record {
                release: release.into(),
                needs_release,
                ..<_>::default()
            });
            assert_eq!(comparison.distance(), distance, "{release}");
        }
    }
}
