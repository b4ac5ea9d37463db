//! Has NVIDIA's assembler translate our PTX for cards that we lack, as their drivers would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use warpsmith_builder::{CudaBuilder, process};
use warpsmith_cli::progress;
use warpsmith_image::Image;

use crate::{programs, root, shaders, test};

const CARDS: [u32; 5] = [75, 86, 89, 90, 120];

#[derive(clap::Args)]
pub struct Args {
    /// Each ptxas to try. One that is older than a card leaves it out
    #[arg(required = true)]
    assemblers: Vec<PathBuf>,
    /// As given to `test`, whose build this reuses
    #[arg(long)]
    mpi: bool,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let mut images = Vec::new();
        // Any one test has the library built.
        for path in
            shaders::images(&[&test::selection(self.mpi)[..], &["--test=interop"]].concat())?
        {
            let image = Image::decode(&fs::read(path)?)?;
            images.extend(image.name.starts_with("warpsmith").then_some(image));
        }
        ensure!(!images.is_empty(), "the library has not been built");
        let kernels = |feature| {
            let kernels = CudaBuilder::new(root().join("tests/library/kernels"));
            kernels.features([feature]).ptxas_check(false)
        };
        let cards = CARDS.map(|card| format!("sm_{card}")).join(",");
        images.push(kernels("hardware-only").arch(cards).image(None, false)?);
        images.push(kernels("optional").image(None, false)?);

        let (folder, images) = (&programs::target_dir()?, &images);
        thread::scope(|scope| {
            let start = |(index, ptxas)| {
                scope.spawn(move || {
                    assemble(ptxas, images, &folder.join(format!("assembled-{index}")))
                })
            };
            let threads: Vec<_> =
                self.assemblers.iter().map(PathBuf::as_path).enumerate().map(start).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
        })
    }
}

fn assemble(ptxas: &Path, images: &[Image], stem: &Path) -> Result<()> {
    let help = process::output(Command::new(ptxas).arg("--help"))?;
    let cards =
        Vec::from_iter(CARDS.into_iter().filter(|card| help.contains(&format!("'sm_{card}'"))));
    ensure!(!cards.is_empty(), "`{}` knows none of the cards", ptxas.display());
    let (source, cubin) = (stem.with_extension("ptx"), stem.with_extension("cubin"));
    for (image, &card) in
        images.iter().flat_map(|image| cards.iter().map(move |card| (image, card)))
    {
        let what = format!("`{}` for sm_{card}", image.name);
        let code = image.ptx.iter().filter(|ptx| ptx.arch.runs_on(card)).max_by_key(|ptx| ptx.arch);
        let code = code.with_context(|| format!("there is no code of {what}"))?;
        let target =
            if code.arch.level == card { code.arch.to_string() } else { format!("sm_{card}") };
        fs::write(&source, &code.text)?;
        // Optimising takes several times as long, and refuses nothing more.
        process::output(
            Command::new(ptxas).args(["-O0", "-arch", &target, "-o"]).arg(&cubin).arg(&source),
        )
        .with_context(|| format!("cannot assemble {what}"))?;
        ensure!(
            !String::from_utf8_lossy(&fs::read(&cubin)?).contains("__cuda_syscall"),
            "the driver emulates an instruction of {what}, and takes gigabytes for it"
        );
    }
    progress::status(
        "Assembled",
        format!("{} images for {cards:?} by {}", images.len(), ptxas.display()),
    );
    Ok(())
}
