//! Assembling PTX, to learn what each kernel uses.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use warpsmith_builder::process;
use warpsmith_builder::toolchain::{Compiler, Piece};
use warpsmith_image::Arch;

/// What one thread, or for shared memory one block, of a kernel uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub registers: u32,
    pub shared_bytes: u32,
    pub stack_bytes: u32,
    pub spill_bytes: u32,
}

/// Machine code, with ptxas's report on it.
pub struct Cubin {
    dir: TempDir,
    usage: HashMap<String, Usage>,
}

impl Cubin {
    pub fn assemble(ptx: &str, arch: Arch) -> Result<Self> {
        let dir = TempDir::new().context("cannot make a temporary folder")?;
        fs::write(dir.path().join("kernels.ptx"), ptx)?;
        let mut ptxas = Command::new(Compiler::find()?.ptxas_for(&[arch])?);
        ptxas.args(["--verbose", "--generate-line-info", "kernels.ptx", "-o", "kernels.cubin"]);
        let output = ptxas.arg(format!("--gpu-name={arch}")).current_dir(&dir).output();
        let output = output.context("cannot run ptxas")?;
        let report = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "ptxas refuses the PTX:\n{report}");
        Ok(Self { dir, usage: parse(&report) })
    }

    pub fn usage(&self, symbol: &str) -> Result<Usage> {
        self.usage.get(symbol).copied().with_context(|| format!("ptxas did not mention {symbol}"))
    }

    /// The SASS of every function, with source positions in comments.
    pub fn disassemble(&self) -> Result<String> {
        let mut nvdisasm = Command::new(Piece::Nvdisasm.require(&Compiler::find()?)?);
        nvdisasm.args(["--print-code", "--print-line-info", "kernels.cubin"]);
        Ok(process::output(nvdisasm.current_dir(&self.dir))?)
    }
}

fn parse(report: &str) -> HashMap<String, Usage> {
    let sections = report.split("Function properties for ").skip(1);
    sections
        .filter_map(|section| {
            let (symbol, facts) = section.split_once('\n')?;
            let before = |unit: &str| {
                let number = facts.split_once(unit).and_then(|(text, _)| text.rsplit(' ').next());
                number.and_then(|number| number.parse().ok()).unwrap_or(0)
            };
            let usage = Usage {
                registers: before(" registers"),
                shared_bytes: before(" bytes smem"),
                stack_bytes: before(" bytes stack frame"),
                spill_bytes: before(" bytes spill stores"),
            };
            Some((symbol.trim().to_owned(), usage))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_gets_its_own_figures() {
        let usage = parse(
            "ptxas info    : Compiling entry function 'plain' for 'sm_90'
ptxas info    : Function properties for plain
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 12 registers, used 0 barriers
ptxas info    : Compiling entry function 'tiled' for 'sm_90'
ptxas info    : Function properties for tiled
    24 bytes stack frame, 16 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 255 registers, used 1 barriers, 24 bytes cumulative stack size, 8192 bytes smem
",
        );
        assert_eq!(usage["plain"], Usage { registers: 12, ..Usage::default() });
        assert_eq!(
            usage["tiled"],
            Usage { registers: 255, shared_bytes: 8192, stack_bytes: 24, spill_bytes: 16 }
        );
    }
}
