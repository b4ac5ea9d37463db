//! What `cargo warpsmith prebuild` asks of a package's build, and what the build answers.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};
use warpsmith_image::Fork;

use super::{Stored, shelf};
use crate::compile::BuildScript;
use crate::error::{Error, IoContext, Result};
use crate::files;
use crate::plan::Plan;

/// Travels in an environment variable, as JSON.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The package's folder. Another package may have its name.
    pub package_dir: PathBuf,
    /// The folder for its images.
    pub into: PathBuf,
    /// The options by which cargo was told the features.
    pub options: Vec<String>,
    /// Nothing is compiled or stored.
    pub only_checks: bool,
    /// A new folder for the reports.
    pub reports: PathBuf,
}

/// What became of one image.
#[derive(Serialize, Deserialize)]
pub struct Report {
    /// Where it is stored, or would be.
    pub file: PathBuf,
    /// How it was found.
    pub outcome: Outcome,
    /// The architectures of its PTX.
    pub architectures: Vec<String>,
    /// Whether it has SPIR-V.
    pub has_spirv: bool,
    /// The name and version of each downloaded package that a dependent must have at that version.
    pub downloaded: Vec<(String, String)>,
    /// The forks that keep the CPU device from running some of its kernels.
    pub forks: Vec<Fork>,
    /// The kernel crate's package.
    pub source: String,
}

/// The state of a stored image.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// It fits.
    Fresh,
    /// It has been made anew.
    Written,
    /// It differs in these ways.
    Stale(Vec<String>),
    /// There is none.
    Absent,
}

impl Request {
    /// The variable for `package`. Each has its own, so that no other's script runs again.
    pub fn variable(package: &str) -> String {
        format!("WARPSMITH_PREBUILD_{}", package.replace('-', "_"))
    }

    pub(crate) fn current(script: &BuildScript) -> Result<Option<Self>> {
        let variable = Self::variable(&script.package);
        let Ok(json) = env::var(&variable) else { return Ok(None) };
        let request: Self = serde_json::from_str(&json).map_err(|_| {
            Error::Setting(format!(
                "{variable} is not from this release's `cargo warpsmith prebuild`; install \
                 `warpsmith-cli` {}",
                env!("CARGO_PKG_VERSION")
            ))
        })?;
        let [asked, own] = [&request.package_dir, &script.manifest_dir].map(fs::canonicalize);
        Ok((asked.ok() == own.ok()).then_some(request))
    }

    pub(super) fn file_for(&self, name: &str) -> PathBuf {
        self.into.join(shelf::file_name(name, &self.options))
    }

    pub(super) fn report(&self, report: &Report) -> Result<()> {
        // A package that is built for the host too has a second script, which may run at once.
        let _lock = files::lock(&self.reports.join("lock"))?;
        let path = self.reports.join(files::hash(&report.file) + ".json");
        if let Some(first) = path.exists().then(|| Report::read(&path)).transpose()?
            && first.source != report.source
        {
            return Err(Error::Setting(format!(
                "the images of {} and {} would both be stored in `{}`; give one a `.name(..)`",
                first.source,
                report.source,
                report.file.display()
            )));
        }
        files::write(&path, files::json(report)?)
    }

    /// What the build has answered.
    pub fn reports(&self) -> Result<Vec<Report>> {
        let mut reports = Vec::new();
        for entry in fs::read_dir(&self.reports).context("read", &self.reports)? {
            let path = entry.context("read", &self.reports)?.path();
            if !path.ends_with("lock") {
                reports.push(Report::read(&path)?);
            }
        }
        reports.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(reports)
    }
}

impl Report {
    /// On an image of `plan` that is not there.
    pub(super) fn of(plan: &Plan) -> Self {
        Self {
            file: PathBuf::new(),
            outcome: Outcome::Absent,
            architectures: Vec::new(),
            has_spirv: false,
            downloaded: Vec::new(),
            forks: Vec::new(),
            source: plan.host.label(),
        }
    }

    pub(super) fn on(plan: &Plan, file: &Path, stored: &Stored, outcome: Outcome) -> Result<Self> {
        let parts = stored.record.parts.iter().filter(|part| !part.is_local && !part.is_ours());
        Ok(Self {
            file: file.to_owned(),
            forks: stored.forks()?,
            outcome,
            architectures: stored.record.architectures.clone(),
            has_spirv: stored.record.has_spirv,
            downloaded: parts.map(|part| (part.name.clone(), part.version.clone())).collect(),
            ..Self::of(plan)
        })
    }

    fn read(path: &Path) -> Result<Self> {
        serde_json::from_str(&files::read(path)?).map_err(|_| {
            let cure = "install the release of `warpsmith-cli` that the package's builder has";
            Error::Setting(format!("cannot read the build's report; {cure}"))
        })
    }
}
