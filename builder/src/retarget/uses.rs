//! The code that may depend on a fork. A constant or a type leaves none of its crate's lines in a
//! kernel, so the user's items that name one count too.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use warpsmith_image::Fork;
use warpsmith_image::survey::Place;

use crate::compile::{Built, HostBuild, is_ours, tokens};
use crate::error::Result;
use crate::files;

#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// By their names. All of their code counts.
    crates: BTreeMap<String, Fork>,
    lines: Vec<(PathBuf, RangeInclusive<usize>, Fork)>,
}

/// An item in one of the user's crates.
struct Item<'a> {
    file: &'a Path,
    lines: RangeInclusive<usize>,
    /// Those in it, and in the heads of the blocks around it.
    words: Vec<String>,
    /// The names by which other code may use it and have no line of it. `None` if they are not known.
    names: Option<Vec<String>>,
}

impl Uses {
    pub fn of(built: &Built, host: &HostBuild) -> Result<Self> {
        // A published crate that depends on a fork is not read, and so counts as one.
        let (mut forks, mut names) = (built.forks.clone(), HashMap::new());
        let units = host.graph.as_ref().map_or(&[][..], |graph| &graph.units);
        loop {
            let known = forks.len();
            for unit in units {
                for edge in &unit.dependencies {
                    let Some(fork) = forks.get(&units[edge.index].package).cloned() else {
                        continue;
                    };
                    names.insert(edge.extern_crate_name.clone(), fork.clone());
                    let package = &unit.package;
                    if package.folder().is_none()
                        && host.crates.contains_key(package)
                        && !is_ours(package)
                    {
                        forks.entry(package.clone()).or_insert(fork);
                    }
                }
            }
            if forks.len() == known {
                break;
            }
        }

        let (mut uses, mut items, mut own) = (Self::default(), Vec::new(), Vec::new());
        for (package, found) in built.crates.iter().filter(|it| !is_ours(it.0)) {
            if let Some(fork) = forks.get(package) {
                uses.crates.insert(found.name.clone(), fork.clone());
                names.insert(found.name.clone(), fork.clone());
            } else if package.folder().is_some() {
                own.push(&found.name);
                for file in found.inputs.rust_files() {
                    read(file, files::read(file)?.parse().unwrap_or_default(), &[], &mut items);
                }
            }
        }
        if let Err(fork) = uses.follow(items, names) {
            uses.crates.extend(own.into_iter().map(|name| (name.clone(), fork.clone())));
        }
        Ok(uses)
    }

    /// Adds the `items` that lead to one of `names`. Fails if anything may.
    fn follow(
        &mut self,
        mut items: Vec<Item>,
        mut names: HashMap<String, Fork>,
    ) -> Result<(), Fork> {
        loop {
            let known = items.len();
            let mut rest = Vec::new();
            for item in items {
                let Some(fork) = item.words.iter().find_map(|it| names.get(it)).cloned() else {
                    rest.push(item);
                    continue;
                };
                for name in item.names.ok_or_else(|| fork.clone())? {
                    names.entry(name).or_insert_with(|| fork.clone());
                }
                self.lines.push((item.file.to_owned(), item.lines, fork));
            }
            if rest.len() == known {
                return Ok(());
            }
            items = rest;
        }
    }

    /// The fork that a line of the crate `name` may depend on.
    pub fn cause(&self, name: &str, place: &Place) -> Option<&Fork> {
        // The start of a path may have been remapped.
        let is_there = |(file, lines, _): &&(PathBuf, RangeInclusive<usize>, Fork)| {
            lines.contains(&(place.line as usize)) && file.file_name() == place.file.file_name()
        };
        self.crates.get(name).or_else(|| Some(&self.lines.iter().find(is_there)?.2))
    }
}

fn read<'a>(file: &'a Path, source: TokenStream, outer: &[String], items: &mut Vec<Item<'a>>) {
    use tokens::{first_item, is, is_block, leaves, lines, marks_test, past_attributes, words};
    let source = Vec::from_iter(source);
    let mut rest = &source[..];
    while let code @ [.., last] = first_item(past_attributes(rest)) {
        let (all, after) = rest.split_at(rest.len() - past_attributes(rest).len() + code.len());
        rest = after;
        if all[..all.len() - code.len()].iter().any(marks_test) {
            continue;
        }
        let head = code.split(|it| is_block(it) || is(it, "=")).next().unwrap_or_default();
        let kinds = [
            "fn",
            "impl",
            "trait",
            "mod",
            "use",
            "crate",
            "struct",
            "enum",
            "union",
            "type",
            "macro_rules",
        ];
        let find =
            |kinds: &[&str]| head.iter().position(|it| kinds.iter().any(|kind| is(it, kind)));
        let constant = find(&["const", "static"])
            .filter(|&at| head[at..].iter().take(4).any(|it| is(it, ":")));
        let start = [constant, find(&kinds)].into_iter().flatten().min();
        let kind = start.map(|at| head[at].to_string()).unwrap_or_default();
        let name = || words(&head[start.unwrap_or(0) + 1..]).into_iter().find(|it| it != "mut");
        let names = match (&*kind, last) {
            ("impl" | "trait" | "mod", TokenTree::Group(body)) => {
                let around = if kind == "mod" { Vec::new() } else { words(head) };
                read(file, body.stream(), &around, items);
                continue;
            }
            ("fn", _) if find(&["const"]).is_none_or(|at| Some(at) > start) => Some(Vec::new()),
            ("use" | "crate", _) if words(all).contains(&"macro_use".into()) => None,
            ("use" | "crate", _) => {
                let names = leaves(code);
                let names = names.into_iter().filter(|it| it != "_");
                // In a list, `self` stands for a word before it.
                let names = names.flat_map(|it| if it == "self" { words(code) } else { vec![it] });
                let names = Vec::from_iter(
                    names.filter(|it| !["pub", "use", "self", "crate", "super"].contains(&&**it)),
                );
                Some(names).filter(|names| !names.contains(&"*".into()))
            }
            // A macro's call may declare anything.
            ("", _) => None,
            _ => Some(Vec::from_iter(name().filter(|it| it != "_"))),
        };
        items.push(Item { file, lines: lines(all), words: [outer, &words(all)].concat(), names });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last line of `source` may depend on the crate `far`.
    fn depends(source: &str) -> bool {
        let (mut uses, mut items) = (Uses::default(), Vec::new());
        read(Path::new("src/lib.rs"), source.parse().unwrap(), &[], &mut items);
        let fork = Fork { package: "far".into(), place: String::new() };
        let place = Place { file: "lib.rs".into(), line: source.lines().count() as u32 };
        uses.follow(items, [("far".into(), fork)].into()).is_err()
            || uses.cause("own", &place).is_some()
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
            "use near::*; use far::T as _; \n fn f() { let _ = N; }",
            "#[cfg(test)] mod tests { use far::*; } \n fn f() { N }",
        ] {
            assert!(!depends(source), "{source}");
        }
    }
}
