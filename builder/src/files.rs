//! File operations whose errors name the file.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result};

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).context("read", path)
}

pub fn read_toml(path: &Path) -> Result<toml::Table> {
    let invalid = |error| Error::Setting(format!("`{}` is not valid: {error}", path.display()));
    read(path)?.parse().map_err(invalid)
}

/// Reads what an earlier build has left for itself.
pub fn read_recipe<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read(path)?)
        .map_err(|_| Error::Setting(format!("`{}` is damaged; run `cargo clean`", path.display())))
}

pub fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Setting(error.to_string()))
}

/// Writes a file unless it has these contents already, since a newer time would cause rebuilds.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if holds(path, &contents) {
        return Ok(());
    }
    create_parent(path)?;
    fs::write(path, contents).context("write", path)
}

pub fn holds(path: &Path, contents: impl AsRef<[u8]>) -> bool {
    fs::read(path).is_ok_and(|found| found == contents.as_ref())
}

/// Waits for an exclusive lock, which ends when the file is dropped or the process dies.
pub fn lock(path: &Path) -> Result<File> {
    create_parent(path)?;
    let file = File::create(path).context("create", path)?;
    file.lock().context("lock", path)?;
    Ok(file)
}

/// What tells one state of a file from the next, without reading it.
pub fn version(path: &Path) -> Result<(u64, SystemTime)> {
    fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).context("read", path)
}

/// Fails if one of a program's `sources` no longer has the version that it was built from.
pub fn require_unchanged(sources: &[(PathBuf, (u64, SystemTime))]) -> Result<()> {
    let changed = sources.iter().find(|(path, then)| version(path).ok() != Some(*then));
    changed.map_or(Ok(()), |(path, _)| {
        let path = path.display();
        Err(Error::Setting(format!(
            "`{path}` has changed since this program was built; build it again"
        )))
    })
}

/// A digest for use in file names.
pub fn hash(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

pub fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).context("create", parent))
}
