//! The circumstances that the builder runs in: a package's build, or a tool.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::outer_cargo::{Arguments, OuterCargo};
use crate::error::{Error, IoContext, Result};
use crate::process;
use crate::toolchain::Compiler;

/// Inside the outer target folder. The last part is the version of its layout.
const WORK_DIR: &str = "warpsmith/v1";

#[derive(Serialize, Deserialize)]
pub struct Invocation {
    /// Set when the builder runs for a package.
    pub script: Option<BuildScript>,
    /// The folder whose `.cargo/config.toml` applies.
    pub current_dir: PathBuf,
    /// What the outer cargo was told.
    pub arguments: Arguments,
    /// Shared by every profile and kernel crate, so that common dependencies compile once.
    pub work_dir: PathBuf,
}

/// The package whose build script this is.
#[derive(Clone, Serialize, Deserialize)]
pub struct BuildScript {
    pub package: String,
    pub manifest_dir: PathBuf,
    pub out_dir: PathBuf,
    pub target: String,
    pub features: BTreeSet<String>,
    pub rustc: PathBuf,
    /// What `--cfg` sets among the user's flags for rustc.
    pub cfgs: Vec<String>,
    /// The one of those flags that says where the standard library is.
    pub sysroot: Option<String>,
    /// What a build script can see of the profile, as settings of one.
    pub profile: [String; 4],
    /// Whether that inherits from `release`.
    pub is_release: bool,
}

impl BuildScript {
    /// Where rustc looks for ours. cargo has programs look there too, so it must hold nothing of the user's.
    pub fn library_dir(&self) -> PathBuf {
        self.out_dir.join("libraries")
    }

    pub fn current() -> Option<Self> {
        let features = env::var("CARGO_CFG_FEATURE").ok()?;
        let flags = env::var("CARGO_ENCODED_RUSTFLAGS")
            .ok()?
            .replace("--cfg\x1f", "--cfg=")
            .replace("--sysroot\x1f", "--sysroot=");
        let cfgs = flags.split('\x1f').filter_map(|flag| flag.strip_prefix("--cfg="));
        let is_release = env::var("PROFILE").ok()? == "release";
        let base = if is_release { "release" } else { "dev" };
        let level = env::var("OPT_LEVEL").ok()?;
        let level = if level.parse::<u8>().is_ok() { level } else { format!("{level:?}") };
        Some(Self {
            profile: [
                format!("inherits={base:?}"),
                format!("opt-level={level}"),
                format!("debug={}", env::var("DEBUG").ok()?),
                format!("debug-assertions={}", env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some()),
            ],
            is_release,
            sysroot: flags.split('\x1f').find(|it| it.starts_with("--sysroot=")).map(Into::into),
            package: env::var("CARGO_PKG_NAME").ok()?,
            manifest_dir: env::var_os("CARGO_MANIFEST_DIR")?.into(),
            out_dir: env::var_os("OUT_DIR")?.into(),
            target: env::var("TARGET").ok()?,
            features: features.split_terminator(',').map(Into::into).collect(),
            rustc: env::var_os("RUSTC")?.into(),
            cfgs: cfgs.map(Into::into).collect(),
        })
    }
}

impl Invocation {
    pub fn of_build_script(script: BuildScript, cargo: Option<&OuterCargo>) -> Result<Self> {
        // cargo drops a `..` from some of the paths that it reports, and those are compared with this.
        let shared = shared_dir(&script.out_dir, &script.target);
        Ok(Self {
            current_dir: cargo.map_or(&script.manifest_dir, |cargo| &cargo.dir).clone(),
            arguments: cargo.map(OuterCargo::arguments).transpose()?.unwrap_or_default(),
            work_dir: fs::canonicalize(shared).context("open", shared)?.join(WORK_DIR),
            script: Some(script),
        })
    }

    /// For a tool that compiles the crate in `crate_dir` on its own.
    pub fn of_tool(crate_dir: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Metadata {
            target_directory: PathBuf,
        }
        let metadata = |dir: &Path| {
            let args = ["metadata", "--no-deps", "--format-version=1"];
            process::output(process::cargo().args(args).current_dir(dir))
        };
        // cargo refuses a package that lies inside a workspace without being a member.
        let json = metadata(crate_dir)
            .or_else(|error| metadata(&crate_dir.join("..")).map_err(|_| error))?;
        let metadata: Metadata = serde_json::from_str(&json).map_err(Error::CargoOutput)?;
        Ok(Self {
            script: None,
            current_dir: fs::canonicalize(crate_dir).context("open", crate_dir)?,
            arguments: Arguments::default(),
            work_dir: metadata.target_directory.join(WORK_DIR),
        })
    }

    /// The cargo of `compiler`, set to write in `target_dir`. It sees the user's configuration, but
    /// not the outer build's wrappers.
    pub fn cargo(&self, compiler: &Compiler, command: &str, target_dir: &Path) -> Command {
        let mut cargo = Command::new(&compiler.cargo);
        cargo.current_dir(&self.current_dir).arg(command).args(&self.arguments.sources);
        for name in outer_package_variables() {
            cargo.env_remove(name);
        }
        // Empty, not absent, so that they also override the configuration files.
        cargo.envs([("RUSTC_WRAPPER", ""), ("RUSTC_WORKSPACE_WRAPPER", "")]);
        cargo.env("CARGO_TARGET_DIR", target_dir).env("CARGO_BUILD_BUILD_DIR", target_dir);
        cargo.env("RUSTC", &compiler.program);
        cargo
    }
}

/// Where to keep what builds can share: the target folder, if `out_dir` has the usual form
/// `TARGET_DIR/[TRIPLE/]PROFILE/build/.../out`. Any other folder is as right, but shares less.
fn shared_dir<'a>(out_dir: &'a Path, triple: &str) -> &'a Path {
    let build = out_dir.ancestors().skip(2).find(|dir| dir.ends_with("build"));
    match build.and_then(|build| build.ancestors().nth(2)) {
        Some(dir) if dir.ends_with(triple) => dir.parent().unwrap_or(dir),
        Some(dir) => dir,
        None => out_dir,
    }
}

/// The variables by which cargo describes the outer package, which an inner build script would
/// take for a description of its own.
fn outer_package_variables() -> impl Iterator<Item = OsString> {
    const PREFIXES: &[&str] =
        &["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_MANIFEST_", "CARGO_PKG_", "DEP_"];
    const NAMES: &[&str] = &[
        "CARGO_BIN_NAME",
        "CARGO_CRATE_NAME",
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

    #[test]
    fn every_profile_and_triple_shares_one_target_folder() {
        for out_dir in [
            "/build/t/debug/build/app-12/out",
            "/build/t/release/build/app/12/out",
            "/build/t/x86_64-unknown-linux-gnu/debug/build/app-12/out",
        ] {
            let found = shared_dir(out_dir.as_ref(), "x86_64-unknown-linux-gnu");
            assert_eq!(found, Path::new("/build/t"), "{out_dir}");
        }
    }
}
