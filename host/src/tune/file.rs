//! One result on disk. Each has a file of its own, so processes need no lock.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::{fs, process, thread};

use super::trial::Candidate;
use crate::{Device, Error, Result};

const FORMAT: &str = "warpsmith tuning, format 1\n";

pub(super) fn default_folder() -> Result<PathBuf> {
    let cure = "there is no home folder to keep tuning results in; set WARPSMITH_HOME";
    warpsmith_image::home().map(|home| home.join("tuning")).ok_or_else(|| Error::invalid(cure))
}

pub(super) struct File {
    path: PathBuf,
    /// The lines that say what was tuned.
    question: String,
}

impl File {
    pub(super) fn new(
        folder: &Path,
        device: &Device,
        name: &str,
        class: [u32; 3],
        candidates: &[Candidate],
    ) -> Self {
        let code: Vec<_> =
            candidates.iter().map(|c| (&c.label, &c.notes.kernels, &c.notes.images)).collect();
        let question = format!(
            "name: {name:?}\ndevice: {} {:?}\nsize: up to 2^{class:?}\ncode: {:016x}\n",
            device.kind(),
            device.name(),
            hash(code)
        );
        Self { path: folder.join(format!("{:016x}.txt", hash(&question))), question }
    }

    /// The remembered winner, if there is one; or what is wrong with the file.
    pub(super) fn read<'c>(&self, all: &'c [Candidate]) -> Result<Option<&'c Candidate>, String> {
        let path = self.path.display();
        match fs::read(&self.path) {
            Err(error) if error.kind() == NotFound => Ok(None),
            Err(error) => Err(format!("cannot read `{path}`: {error}")),
            Ok(text) => match all.iter().find(|&winner| self.text(winner).as_bytes() == text) {
                None => Err(format!("`{path}` is damaged, or of another version")),
                winner => Ok(winner),
            },
        }
    }

    /// Replaces the file in one step, so that no reader sees half of it.
    pub(super) fn write(&self, winner: &Candidate) -> Result<(), String> {
        let writer = hash((process::id(), thread::current().id()));
        let partial = self.path.with_extension(format!("{writer:x}.partial"));
        fs::create_dir_all(self.path.with_file_name(""))
            .and_then(|()| fs::write(&partial, self.text(winner)))
            .and_then(|()| fs::rename(&partial, &self.path))
            .map_err(|error| {
                let path = self.path.display();
                format!("cannot write `{path}`: {error}; the next run will tune again")
            })
    }

    fn text(&self, winner: &Candidate) -> String {
        format!("{FORMAT}{}winner: {} {}\n", self.question, winner.index, winner.label)
    }
}

/// It may change with Rust's version, which then only tunes again.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
