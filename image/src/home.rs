//! The folder in which the builder and the tuner keep things for the user.

use std::env;
use std::path::PathBuf;

/// Names the folder.
pub const HOME_VARIABLE: &str = "WARPSMITH_HOME";

/// The folder, unless the user has no home and names none.
pub fn home() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable(HOME_VARIABLE)
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("warpsmith")))
        .or_else(|| Some(env::home_dir()?.join(".cache/warpsmith")))
}
