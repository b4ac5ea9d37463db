//! Tells whether a kernel uses the code that a feature swaps. Most crates have some, so only that counts.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use warpsmith_compiler::Reached;

use super::Inputs;
use crate::error::Result;
use crate::files;

const MEASURES: [&str; 4] = ["size_of", "align_of", "offset_of", "Layout::"];

/// Code that the GPU has in the place of the host's.
pub struct Swap {
    /// The file and the line of the `cfg`.
    pub origin: (PathBuf, usize),
    pub code: Code,
}

impl Swap {
    pub fn new(file: &Path, (line, code): (usize, Code)) -> Self {
        Self { origin: (file.to_owned(), line), code }
    }
}

#[derive(Debug, PartialEq)]
pub enum Code {
    /// In the same file.
    Lines(RangeInclusive<usize>),
    /// The files of the module that has this name.
    Module(String),
    /// Any of the crate's.
    Crate,
    /// A `const fn`, which may leave no line in a kernel.
    Unseen,
    // The rest may be in any crate, and have the name of something in this one.
    Macro(String),
    Function(String),
    Constant(String),
    /// A method of the type `owner`, or else of any.
    Method {
        owner: Option<String>,
        name: String,
    },
    /// A function that has this type in its path.
    Type(String),
    /// What takes the size or the alignment of this type.
    Measure(String),
}

/// All the kernels of one build.
pub struct Kernels {
    reached: Reached,
    /// Each is read when it is first searched.
    sources: Vec<(PathBuf, Option<String>)>,
}

impl Kernels {
    pub fn new<'a>(reached: Reached, crates: impl Iterator<Item = &'a Inputs>) -> Self {
        let sources = crates.flat_map(Inputs::rust_files).map(|file| (file.to_owned(), None));
        Self { reached, sources: sources.collect() }
    }

    /// Whether one may use a `swap` of the crate that has this name.
    pub fn reach(&mut self, swap: &Swap, crate_name: &str) -> Result<bool> {
        // A build without line tables does not say what it reaches.
        if self.reached.lines.is_empty() {
            return Ok(true);
        }
        // The start of a path may have been remapped.
        let end = |path: &Path| Vec::from_iter(path.iter().rev().take(2).map(ToOwned::to_owned));
        let mut places = self.reached.lines.get(crate_name).into_iter().flatten();
        let mut functions = self.reached.functions.iter();
        Ok(match &swap.code {
            Code::Lines(lines) => places.any(|(file, line)| {
                lines.contains(&(*line as usize)) && end(file) == end(&swap.origin.0)
            }),
            Code::Module(name) => {
                places.any(|it| it.0.with_extension("").iter().any(|part| part == &**name))
            }
            Code::Crate => places.next().is_some(),
            Code::Unseen => true,
            Code::Function(name) => functions.any(|it| !it.starts_with('<') && is_called(it, name)),
            Code::Method { owner, name } => functions.any(|it| {
                it.starts_with('<')
                    && is_called(it, name)
                    && owner.as_ref().is_none_or(|owner| has_word(it, owner))
            }),
            Code::Type(name) => functions.any(|it| has_word(it, crate_name) && has_word(it, name)),
            Code::Macro(name) => self.search(|_, text| text.contains(&format!("{name}!")))?,
            Code::Constant(name) => self.search(|file, text| {
                let declares = |kind| has_word(text, &format!("{kind} {name}"));
                file != swap.origin.0 && ["const", "const fn", "static"].into_iter().any(declares)
            })?,
            Code::Measure(name) => self.search(|_, text| {
                let mut rests = MEASURES.iter().flat_map(|call| text.split(call).skip(1));
                rests.any(|rest| rest.split([')', ';']).next().is_some_and(|it| has_word(it, name)))
            })?,
        })
    }

    fn search(&mut self, matches: impl Fn(&Path, &str) -> bool) -> Result<bool> {
        for (file, text) in &mut self.sources {
            let text = match text {
                Some(text) => text,
                None => text.insert(files::read(file)?),
            };
            if matches(file, text) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether `name` ends a function's `path`, but for its generic arguments.
fn is_called(path: &str, name: &str) -> bool {
    let (mut depth, mut outer) = (0, String::new());
    for letter in path.replace("->", "").chars() {
        depth += i32::from(letter == '<');
        outer.extend((depth == 0).then_some(letter));
        depth -= i32::from(letter == '>');
    }
    outer.trim_end_matches(':').rsplit(':').next() == Some(name)
}

pub fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter)
    })
}

#[cfg(test)]
mod tests {
    use super::Code::*;
    use super::*;

    #[test]
    fn a_name_is_found_in_any_crate() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("other.rs");
        std::fs::write(&file, "pub const N: usize = size_of::<far::Wide>(); struct Narrow;")
            .unwrap();
        let functions = [
            "<far::A as core::cmp::Ord>::max",
            "other::sum::<fn(far::B) -> u8>",
            "<other::C>::get::<u8>::{closure#0}",
        ];
        let reached = Reached {
            lines: [("other".into(), [(file.clone(), 1)].into())].into(),
            functions: functions.map(Into::into).into(),
        };
        let read = Inputs { files: [file].into(), ..Inputs::default() };
        let mut kernels = Kernels::new(reached, [&read].into_iter());
        let method = |owner: Option<&str>, name: &str| Method {
            owner: owner.map(Into::into),
            name: name.into(),
        };
        for (reached, spared) in [
            (method(Some("A"), "max"), method(Some("B"), "max")),
            (method(None, "max"), method(None, "sum")),
            (Function("sum".into()), Function("max".into())),
            (Constant("N".into()), Constant("Narrow".into())),
            (Type("B".into()), Type("C".into())),
            (Measure("Wide".into()), Measure("Narrow".into())),
            (Unseen, Crate),
        ] {
            for (code, is_reached) in [(reached, true), (spared, false)] {
                let swap = Swap::new(Path::new("lib.rs"), (1, code));
                assert_eq!(kernels.reach(&swap, "far").unwrap(), is_reached, "{:?}", swap.code);
            }
        }
    }
}
