//! A new project works on the packaged crates alone, in the least convenient surroundings.

use std::fs;
use std::path::Path;

use crate::project::{Project, assert_has, repository, succeeds};

/// Packages every published crate, unpacks each into `into`, and returns their names.
fn unpack_packages(project: &Project, into: &Path) -> Vec<String> {
    let target = project.root.join("packaged");
    let mut package = project.cargo(&["xtask", "package", "--trial", "--out"]);
    package
        .arg(&target)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    let output = succeeds(package.current_dir(repository()));
    assert!(!output.contains("manifest has no"), "metadata is missing:\n{output}");

    let suffix = concat!("-", env!("CARGO_PKG_VERSION"), ".crate");
    let archives = fs::read_dir(target.join("package")).unwrap().map(|entry| entry.unwrap().path());
    let unpack = |archive: &Path| {
        let name = archive.file_name()?.to_str()?.strip_suffix(suffix)?;
        let dir = into.join(name);
        fs::create_dir_all(&dir).unwrap();
        let mut tar = project.command("tar", &["--strip-components=1", "-xzf"]);
        succeeds(tar.arg(archive).current_dir(&dir));
        assert!(
            dir.join("LICENSE-MIT").is_file() && dir.join("LICENSE-APACHE").is_file(),
            "{name}"
        );
        fs::write(dir.join(".cargo-checksum.json"), r#"{"files":{}}"#).unwrap();
        Some(name.to_owned())
    };
    archives.filter_map(|archive| unpack(&archive)).collect()
}

/// Fills `vendor` with all that the workspace needs, as if Warpsmith had been published.
fn vendor(project: &Project) {
    let unpacked = project.root.with_file_name("unpacked");
    let names = unpack_packages(project, &unpacked);

    let mut vendor = project.cargo(&["vendor", "--quiet"]);
    for name in &names {
        vendor.arg(format!("--config=patch.crates-io.{name}.path='../unpacked/{name}'"));
    }
    fs::copy(repository().join("Cargo.lock"), project.root.join("Cargo.lock")).unwrap();
    succeeds(&mut vendor);
    fs::remove_file(project.root.join("Cargo.lock")).unwrap();
    for name in &names {
        fs::rename(unpacked.join(name), project.root.join("vendor").join(name)).unwrap();
    }
    project.write(
        ".cargo/config.toml",
        "[source.crates-io]\nreplace-with = 'vendored'\n[source.vendored]\ndirectory = 'vendor'\n",
    );
}

#[test]
#[ignore = "compiles the runtime and the library"]
fn a_new_project_builds_offline_from_the_packages_inside_a_workspace() {
    let project = Project::empty("larger");
    project.write("Cargo.toml", "[workspace]\nresolver = '3'\n[profile.dev]\ndebug = false\n");
    succeeds(&mut project.warpsmith(&["new", "apps/demo", "--kernel-crate"]));
    vendor(&project);
    let guard = "#[allow(unexpected_cfgs)] mod guard { const _: () = assert!(cfg!(shared)); }";
    project.append("apps/demo/kernels/src/lib.rs", guard);

    let cargo = |args: &[&str]| {
        let mut cargo = project.cargo(&[args, &["--offline", "--package=demo"]].concat());
        cargo.env("CARGO_HOME", project.root.with_file_name("nothing downloaded"));
        cargo.env("CARGO_TARGET_DIR", project.root.with_file_name("élsewhere"));
        // No GPU is this processor, so only the `cfg` may reach its compilation.
        cargo.env("RUSTFLAGS", "-Ctarget-cpu=native --deny=warnings --cfg shared");
        succeeds(&mut cargo)
    };
    assert_has(&cargo(&["run"]), &["[12.0, 24.0, 36.0] on "]);
    assert_has(&cargo(&["test"]), &["saxpy_scales_and_adds ... ok"]);

    // The library came prebuilt: only the project's own kernels were compiled for the GPU.
    let shims = fs::read_dir(project.root.with_file_name("élsewhere").join("warpsmith/v1/shims"));
    let shims =
        Vec::from_iter(shims.unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()));
    assert!(
        !shims.is_empty() && !shims.iter().any(|it| it.starts_with("warpsmith_kernels")),
        "{shims:?}"
    );
}
