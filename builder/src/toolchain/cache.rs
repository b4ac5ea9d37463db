//! The user's cache, whose entries are whole or absent.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};

use warpsmith_image::{HOME_VARIABLE, home};

use crate::error::{Error, IoContext, Result};
use crate::files;

/// The layout's version, which is the first folder inside the cache.
const FORMAT: &str = "v1";

/// The folder that holds the entries.
pub fn root() -> Result<PathBuf> {
    let home = home().ok_or_else(|| {
        Error::Setting(format!("there is no home folder for the cache; set {HOME_VARIABLE}"))
    })?;
    // Build scripts run in many folders, so a relative path would name many caches.
    if home.is_relative() {
        let absolute = path::absolute(&home).context("resolve", &home)?;
        return Err(Error::Setting(format!(
            "the cache folder `{}` is a relative path; set {HOME_VARIABLE} to an absolute one, \
             such as `{}`",
            home.display(),
            absolute.display()
        )));
    }
    Ok(home.join(FORMAT))
}

/// Waits until no other process holds the lock `name`, and holds it until the file is dropped.
pub fn lock(name: &str) -> Result<File> {
    files::lock(&root()?.join(name).with_added_extension("lock"))
}

/// Makes the folder `entry`, unless it exists, by having `fill` fill an empty one.
///
/// Of several processes one does the work while the others wait, and an interrupted one leaves
/// nothing that could be taken for the entry.
pub fn ensure<E: From<Error>>(
    entry: &Path,
    fill: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<(), E> {
    if entry.exists() {
        return Ok(());
    }
    let _lock = files::lock(&entry.with_added_extension("lock"))?;
    if entry.exists() {
        return Ok(());
    }
    let staging = entry.with_added_extension("partial");
    if staging.exists() {
        fs::remove_dir_all(&staging).context("remove", &staging)?;
    }
    fs::create_dir(&staging).context("create", &staging)?;
    fill(&staging)?;
    Ok(fs::rename(&staging, entry).context("create", entry)?)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_failed_fill_leaves_no_entry_and_no_litter_in_the_next() {
        let cache = tempfile::tempdir().unwrap();
        let entry = cache.path().join("tool-1.0");
        let failed = ensure(&entry, |dir| {
            fs::write(dir.join("half"), "").unwrap();
            Err(Error::BuildFailed)
        });
        assert!(failed.is_err() && !entry.exists());

        ensure(&entry, |dir| files::write(&dir.join("whole"), "")).unwrap();
        assert!(entry.join("whole").exists() && !entry.join("half").exists());
    }

    #[test]
    fn of_many_at_once_one_fills() {
        let cache = tempfile::tempdir().unwrap();
        let entry = cache.path().join("tool-1.0");
        let fills = AtomicU32::new(0);
        let fill = |dir: &Path| {
            fills.fetch_add(1, Ordering::Relaxed);
            thread::sleep(Duration::from_millis(50));
            files::write(&dir.join("whole"), "")
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    ensure(&entry, fill).unwrap();
                    assert!(entry.join("whole").exists());
                });
            }
        });
        assert_eq!(fills.into_inner(), 1);
    }
}
