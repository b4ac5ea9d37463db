//! `cargo warpsmith new`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml::Value;
use warpsmith_builder::process;

use crate::{progress, setup};

const FILES: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("../template/Cargo.toml.in")),
    ("README.md", include_str!("../template/README.md.in")),
    ("build.rs", include_str!("../template/build.rs.in")),
    ("src/main.rs", include_str!("../template/main.rs.in")),
    ("kernels/Cargo.toml", include_str!("../template/kernels-Cargo.toml.in")),
    ("kernels/src/lib.rs", include_str!("../template/kernels-lib.rs.in")),
];
const CONFIG: &str = include_str!("../template/config.toml.in");
const WITHOUT_CUDA: &str =
    r#", default-features = false, features = ["check", "library", "vulkan"]"#;

/// The arguments of `new`.
#[derive(clap::Args)]
pub struct Args {
    /// The folder to create, whose last part names the package
    name: PathBuf,
    /// Take Warpsmith's crates from this git repository, not from the registry
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// Take Warpsmith's crates from the checkout in this folder
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
    /// Build for Vulkan and the CPU alone, which needs nothing of NVIDIA's
    #[arg(long)]
    no_cuda: bool,
}

impl Args {
    /// Creates the project, and installs what building it needs.
    pub fn run(&self) -> Result<()> {
        let dir = &self.name;
        let mut values = vec![
            ("{{warpsmith}}", self.dependency("", if self.no_cuda { WITHOUT_CUDA } else { "" })?),
            ("{{builder}}", self.dependency("builder", "")?),
            ("{{device}}", self.dependency("device", "")?),
        ];
        let name = dir.file_name().context("give the project a name")?.to_string_lossy();
        ensure!(
            !["kernels", "warpsmith"].contains(&&*name),
            "the project depends on a crate called `{name}`; choose another name"
        );

        // cargo checks the name, starts version control, and joins any workspace around it.
        process::output(process::cargo().args(["new", "--quiet"]).arg(dir))?;
        let root = workspace_root(dir)?;
        let alone = root == fs::canonicalize(dir)?;
        values.push(("{{workspace}}", if alone { "\n[workspace]\n" } else { "" }.to_owned()));
        values.push(("{{name}}", name.to_string()));
        for (path, template) in FILES {
            let fill = |text: String, (key, value): &(&str, String)| text.replace(key, value);
            write(&dir.join(path), &values.iter().fold(template.to_string(), fill))?;
        }
        if !self.no_cuda {
            configure(&root)?;
        }
        progress::status("Created", format!("`{name}` in {}", dir.display()));

        let setup = setup::Args { no_cuda: self.no_cuda, no_toolkit: false };
        setup.install().context("the project is ready, but run `cargo warpsmith setup` for it")?;
        progress::status("Next", format!("`cargo run` in {}", dir.display()));
        Ok(())
    }

    /// The dependency on the crate that lies in `folder` of Warpsmith's repository, with `more` keys.
    fn dependency(&self, folder: &str, more: &str) -> Result<String> {
        let table = |key, value: &str| format!("{{ {key} = {}{more} }}", Value::from(value));
        if let Some(url) = &self.git {
            return Ok(table("git", url));
        }
        let Some(checkout) = &self.path else {
            let version = env!("CARGO_PKG_VERSION");
            return Ok(if more.is_empty() {
                format!("{version:?}")
            } else {
                table("version", version)
            });
        };
        ensure!(
            checkout.join("builder/Cargo.toml").exists(),
            "`{}` is not a checkout of Warpsmith; give --path the repository's root",
            checkout.display()
        );
        let path = fs::canonicalize(checkout.join(folder))?.display().to_string();
        Ok(table("path", &path))
    }
}

fn workspace_root(dir: &Path) -> Result<PathBuf> {
    let args = ["locate-project", "--workspace", "--message-format=plain"];
    let manifest = process::output(process::cargo().args(args).current_dir(dir))?;
    Ok(fs::canonicalize(Path::new(manifest.trim_end()).with_file_name(""))?)
}

/// Gives the workspace the one setting that it needs, leaving a file of the user's alone.
fn configure(root: &Path) -> Result<()> {
    let path = root.join(".cargo/config.toml");
    match fs::read_to_string(&path) {
        Ok(config) if config.contains("CUDA_LIBRARY_PATH") => {}
        Ok(_) => eprintln!("warning: add this to `{}`:\n\n{CONFIG}", path.display()),
        Err(_) => write(&path, CONFIG)?,
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write `{}`", path.display()))
}
