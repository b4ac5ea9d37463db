//! Which crate holds the kernels, and with which features, as the manifests say.
//!
//! They are read directly because `cargo metadata` refuses a vendored package, and a kernel crate
//! that is not a member of the workspace around it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::Workspace;
use super::invocation::BuildScript;
use crate::error::{Error, Result};
use crate::files;

/// A kernel crate, as a dependency.
pub struct KernelCrate {
    pub package: String,
    pub features: BTreeSet<String>,
    /// The manifests that ask for it.
    pub declared_in: Vec<PathBuf>,
    /// The rest of its entry in a `[dependencies]` table.
    spec: Table,
}

impl KernelCrate {
    /// The crate in `dir`. If the package of `script` depends on it, it has the features that
    /// that package asks for, so that both of its compilations agree.
    pub fn in_dir(dir: &Path, script: Option<&BuildScript>) -> Result<Self> {
        let absolute = fs::canonicalize(dir).ok().filter(|dir| dir.join("Cargo.toml").exists());
        let absolute = absolute.ok_or_else(|| Error::CratePathDoesntExist(dir.to_owned()))?;
        let manifest = read(&absolute.join("Cargo.toml"))?;
        let name = manifest.get("package").and_then(|package| package.get("name")?.as_str());
        let package = name.ok_or_else(|| {
            let dir = dir.display();
            Error::Setting(format!("`{dir}` is a workspace; name the kernel crate's own folder"))
        })?;

        let declared = script.map(|script| Self::declared(package, script)).transpose()?.flatten();
        let same_folder = |found: &Self| {
            found.dir().is_some_and(|dir| fs::canonicalize(dir).is_ok_and(|dir| dir == absolute))
        };
        Ok(declared.filter(same_folder).unwrap_or_else(|| Self {
            package: package.to_owned(),
            features: BTreeSet::new(),
            declared_in: script.iter().map(|s| s.manifest_dir.join("Cargo.toml")).collect(),
            spec: Table::from_iter([("path".into(), path_value(&absolute))]),
        }))
    }

    /// The dependency on `package` of the package that `script` builds.
    pub fn declared(package: &str, script: &BuildScript) -> Result<Option<Self>> {
        let mut declared_in = vec![script.manifest_dir.join("Cargo.toml")];
        let manifest = read(&declared_in[0])?;

        let inherits = |spec: &Value| spec.get("workspace").is_some();
        let mut shared = Table::new();
        if dependencies(&manifest).any(|(_, spec)| inherits(spec))
            && let Some(workspace) = Workspace::around(&script.manifest_dir)
        {
            let root = read(&workspace.manifest_path())?;
            let table = root.get("workspace").and_then(|table| table.get("dependencies"));
            let entries = table.and_then(Value::as_table).into_iter().flatten();
            shared.extend(entries.map(|(k, v)| (k.clone(), detailed(v, &workspace.root).into())));
            declared_in.push(workspace.manifest_path());
        }

        let found = dependencies(&manifest).find_map(|(key, own)| {
            let base = shared.get(key).filter(|_| inherits(own)).unwrap_or(own);
            let name = base.get("package").and_then(Value::as_str).unwrap_or(key);
            (name == package).then_some((key, own, base))
        });
        Ok(found.map(|(key, own, base)| {
            let listed = [own, base].into_iter().flat_map(|spec| strings(spec.get("features")));
            let forwarded = forwarded_features(&manifest, &script.features, key);
            let mut spec = detailed(base, &script.manifest_dir);
            spec.retain(|key, _| !["optional", "public"].contains(&key));
            if own.get("default-features") == Some(&true.into()) {
                spec.insert("default-features".into(), true.into());
            }
            let features = listed.chain(forwarded).map(Into::into).collect();
            Self { package: package.to_owned(), features, declared_in, spec }
        }))
    }

    /// Its folder, unless it comes from a registry or from git.
    pub fn dir(&self) -> Option<&Path> {
        self.spec.get("path")?.as_str().map(Path::new)
    }

    /// Its entry in a `[dependencies]` table, under any key.
    pub fn spec(&self) -> Table {
        let mut spec = self.spec.clone();
        spec.insert("package".into(), self.package.as_str().into());
        spec.insert("features".into(), Vec::from_iter(self.features.iter().cloned()).into());
        spec
    }
}

pub fn read(path: &Path) -> Result<Table> {
    let invalid = |error| Error::Setting(format!("`{}` is not valid: {error}", path.display()));
    files::read(path)?.parse().map_err(invalid)
}

/// Makes the `path` of a dependency, which is relative to `base`, absolute.
pub fn anchor_path(spec: &mut Table, base: &Path) {
    if let Some(path) = spec.get("path").and_then(Value::as_str) {
        spec.insert("path".into(), path_value(&base.join(path)));
    }
}

fn path_value(path: &Path) -> Value {
    path.display().to_string().into()
}

/// A dependency as a table that holds from any folder.
fn detailed(spec: &Value, base: &Path) -> Table {
    let version_only = || Table::from_iter([("version".into(), spec.clone())]);
    let mut spec = spec.as_table().cloned().unwrap_or_else(version_only);
    anchor_path(&mut spec, base);
    spec
}

/// Every dependency that the package's own code can use, the ordinary ones first.
fn dependencies(manifest: &Table) -> impl Iterator<Item = (&String, &Value)> {
    ["dependencies", "dev-dependencies"].into_iter().flat_map(|kind| {
        let targets = manifest.get("target").and_then(Value::as_table).into_iter().flatten();
        let tables = targets.filter_map(move |(_, target)| target.get(kind));
        manifest.get(kind).into_iter().chain(tables).filter_map(Value::as_table).flatten()
    })
}

/// The features of the dependency `key` that the `enabled` features of `manifest` turn on.
fn forwarded_features<'a>(
    manifest: &'a Table,
    enabled: &'a [String],
    key: &'a str,
) -> impl Iterator<Item = &'a str> {
    let implied = enabled
        .iter()
        .flat_map(|name| strings(manifest.get("features").and_then(|table| table.get(name))));
    implied.filter_map(move |entry| {
        let (dependency, feature) = entry.split_once('/')?;
        (dependency.trim_end_matches('?') == key).then_some(feature)
    })
}

fn strings(array: Option<&Value>) -> impl Iterator<Item = &str> {
    array.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}
