//! `cargo xtask test`.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use warpsmith_builder::process;
use warpsmith_cli::progress;

use crate::programs::{self, Kind, Program};
use crate::{cargo, run as run_command};

/// The exit status of an example that needs something that this machine lacks.
const SKIPPED: i32 = 77;

/// The run on the CPU has looked for overflow, so the checker need not compile each crate again.
const WRAP: (&str, &str) = ("WARPSMITH_CHECK_OVERFLOW", "wrap");

/// The devices that the device tests also run on, where the machine has them.
const OTHER_DEVICES: [&str; 3] = ["cuda", "vulkan", "check"];

/// The Python extension would have every test link to Python; `.ci/python` tests it.
/// The example `sort` needs the feature, for which its package would otherwise be built again.
const WORKSPACE: &[&str] =
    &["--workspace", "--exclude=python-example", "--features=examples/library"];

#[derive(clap::Args)]
pub struct Args {
    /// Also run `distributed` as two ranks, which needs MPI and libclang
    #[arg(long)]
    mpi: bool,
    /// Fail, and do not skip, without this device; and run the examples on it too
    #[arg(long, value_name = "DEVICE", value_parser = OTHER_DEVICES)]
    require: Vec<String>,
}

/// The packages and features that the tests are built with, as cargo's arguments.
pub fn selection(mpi: bool) -> Vec<&'static str> {
    let features: &[&str] = if mpi { &["--features=interop-examples/mpi"] } else { &[] };
    [WORKSPACE, features].concat()
}

/// Runs every step, past failures, and then lists those that failed.
pub fn run(Args { mpi, require }: Args) -> Result<()> {
    let selection = selection(mpi);
    let mut failed = Vec::new();
    let mut step = |name: String, work: &mut dyn FnMut() -> Result<()>| {
        progress::status("Testing", &name);
        if let Err(error) = work() {
            eprintln!("error: {error:#}");
            failed.push(name);
        }
    };

    let chosen = env::var("WARPSMITH_DEVICE").ok();
    ensure!(
        chosen.is_none() || require.is_empty(),
        "WARPSMITH_DEVICE limits the tests to one device; unset it, or leave out `--require`"
    );
    let others = OTHER_DEVICES.into_iter().filter(|_| chosen.is_none());
    let is_required = |device: &str| device == "check" || require.iter().any(|name| name == device);
    step("the workspace".into(), &mut || {
        let mut cargo = cargo();
        cargo.args(["test", "--no-fail-fast"]).args(&selection);
        run_command(cargo.env("WARPSMITH_DEVICE", chosen.as_deref().unwrap_or("cpu")))
    });

    let all = Program::all()?;
    let wanted: Vec<_> = all.iter().filter(|program| program.kind != Kind::Bench).collect();
    // The features of the whole workspace, so that nothing is compiled a second time.
    // A benchmark may have an example's name.
    let without_benches = [&selection[..], &["--exclude=benches"]].concat();
    for (program, path) in wanted.iter().zip(programs::build(&wanted, &without_benches)?) {
        if program.kind == Kind::Example {
            let dir = programs::target_dir()?;
            step(program.to_string(), &mut || run_example(Command::new(&path).current_dir(&dir)));
            for device in others.clone().filter(|device| is_required(device)) {
                let mut example = Command::new(&path);
                example.current_dir(&dir).env("WARPSMITH_DEVICE", device).envs([WRAP]);
                step(format!("{program} on {device}"), &mut || run_example(&mut example));
            }
            if mpi && program.name == "distributed" {
                step(format!("{program} under mpirun"), &mut || run_two_ranks(&path));
            }
            continue;
        }
        for device in others.clone() {
            let mut tests = Command::new(&path);
            tests.env("WARPSMITH_DEVICE", device).envs([WRAP]);
            if !is_required(device) {
                tests.arg("--format=terse").env("HARNESS_DEVICE_OPTIONAL", "1");
            }
            step(format!("{program} on {device}"), &mut || run_command(&mut tests));
        }
    }

    step("spirv-val".into(), &mut || crate::shaders::validate(&selection, is_required("vulkan")));
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    progress::status("Passed", "all that this machine can run");
    Ok(())
}

fn run_two_ranks(example: &Path) -> Result<()> {
    let mut mpirun = Command::new("mpirun");
    let output =
        process::output(mpirun.args(["-n", "2"]).arg(example).env("WARPSMITH_DEVICE", "cpu"))?;
    print!("{output}");
    // With an `mpirun` of another MPI, each rank would succeed in a world of its own.
    ensure!(output.contains("rank 1 of 2"), "the ranks did not find each other");
    Ok(())
}

fn run_example(example: &mut Command) -> Result<()> {
    let status = example.status()?;
    if status.code() == Some(SKIPPED) {
        progress::status("Skipped", "for the reason above");
        return Ok(());
    }
    ensure!(status.success(), "the example failed ({status})");
    Ok(())
}
