//! The outer cargo: where it runs, where it writes, and what it was told.

use std::ffi::OsString;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::{Error, IoContext, Result};
use crate::process;

/// Inside the outer target folder. The last part is the version of its layout.
const WORK_DIR: &str = "warpsmith/v1";

/// The circumstances that the builder runs in.
pub struct Invocation {
    /// Set when the builder runs in a build script.
    pub script: Option<BuildScript>,
    /// The folder whose `.cargo/config.toml` applies.
    pub current_dir: PathBuf,
    /// The manifest that the outer cargo was pointed at.
    pub manifest_path: Option<PathBuf>,
    /// The outer cargo's arguments that decide where crates come from.
    pub shared_args: Vec<String>,
    /// Shared by every profile and kernel crate, so that common dependencies compile once.
    pub work_dir: PathBuf,
}

/// The package whose build script this is.
pub struct BuildScript {
    pub package: String,
    pub manifest_dir: PathBuf,
    pub out_dir: PathBuf,
    pub target: String,
    pub features: Vec<String>,
}

impl BuildScript {
    pub fn current() -> Option<Self> {
        Some(Self {
            package: env::var("CARGO_PKG_NAME").ok()?,
            manifest_dir: env::var_os("CARGO_MANIFEST_DIR")?.into(),
            out_dir: env::var_os("OUT_DIR")?.into(),
            target: env::var("TARGET").ok()?,
            features: env::var("CARGO_CFG_FEATURE").ok()?.split(',').map(Into::into).collect(),
        })
    }

    /// The target folder, from `TARGET_DIR/[TRIPLE/]PROFILE/build/.../out`.
    fn target_dir(&self) -> &Path {
        let build = self.out_dir.ancestors().skip(2).find(|dir| dir.ends_with("build"));
        match build.and_then(|build| build.ancestors().nth(2)) {
            Some(dir) if dir.ends_with(&self.target) => dir.parent().unwrap_or(dir),
            Some(dir) => dir,
            None => &self.out_dir,
        }
    }
}

impl Invocation {
    pub fn of_build_script(script: BuildScript) -> Self {
        let (current_dir, args) =
            parent_cargo().unwrap_or_else(|| (script.manifest_dir.clone(), Vec::new()));
        let mut shared_args: Vec<_> =
            values_of("--config", &args).map(|value| format!("--config={value}")).collect();
        if args.iter().any(|arg| arg == "--offline" || arg == "--frozen") {
            shared_args.push("--offline".into());
        }
        let manifest_path = values_of("--manifest-path", &args).next().map(|p| current_dir.join(p));
        let work_dir = script.target_dir().join(WORK_DIR);
        Self { script: Some(script), current_dir, manifest_path, shared_args, work_dir }
    }

    /// For a tool that compiles the crate in `crate_dir` on its own.
    pub fn of_tool(crate_dir: &Path) -> Result<Self> {
        let metadata = |dir: &Path| {
            let args = ["metadata", "--no-deps", "--format-version=1"];
            process::output(process::cargo().args(args).current_dir(dir))
        };
        // cargo refuses a package that lies inside a workspace without being a member.
        let metadata = metadata(crate_dir)
            .or_else(|error| metadata(&crate_dir.join("..")).map_err(|_| error))?;
        let target_dir = serde_json::from_str::<serde_json::Value>(&metadata)
            .ok()
            .and_then(|metadata| metadata["target_directory"].as_str().map(PathBuf::from))
            .ok_or_else(|| Error::Setting("`cargo metadata` named no target folder".into()))?;
        Ok(Self {
            script: None,
            current_dir: fs::canonicalize(crate_dir).context("open", crate_dir)?,
            manifest_path: None,
            shared_args: Vec::new(),
            work_dir: target_dir.join(WORK_DIR),
        })
    }
}

/// The folder and arguments of the cargo that started this build script.
///
/// cargo tells a build script neither, and the script of a downloaded package has no other way
/// to the user's lock file, vendored sources or `--offline`.
fn parent_cargo() -> Option<(PathBuf, Vec<String>)> {
    let process = PathBuf::from(format!("/proc/{}", parent_id()));
    let cargo = fs::canonicalize(env::var_os("CARGO")?).ok()?;
    if fs::read_link(process.join("exe")).ok()? != cargo {
        return None;
    }
    let line = fs::read(process.join("cmdline")).ok()?;
    let args = line.split(|&byte| byte == 0).map(|arg| String::from_utf8_lossy(arg).into_owned());
    Some((fs::read_link(process.join("cwd")).ok()?, args.take_while(|arg| arg != "--").collect()))
}

/// Each value of an option, whether written `--name value` or `--name=value`.
fn values_of<'a>(name: &'a str, args: &'a [String]) -> impl Iterator<Item = &'a str> {
    args.iter().enumerate().filter_map(move |(i, arg)| match arg.strip_prefix(name)? {
        "" => args.get(i + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

/// The variables by which cargo describes the outer package, which an inner build script would
/// take for a description of its own.
pub fn build_script_variables() -> impl Iterator<Item = OsString> {
    const PREFIXES: &[&str] =
        &["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_MANIFEST_", "CARGO_PKG_", "DEP_"];
    const NAMES: &[&str] = &[
        "CARGO_PRIMARY_PACKAGE",
        "DEBUG",
        "HOST",
        "NUM_JOBS",
        "OPT_LEVEL",
        "OUT_DIR",
        "PROFILE",
        "RUSTC_LINKER",
        "TARGET",
    ];
    env::vars_os().map(|(name, _)| name).filter(|name| {
        let name = name.to_string_lossy();
        NAMES.contains(&&*name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target_dir(out_dir: &str) -> PathBuf {
        let script = BuildScript {
            package: "app".into(),
            manifest_dir: "/app".into(),
            out_dir: out_dir.into(),
            target: "x86_64-unknown-linux-gnu".into(),
            features: Vec::new(),
        };
        script.target_dir().to_owned()
    }

    #[test]
    fn every_profile_and_triple_shares_one_target_folder() {
        for out_dir in [
            "/build/t/debug/build/app-12/out",
            "/build/t/release/build/app/12/out",
            "/build/t/x86_64-unknown-linux-gnu/debug/build/app-12/out",
        ] {
            assert_eq!(target_dir(out_dir), Path::new("/build/t"), "{out_dir}");
        }
    }

    #[test]
    fn options_are_read_in_both_spellings() {
        let args = ["--config", "a=1", "--configure", "--config=b=2"].map(String::from);
        assert_eq!(values_of("--config", &args).collect::<Vec<_>>(), ["a=1", "b=2"]);
    }
}
