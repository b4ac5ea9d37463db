//! The code that may depend on a fork. A constant or a type leaves none of its crate's lines in a
//! kernel, so the user's items that name one count too.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use warpsmith_image::Fork;
use warpsmith_image::survey::Place;

use super::items::{self, Item};
use crate::compile::forks::{HALF_FORK, is_trusted};
use crate::compile::{Built, GpuCrate, HostBuild, Package};
use crate::error::Result;
use crate::files;

#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// By their names. All of their code counts.
    crates: BTreeMap<String, Fork>,
    lines: Vec<(Lines, Fork)>,
}

#[derive(Clone, Debug)]
struct Lines {
    crate_name: String,
    file: PathBuf,
    lines: RangeInclusive<usize>,
}

/// The forks by the names that lead to them.
type Names = HashMap<String, Fork>;

impl Uses {
    pub fn of(built: &Built, host: &HostBuild) -> Result<Self> {
        let mut uses = Self::default();
        for (package, fork) in built.forks.iter().filter(|it| it.0.name == "half") {
            uses.add_half(&built.crates[package], fork)?;
        }
        let (forks, mut names) = spread(built, host);
        if forks.is_empty() {
            return Ok(uses);
        }
        let (mut items, mut own, mut forked) = (Vec::new(), Vec::new(), Vec::new());
        for (package, found) in built.crates.iter().filter(|it| !is_trusted(it.0)) {
            if let Some(fork) = forks.get(package) {
                uses.crates.insert(found.name.clone(), fork.clone());
                names.insert(found.name.clone(), fork.clone());
                forked.extend(
                    found.inputs.rust_files().map(files::read).collect::<Result<Vec<_>>>()?,
                );
            } else if package.folder().is_some() {
                own.push(&found.name);
                for file in found.inputs.rust_files() {
                    let shown =
                        shown_as(file, host.crates.get(package).map_or(&[], |it| &it.flags));
                    let all = items::read(&files::read(file)?).into_iter();
                    items.extend(all.map(|it| (Lines::of(&it, &found.name, shown), it)));
                }
            }
        }
        if let Err(fork) = uses.follow(items, names, &forked) {
            uses.crates.extend(own.into_iter().map(|name| (name.clone(), fork.clone())));
        }
        Ok(uses)
    }

    /// Every kernel with an `f16` has code of `half`, so only the function that differs counts.
    fn add_half(&mut self, half: &GpuCrate, fork: &Fork) -> Result<()> {
        for file in half.inputs.rust_files() {
            let text = Some(files::read(file)?).filter(|it| it.contains(HALF_FORK));
            for item in text.iter().flat_map(|text| items::read(text)) {
                if item.words.iter().any(|it| it == HALF_FORK) {
                    self.lines.push((Lines::of(&item, &half.name, file), fork.clone()));
                }
            }
        }
        Ok(())
    }

    /// Adds the `items` that lead to one of `names`, and fails if anything may. `forked` are the
    /// sources of the crates that have forks.
    fn follow(
        &mut self,
        mut items: Vec<(Lines, Item)>,
        mut names: Names,
        forked: &[String],
    ) -> Result<(), Fork> {
        loop {
            let known = items.len();
            let mut rest = Vec::new();
            for (lines, item) in items {
                let Some(fork) = item.words.iter().find_map(|it| names.get(it)).cloned() else {
                    rest.push((lines, item));
                    continue;
                };
                // A trait's constants need only its import, as in `f32::LANES`.
                let traits = item.words.iter().filter(|_| item.is_import);
                let constants = traits.flat_map(|name| items::constants_of_trait(forked, name));
                for name in item.names.ok_or_else(|| fork.clone())?.into_iter().chain(constants) {
                    names.entry(name).or_insert_with(|| fork.clone());
                }
                self.lines.push((lines, fork));
            }
            if rest.len() == known {
                return Ok(());
            }
            items = rest;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.crates.is_empty() && self.lines.is_empty()
    }

    /// The fork that a line of the crate `name` may depend on.
    pub fn cause(&self, name: &str, place: &Place) -> Option<&Fork> {
        // The start of a path may have been remapped.
        let is_there = |(it, _): &&(Lines, Fork)| {
            it.lines.contains(&(place.line as usize))
                && it.crate_name == name
                && it.file.file_name() == place.file.file_name()
        };
        self.crates.get(name).or_else(|| Some(&self.lines.iter().find(is_there)?.1))
    }
}

impl Lines {
    fn of(item: &Item, crate_name: &str, file: &Path) -> Self {
        Self { crate_name: crate_name.into(), file: file.into(), lines: item.lines.clone() }
    }
}

/// The packages that count as forks, and the names by which others import them. A published crate that
/// depends on one is not read, and so counts too.
fn spread(built: &Built, host: &HostBuild) -> (BTreeMap<Package, Fork>, Names) {
    let units = host.graph.iter().flat_map(|graph| graph.units.iter().map(move |it| (graph, it)));
    let edges = Vec::from_iter(units.flat_map(|(graph, unit)| {
        let edges = unit.dependencies.iter();
        edges.map(|edge| (&unit.package, &edge.extern_crate_name, &graph.units[edge.index].package))
    }));
    let is_on_gpu = |it: &Package| it.folder().is_some() || built.crates.contains_key(it);
    let edges = Vec::from_iter(edges.into_iter().filter(|it| is_on_gpu(it.0) && it.0 != it.2));

    // What only a trusted crate needs is a part of that.
    let serves_trusted = |package: &Package| {
        let mut users = edges.iter().filter(|it| it.2 == package).map(|it| it.0).peekable();
        users.peek().is_some()
            && users.all(|it| is_trusted(it) && !it.name.starts_with("warpsmith"))
    };
    let (mut forks, mut names) = (built.forks.clone(), Names::new());
    loop {
        forks.retain(|package, _| !is_trusted(package) && !serves_trusted(package));
        let known = forks.len();
        for &(user, name, used) in &edges {
            let Some(fork) = forks.get(used).cloned() else { continue };
            names.insert(name.clone(), fork.clone());
            if user.folder().is_none() && !is_trusted(user) && !serves_trusted(user) {
                forks.entry(user.clone()).or_insert(fork);
            }
        }
        if forks.len() == known {
            return (forks, names);
        }
    }
}

/// What line tables call `file`, of a crate that has these `flags`. A copy goes by its original.
fn shown_as<'a>(file: &'a Path, flags: &'a [String]) -> &'a Path {
    let start = format!("--remap-path-prefix={}=", file.display());
    flags.iter().find_map(|flag| flag.strip_prefix(&start)).map_or(file, Path::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last line of `source` may depend on the crate `far`.
    fn depends(source: &str) -> bool {
        let place = Place { file: "lib.rs".into(), line: source.lines().count() as u32 };
        let items = items::read(source).into_iter();
        let items = items.map(|it| (Lines::of(&it, "own", "src/lib.rs".as_ref()), it)).collect();
        let names = [("far".into(), Fork { package: "far".into(), place: String::new() })];
        let (mut uses, far) =
            (Uses::default(), "pub trait Simd { const LANES: u8; fn f(); }".into());
        uses.follow(items, names.into(), &[far]).is_err() || uses.cause("own", &place).is_some()
    }

    #[test]
    fn a_name_is_followed_through_what_leaves_no_line() {
        for source in [
            "fn f() { far::N }",
            "const A: u8 = B; \n pub(crate) const B: u8 = far::N; \n fn f() { A }",
            "use far::{a::N as M, O}; \n fn f() { M }",
            "use far::lanes::{self}; \n fn f() { lanes::N }",
            "extern crate far as near; \n fn f() { near::N }",
            "mod m { pub static mut S: fn() = far::f; } \n fn f() { m::S }",
            "type T = far::Wide; \n struct S(T); \n fn f() { size_of::<S>() }",
            "const fn n() -> u8 { far::N } const M: u8 = n(); \n fn f() { M }",
            "impl T for far::V { const K: u8 = Self::N; } \n fn f<U: T>() { U::K }",
            "macro_rules! n { () => { far::N } } \n fn f() { n!() }",
            "fn main() { const M: u8 = far::N; \n gpu_closure_body! { 1 || M } }",
            "use far::Simd as _; \n fn f() { f32::LANES }",
            "use far::prelude::*; \n fn f() { N }",
            "#[macro_use] extern crate far; \n fn f() { n!() }",
            "far::declare!(); \n fn f() { N }",
            "#[derive(far::Size)] struct S; \n fn f() { S::SIZE }",
        ] {
            assert!(depends(source), "{source}");
        }
        for source in [
            "use far::N; const M: u8 = N; \n fn f() { 1 }",
            "fn g<const K: usize>() { far::f() } \n fn f() { let g = 1; }",
            "fn main() { gpu_closure_body! { 1 || far::N } \n gpu_closure_body! { 2 || 0 } }",
            "use far::Simd; \n fn g() { f(f32::MAX) }",
            "use near::*; use far::T as _; \n fn f() { let _ = N; }",
            "#[cfg(test)] mod tests { use far::*; } \n fn f() { N }",
        ] {
            assert!(!depends(source), "{source}");
        }
    }
}
