//! The place in the user's source that an instruction comes from.

use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::path::{Path, PathBuf};

use warpsmith_image::survey::Place;
use warpsmith_llvm::{Metadata, Module, Value};

use super::names;

/// The crates whose lines mean nothing to the author of a kernel.
const BUILT_IN: [&str; 5] =
    ["core", "alloc", "warpsmith_device", "warpsmith_image", "warpsmith_cuda_std"];

/// The innermost of the user's calls that lead to `instruction`, if there is a line table.
pub fn of(instruction: Value) -> Option<Place> {
    let is_built_in = |location: &Metadata| {
        location.crate_name(instruction.context()).is_some_and(|name| BUILT_IN.contains(&&*name))
    };
    let (downloaded, own): (Vec<_>, Vec<_>) =
        successors(instruction.debug_location(), |location| location.inlined_at())
            .filter(|location| !is_built_in(location))
            .map(place)
            .partition(|at| is_downloaded(&at.file));
    // The kernel crate itself may be downloaded. Line 0 marks code that was merged from several.
    own.into_iter().chain(downloaded).next().filter(|at| at.line != 0)
}

/// What the code of a module comes from.
#[derive(Default)]
pub struct Reached {
    /// Files and lines in them, by the name of their crate.
    pub lines: HashMap<String, HashSet<(PathBuf, u32)>>,
    /// The paths of the functions, with their types.
    pub functions: Vec<String>,
}

pub fn reached(module: &Module) -> Reached {
    let functions = module.definitions().into_iter().map(names::path).collect();
    let mut found = Reached { functions, ..Reached::default() };
    for (name, at) in module.definitions().into_iter().flat_map(lines) {
        found.lines.entry(name).or_default().insert((at.file, at.line));
    }
    found
}

/// The lines that a function has code of, each with the name of its crate.
pub fn lines(function: Value) -> impl Iterator<Item = (String, Place)> {
    let mut seen = HashSet::new();
    let all = function.instructions().into_iter();
    all.flat_map(|instruction| successors(instruction.debug_location(), |it| it.inlined_at()))
        .filter(move |&location| seen.insert(location))
        .map(move |it| (it.crate_name(function.context()).unwrap_or_default(), place(it)))
}

fn place(location: Metadata) -> Place {
    let (name, line, _) = location.source();
    Place { file: Path::new(&location.directory()).join(name), line }
}

fn is_downloaded(file: &Path) -> bool {
    file.ancestors().any(|dir| dir.ends_with("registry/src") || dir.ends_with("git/checkouts"))
}
