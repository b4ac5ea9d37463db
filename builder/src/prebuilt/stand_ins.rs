//! Keeps the folders of the author's machine out of a stored image.

use std::env;
use std::path::{Path, PathBuf};

use warpsmith_image::{Image, home};

use super::graph::Graph;
use super::paths::portable;
use super::request::Request;
use crate::compile::{HostBuild, Invocation};
use crate::error::Result;

const REMAP: &str = "--remap-path-prefix=";

pub struct StandIns {
    /// Each with the name that stands in its place; an inner one after those around it.
    folders: Vec<(PathBuf, String)>,
    /// What the host's build names its sources from.
    root: PathBuf,
}

impl StandIns {
    pub fn if_prebuilding(invocation: &Invocation, host: &HostBuild) -> Result<Option<Self>> {
        let Some(script) = &invocation.script else { return Ok(None) };
        if Request::current(script)?.is_none() {
            return Ok(None);
        }
        let root = host.workspace.as_ref().map_or(&script.manifest_dir, |it| &it.root).clone();
        // The general ones are for what the host does not compile.
        let general = [
            (env::home_dir(), "home"),
            (env::var_os("CARGO_HOME").map(PathBuf::from), "cargo"),
            (home(), "cache"),
            (Path::new(env!("CARGO_MANIFEST_DIR")).parent().map(PathBuf::from), "warpsmith"),
            (Some(root.clone()), "workspace"),
            (host.kernel.as_ref().and_then(|kernel| Some(kernel.folder()?.to_owned())), "kernels"),
            (Some(invocation.work_dir.clone()), "target"),
            (Some(script.out_dir.clone()), "target"),
        ];
        let general = general.into_iter().filter_map(|(dir, name)| Some((dir?, name.to_owned())));
        let packages = Graph::of(invocation, host, &[]).0.into_iter().map(|node| {
            let package = &node.unit.package;
            (node.folder.to_owned(), format!("{}-{}", package.name, package.version))
        });
        let mut folders = Vec::from_iter(general.chain(packages));
        folders.retain(|(dir, _)| dir.parent().is_some() && dir.is_absolute());
        folders.sort_by_key(|(dir, _)| dir.components().count());
        folders.dedup();
        Ok(Some(Self { folders, root }))
    }

    /// The flags for rustc. Of those that match a path, it obeys the last.
    pub fn flags(&self) -> Vec<String> {
        self.folders.iter().map(|(dir, name)| format!("{REMAP}{}=/{name}", dir.display())).collect()
    }

    /// `flag`; or, if it has rustc call a copy by its original's path, by the stand-in for that.
    pub fn adapt(&self, flag: &str) -> String {
        match flag.rsplit_once('=').filter(|_| flag.starts_with(REMAP)) {
            Some((start, to)) => format!("{start}={}", self.of(&self.root.join(to))),
            None => flag.to_owned(),
        }
    }

    /// Removes the paths that are not rustc's work, or are from a library that it compiled earlier.
    pub fn scrub(&self, image: &mut Image, foreign_ptx: &mut String) {
        let in_shaders = image.spirv.iter_mut().flat_map(|spirv| &mut spirv.sites);
        for site in image.sites.iter_mut().chain(in_shaders) {
            site.file = self.of(site.file.as_ref());
        }
        for text in image.ptx.iter_mut().map(|ptx| &mut ptx.text).chain([foreign_ptx]) {
            let lines = text.split_inclusive('\n').map(|line| match line.split_once('"') {
                Some((start, rest)) if start.trim_start().starts_with(".file") => {
                    let path = rest.trim_end().trim_end_matches('"');
                    format!("{start}\"{}\"\n", self.of(path.as_ref()))
                }
                _ => line.to_owned(),
            });
            *text = lines.collect();
        }
        (image.package, image.checkable, image.retargeted.digest) = (String::new(), None, 0);
    }

    /// The path that `stand_in` stands for.
    pub fn original(&self, stand_in: &Path) -> Option<PathBuf> {
        self.folders
            .iter()
            .rev()
            .find_map(|(dir, name)| Some(dir.join(stand_in.strip_prefix(format!("/{name}")).ok()?)))
    }

    fn of(&self, path: &Path) -> String {
        let mut matches = self.folders.iter().rev().filter_map(|(dir, name)| {
            Some(format!("/{name}/{}", portable(path.strip_prefix(dir).ok()?)))
        });
        matches.next().unwrap_or_else(|| path.display().to_string())
    }
}
