//! Fetches a piece or a Rust toolchain from its makers' own packages, and keeps its licence.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use warpsmith_builder::process;
use warpsmith_builder::toolchain::{Compiler, Piece, cache};

use crate::progress;

/// The folder of a cache entry that holds its licence.
pub const LICENSES: &str = "licenses";

/// With no network rustup waits for ever, and rust-src is only a few megabytes.
const COMPONENT_LIMIT: Duration = Duration::from_secs(90);
const DOWNLOAD_LIMIT: Duration = Duration::from_secs(20 * 60);

/// Installs Rust `release` beside the user's own, which stays the default.
pub fn toolchain(release: &str) -> Result<()> {
    let (name, entry) = (format!("Rust {release}"), Compiler::cache_entry(release)?);
    let installed = if on_path("micromamba") {
        let host =
            process::output(Command::new(Compiler::host()?.program).arg("--print=host-tuple"))?;
        let packages = [format!("rust={release}"), format!("rust-std-{}={release}", host.trim())];
        cache::ensure(&entry, |staging| {
            let download = from_conda(&name, &packages, staging)?;
            for folder in ["bin", "lib"] {
                fs::rename(download.join(folder), staging.join(folder))?;
            }
            Ok(fs::remove_dir_all(download)?)
        })
    } else {
        let mut rustup = Command::new("rustup");
        rustup.args(["toolchain", "install", release, "--profile=minimal", "--no-self-update"]);
        fetch(&name, rustup.arg("--component=rust-src"), DOWNLOAD_LIMIT)
    };
    installed.with_context(|| {
        format!(
            "cannot install {name} to compile kernels; with a network, put rustup or micromamba on \
             PATH, or set WARPSMITH_RUST=host"
        )
    })?;
    name_licence(&name, "the MIT and Apache licences", &entry);
    Ok(())
}

pub fn piece(piece: Piece, compiler: &Compiler) -> Result<()> {
    let (cure, licence) = match piece {
        Piece::RustSource => (
            "with a network, run `rustup component add rust-src`, or put micromamba on PATH",
            "the MIT and Apache licences",
        ),
        _ => (
            "with a network, put micromamba or pip on PATH; or set CUDA_HOME to a CUDA toolkit",
            "NVIDIA's licence, for systems with NVIDIA GPUs",
        ),
    };
    let entry = piece.cache_entry(compiler)?;
    let installed = cache::ensure(&entry, |staging| fill(piece, compiler, staging));
    installed.with_context(|| format!("cannot install {}; {cure}", piece.name()))?;
    name_licence(piece.name(), licence, &entry);
    Ok(())
}

fn name_licence(name: &str, licence: &str, entry: &Path) {
    // rustup keeps the licence in its toolchain.
    let folder = entry.join(LICENSES);
    let place = if folder.exists() { format!(": see {}", folder.display()) } else { String::new() };
    progress::status("Installed", format!("{name}, under {licence}{place}"));
}

/// Puts `piece` at its usual path under `staging`. rustup puts it in the toolchain instead.
fn fill(piece: Piece, compiler: &Compiler, staging: &Path) -> Result<()> {
    let (download, release) = (staging.join("download"), Piece::CUDA_RELEASE);
    // conda-forge has the source of stable releases only.
    let on_conda = piece.is_nvidias() || !compiler.release.contains('-');
    let (conda, wheel) = match piece {
        Piece::RustSource => (format!("rust-src={}", compiler.release), None),
        Piece::Libdevice => (format!("cuda-nvvm-tools={release}"), Some("nvidia-nvvm")),
        Piece::Ptxas => (format!("cuda-nvcc-tools={release}"), Some("nvidia-cuda-nvcc")),
        Piece::Nvdisasm => (format!("cuda-nvdisasm={release}"), Some("nvidia-cuda-nvdisasm")),
    };

    let prefix = if on_conda && on_path("micromamba") {
        from_conda(piece.name(), &[conda], staging)?
    } else if let Some(wheel) = wheel {
        let mut pip = Command::new(if on_path("pip3") { "pip3" } else { "pip" });
        pip.args(["install", "--quiet", "--no-deps", "--only-binary=:all:"]);
        // A later disassembler reads the same code, and package mirrors may hold no other.
        let compatible = if piece == Piece::Nvdisasm { "" } else { ".0" };
        pip.arg(format!("{wheel}~={release}{compatible}")).arg("--target").arg(&download);
        fetch(piece.name(), &mut pip, DOWNLOAD_LIMIT)?;
        keep_licences(files(&download, "*.dist-info/**/[Ll][Ii][Cc][Ee][Nn]*")?, staging)?;
        download.join("nvidia/cu13")
    } else {
        // The name of a rustup toolchain is that of its folder.
        let toolchain = compiler.sysroot.file_name().unwrap_or_default();
        let mut rustup = Command::new("rustup");
        rustup.args(["component", "add", "rust-src", "--toolchain"]).arg(toolchain);
        return fetch(piece.name(), &mut rustup, COMPONENT_LIMIT);
    };

    let (from, to) = (prefix.join(piece.relative_path()), staging.join(piece.relative_path()));
    fs::create_dir_all(to.parent().expect("a piece lies in a folder"))?;
    fs::rename(&from, to).with_context(|| format!("the package lacks {from:?}"))?;
    Ok(fs::remove_dir_all(download)?)
}

/// Unpacks `packages` into a new folder under `staging`, and gives that folder.
fn from_conda(name: &str, packages: &[String], staging: &Path) -> Result<PathBuf> {
    let download = staging.join("download");
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--quiet", "--no-deps", "--always-copy"]);
    micromamba.args(["--override-channels", "--channel", "conda-forge"]).args(packages);
    fetch(name, micromamba.arg("--prefix").arg(&download), DOWNLOAD_LIMIT)?;

    // conda leaves a licence where it unpacked the package, and the package's record says where.
    let mut licences = Vec::new();
    for record in files(&download, "conda-meta/*.json")? {
        let record: serde_json::Value = serde_json::from_slice(&fs::read(record)?)?;
        let unpacked =
            record["extracted_package_dir"].as_str().context("a record is incomplete")?;
        licences.extend(files(unpacked.as_ref(), "info/licenses/**/*")?);
    }
    keep_licences(licences, staging)?;
    Ok(download)
}

fn keep_licences(licences: Vec<PathBuf>, staging: &Path) -> Result<()> {
    ensure!(!licences.is_empty(), "the package has no licence");
    fs::create_dir(staging.join(LICENSES))?;
    for licence in licences {
        let name = licence.file_name().expect("it is a file");
        fs::copy(&licence, staging.join(LICENSES).join(name))?;
    }
    Ok(())
}

fn files(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let found = glob::glob(&format!("{}/{pattern}", Pattern::escape(&folder.to_string_lossy())))?;
    Ok(found
        .filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir()))
        .collect::<Result<_, _>>()?)
}

/// Runs an installer for at most `limit`, keeping its output for the error message.
fn fetch(name: &str, installer: &mut Command, limit: Duration) -> Result<()> {
    let program = installer.get_program().display().to_string();
    let mut log: File = tempfile::tempfile()?;
    installer.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    progress::step("Installing", format!("{name} with {program}"), || {
        let mut child = installer.spawn().with_context(|| format!("cannot run {program}"))?;
        let start = Instant::now();
        while start.elapsed() < limit {
            match child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => {
                    let mut output = String::new();
                    log.rewind().and_then(|()| log.read_to_string(&mut output))?;
                    bail!("{program} failed ({status}):\n{output}")
                }
                None => thread::sleep(Duration::from_millis(50)),
            }
        }
        child.kill()?;
        child.wait()?;
        bail!("{program} did not finish within {} s", limit.as_secs())
    })
}

fn on_path(program: &str) -> bool {
    env::var_os("PATH")
        .is_some_and(|path| env::split_paths(&path).any(|dir| dir.join(program).is_file()))
}
