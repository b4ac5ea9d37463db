//! What rustc has said against a compilation for the GPU.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

use super::Package;
use super::cargo::Event;
use crate::prebuilt::StandIns;

/// The errors of a compilation, as cargo would print them.
#[derive(Debug, Default)]
pub struct Failure {
    pub(super) text: String,
    pub mistakes: Vec<Mistake>,
}

/// One of rustc's errors.
#[derive(Debug)]
pub struct Mistake {
    pub package: Package,
    pub message: String,
    /// Where it is, or else the outermost macro call that led to it.
    pub place: Place,
}

#[derive(Debug, Deserialize)]
pub struct Place {
    pub file_name: PathBuf,
    pub line_start: usize,
    /// Counted from 1.
    pub column_start: usize,
    is_primary: bool,
    expansion: Option<Expansion>,
}

#[derive(Debug, Deserialize)]
struct Expansion {
    span: Box<Place>,
}

#[derive(Deserialize)]
pub(super) struct Diagnostic {
    level: String,
    message: String,
    rendered: String,
    spans: Vec<Place>,
}

impl Failure {
    pub(super) fn new(messages: Vec<Event>, log: &str) -> Self {
        let (mut errors, mut mistakes) = (String::new(), Vec::new());
        for event in messages {
            let Event::CompilerMessage { package_id: package, message } = event else { continue };
            let Diagnostic { level, message, rendered, spans } = message;
            if level.starts_with("error") {
                errors += &rendered;
                let Some(mut place) = spans.into_iter().find(|it| it.is_primary) else { continue };
                while let Some(call) = place.expansion.take() {
                    place = *call.span;
                }
                mistakes.push(Mistake { package, message, place });
            }
        }
        // Before cargo's own error, the log lists each command that it ran.
        let own = log.find("\nerror").map_or(log, |start| &log[start..]);
        Self { text: if errors.is_empty() { own.to_owned() } else { errors }, mistakes }
    }

    /// Names each file by its true path, where a prebuild has had rustc name it otherwise.
    pub(super) fn restore_paths(&mut self, stand_ins: &StandIns) {
        for Mistake { place, .. } in &mut self.mistakes {
            let Some(path) = stand_ins.original(&place.file_name) else { continue };
            let [from, to] = [&place.file_name, &path].map(|it| format!(" {}:", it.display()));
            self.text = self.text.replace(&from, &to);
            place.file_name = path;
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Failure {}
