//! The order of the passes that work on one entry at a time, once its checks are cheap.

use warpsmith_image::Kernel;
use warpsmith_image::lean::{Fusion, Lean};
use warpsmith_llvm::{Linkage, TargetMachine, Value};

use super::bounds::{self, Remaining};
use super::lean::assumptions::Assumptions;
use super::lean::{self, positions};
use super::{Program, fusion, last_barrier, loops};
use crate::ir::names;
use crate::rules::Widths;
use crate::{Options, Result};

/// Adds the fused entries, and gives each lean one its terms.
pub fn tune(
    program: &mut Program,
    remaining: &mut Remaining,
    machine: &TargetMachine,
    options: &Options,
) -> Result<()> {
    let (module, mut added) = (&program.module, Vec::new());
    for kernel in &mut program.kernels {
        let entry = names::entry(module, kernel);
        let Some(axes) = kernel.lean.as_ref().map(|lean| lean.axes) else {
            overlap(entry, kernel, None, machine, options)?;
            continue;
        };
        let (assumptions, sites) =
            (lean::specialize(entry, kernel, machine)?, remaining.remove(&entry));
        let mut finish =
            |kernel: &mut Kernel, entry, mut assumptions: Assumptions, fusion: Option<Fusion>| {
                positions::spell_out(entry, kernel);
                overlap(entry, kernel, Some(&mut assumptions), machine, options)?;
                machine.run_on(entry, "early-cse,dce")?;
                kernel.lean = Some(Lean { axes, fusion, ..assumptions.finish(entry) });
                remaining.extend(sites.clone().map(|sites| (names::entry(module, kernel), sites)));
                Result::Ok(())
            };
        let mut own = assumptions.clone();
        let scalar = entry;
        if let Some((entry, fusion)) = fusion::fuse(scalar, axes, &mut own, machine)? {
            // Only one function can have these lines, and `inspect` explains the fused one.
            if options.survey {
                entry.take_subprogram(scalar);
            }
            if options.survey { scalar } else { entry }.drop_lines();
            let mut fused =
                Kernel { symbol: kernel.symbol.replace("$lean", "$fused"), ..kernel.clone() };
            entry.set_name(&names::entry_name(&fused));
            entry.set_linkage(Linkage::External);
            finish(&mut fused, entry, own, Some(fusion))?;
            added.push(fused);
        }
        finish(kernel, entry, assumptions, None)?;
    }
    program.kernels.extend(added);
    Ok(())
}

/// Gets as many loads in flight as can be.
fn overlap(
    entry: Value,
    kernel: &Kernel,
    assumptions: Option<&mut Assumptions>,
    machine: &TargetMachine,
    options: &Options,
) -> Result<()> {
    // The general entry tells the CPU whether the kernel waits.
    if kernel.is_lean() {
        last_barrier::remove(entry);
    }
    let is_changed = loops::unroll(entry, &|call| positions::bound(call, kernel), machine)?;
    if options.optimize_checks && (is_changed || assumptions.is_some()) {
        machine.run_on(entry, "instsimplify,dce")?;
        bounds::overlap_loads(entry, assumptions, Widths::GPU);
    }
    Ok(())
}
