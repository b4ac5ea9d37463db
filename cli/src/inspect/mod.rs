//! `cargo warpsmith inspect`.

mod listing;
mod occupancy;

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Result, bail};
use warpsmith_image::Kernel;

use crate::kernel_crate::{Compiled, KernelCrate, Usual};
use crate::ptxas::Cubin;
use crate::table;
use listing::Sources;

/// The block size that occupancy is given for, when the kernel leaves it open.
const USUAL_BLOCK: u32 = 256;

/// The arguments of `inspect`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    kernels: KernelCrate,
    /// Show only the kernels whose names contain this
    #[arg(long, short, value_name = "TEXT")]
    kernel: Option<String>,
    /// The block size for occupancy, where a kernel does not fix its own [default: 256]
    #[arg(long, value_name = "THREADS", value_parser = clap::value_parser!(u32).range(1..=1024))]
    block: Option<u32>,
    /// Print each kernel's PTX beside its Rust source
    #[arg(long)]
    ptx: bool,
    /// Print each kernel's machine code beside its Rust source
    #[arg(long)]
    sass: bool,
}

impl Args {
    /// Prints the report.
    pub fn run(&self, usual: &Usual) -> Result<()> {
        let compiled = self.kernels.compile(usual, false)?;
        let cubin = Cubin::assemble(&compiled.ptx, compiled.arch)?;
        let kernels = self.choose(&compiled.image.kernels)?;
        let mut sources = Sources::named_in(&compiled.ptx);

        let mut report = self.summary(&compiled, &cubin, &kernels)?;
        for kernel in kernels.iter().filter(|kernel| !kernel.bounds_checks.is_empty()) {
            report += &format!("\nBounds checks that remain in {}:\n", kernel.instance);
            let sites = kernel.bounds_checks.iter().map(|&i| &compiled.image.sites[i as usize]);
            for (file, line, column) in
                BTreeSet::from_iter(sites.map(|s| (&s.file, s.line, s.column)))
            {
                report += &format!("  {file}:{line}:{column}  {}\n", sources.line(file, line));
            }
        }
        let sass = self.sass.then(|| cubin.disassemble()).transpose()?;
        for kernel in kernels {
            if self.ptx {
                let listing = listing::ptx(&compiled.ptx, &kernel.symbol, &mut sources);
                report += &format!("\nPTX of {}:\n{listing}", kernel.instance);
            }
            if let Some(sass) = &sass {
                let listing = listing::sass(sass, &kernel.symbol, &mut sources);
                report += &format!("\nSASS of {}:\n{listing}", kernel.instance);
            }
        }
        match io::stdout().write_all(report.as_bytes()) {
            // A pager was closed.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => Ok(result?),
        }
    }

    fn choose<'a>(&self, all: &'a [Kernel]) -> Result<Vec<&'a Kernel>> {
        let text = self.kernel.as_deref().unwrap_or_default();
        let chosen: Vec<_> = all.iter().filter(|kernel| kernel.instance.contains(text)).collect();
        if chosen.is_empty() {
            let names: Vec<_> = all.iter().map(|kernel| kernel.instance.as_str()).collect();
            bail!("no kernel's name contains `{text}`; there are: {}", names.join(", "));
        }
        Ok(chosen)
    }

    fn summary(&self, compiled: &Compiled, cubin: &Cubin, kernels: &[&Kernel]) -> Result<String> {
        let row = |kernel: &&Kernel| {
            let usage = cubin.usage(&kernel.symbol)?;
            let block = self.block_of(kernel);
            let occupancy = occupancy::percent(compiled.arch, usage, block);
            Ok([
                kernel.instance.clone(),
                usage.registers.to_string(),
                usage.spill_bytes.to_string(),
                usage.stack_bytes.to_string(),
                usage.shared_bytes.to_string(),
                block.to_string(),
                occupancy.map_or("unknown".into(), |percent| format!("{percent}%")),
                kernel.bounds_checks.len().to_string(),
            ])
        };
        let title = format!("kernel ({})", compiled.arch);
        let heading =
            [&title, "registers", "spills", "stack", "shared", "block", "occupancy", "checks"];
        Ok(table::render(heading, &kernels.iter().map(row).collect::<Result<Vec<_>>>()?))
    }

    fn block_of(&self, kernel: &Kernel) -> u32 {
        let wanted = self.block.unwrap_or(USUAL_BLOCK);
        match (kernel.options.block.iter().product(), kernel.options.max_threads) {
            (0, 0) => wanted,
            (0, most) => wanted.min(most),
            (fixed, _) => fixed,
        }
    }
}
