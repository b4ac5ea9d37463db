//! Chooses among a kernel's entries, at each launch.

use std::borrow::Cow;
use std::env;
use std::mem::MaybeUninit;

use warpsmith_device::Call;
use warpsmith_image::lean::{Fusion, Lean, SIZE_BITS, Term};

use crate::backend::{Dims, Function, Launch};
use crate::{Error, Result};

/// An entry for the launches that meet its terms. It takes any block that the general one does.
pub(super) struct LeanEntry {
    function: Box<dyn Function>,
    terms: &'static Lean,
    /// In a launch of fewer threads than this, fusing them would leave part of the device idle.
    least_threads: u64,
    /// As in the terms.
    axes: usize,
    has_conditions: bool,
}

impl LeanEntry {
    /// `None` if the user has ruled it out.
    pub(super) fn new(function: Box<dyn Function>, terms: &'static Lean) -> Result<Option<Self>> {
        let mut least_threads = 0;
        if let Some(fusion) = terms.fusion {
            match env::var("WARPSMITH_FUSE").as_deref() {
                Ok("never") => return Ok(None),
                Ok("always") => {}
                Ok("") | Err(env::VarError::NotPresent) => {
                    let block = function.max_threads().min(256);
                    let resident = u64::from(function.resident_blocks(block, 0)? * block);
                    // Long threads need several waves, lest a part-filled last one count for much.
                    let fused = if fusion.has_loops { 3 * resident } else { resident / 2 };
                    least_threads = fused * u64::from(fusion.width);
                }
                _ => {
                    let problem = "WARPSMITH_FUSE is neither `always` nor `never`; set it to one of \
                                   those, or unset it";
                    return Err(Error::invalid(problem));
                }
            }
        }
        let (axes, has_conditions) =
            (terms.axes, terms.fusion.is_some() || !terms.terms.is_empty());
        Ok(Some(Self { function, terms, least_threads, axes, has_conditions }))
    }

    pub(super) fn max_threads(&self) -> u32 {
        self.function.max_threads()
    }

    /// Gives `launch` this entry's sizes and arguments, if it meets the terms.
    #[inline(never)]
    fn adapt(&self, call: &Call<'_>, launch: &mut Launch<'_>) -> Option<()> {
        // A copy of the sizes would stall, since they have just been stored one by one.
        let asked = &launch.dims;
        let fused = match self.terms.fusion {
            Some(fusion) => Some((fusion.axis, self.fused_blocks(fusion, asked)?)),
            None => None,
        };
        if !self.terms.terms.is_empty() {
            let derived = self.derive(call, &launch.args, asked)?;
            if !derived.is_empty() {
                let bytes =
                    derived.iter().flat_map(|word| word.to_ne_bytes().map(MaybeUninit::new));
                launch.args = Cow::Owned(launch.args.iter().copied().chain(bytes).collect());
            }
        }
        if let Some((axis, blocks)) = fused {
            launch.dims.grid[axis] = blocks;
        }
        Some(())
    }

    #[inline]
    fn fused_blocks(&self, fusion: Fusion, asked: &Dims) -> Option<u32> {
        let (mut dims, block) = (*asked, asked.block[fusion.axis]);
        dims.grid[fusion.axis] = fusion.threads(asked.grid[fusion.axis] * block).div_ceil(block);
        // An axis that is too short would leave many of the threads without work.
        let fills = threads(&dims) * u64::from(fusion.width) <= threads(asked) / 4 * 5;
        fills.then_some(dims.grid[fusion.axis])
    }

    fn derive(&self, call: &Call<'_>, args: &[MaybeUninit<u8>], dims: &Dims) -> Option<Vec<u32>> {
        self.terms.evaluate(|term, earlier| match term {
            Term::Argument(offset, size) => {
                let bytes = args[offset as usize..][..size.into()].iter().rev();
                // SAFETY: the compiler names only integers and addresses, which have no padding, and
                // the first launch has compared its layouts with the host's.
                bytes.fold(0, |value, byte| value << 8 | u64::from(unsafe { byte.assume_init() }))
            }
            Term::Extent(address) => {
                let given = call.uses().iter().filter(|it| it.address == earlier[address]);
                given.map(|used| used.bytes as u64).max().unwrap_or(0)
            }
            Term::Threads(axis) => {
                (dims.grid[usize::from(axis)] * dims.block[usize::from(axis)]).into()
            }
            Term::Blocks(axis) => dims.grid[usize::from(axis)].into(),
            Term::Constant(_) | Term::Apply(..) => unreachable!("they are no leaves"),
        })
    }
}

/// Gives `launch`, which is of the general entry, the first of `entries` that can run it.
#[inline(always)]
pub(super) fn choose(entries: &'static [LeanEntry], call: &Call<'_>, launch: &mut Launch<'_>) {
    let Dims { grid, block, .. } = &launch.dims;
    let threads = threads(&launch.dims);
    // The call counts warps of 32, and a device's may be narrower.
    if entries.is_empty() || threads >> SIZE_BITS != 0 || !call.is_lean(grid, block) {
        return;
    }
    let is_flat = |axis: usize| grid[axis] == 1 && block[axis] == 1;
    let axes = 3 - (1..3).rev().take_while(|&axis| is_flat(axis)).count();
    let takes = |entry: &&LeanEntry| {
        axes <= entry.axes
            && threads >= entry.least_threads
            && (!entry.has_conditions || entry.adapt(call, launch).is_some())
    };
    if let Some(entry) = entries.iter().find(takes) {
        launch.function = &*entry.function;
    }
}

#[inline(always)]
fn threads(dims: &Dims) -> u64 {
    let along = |axis: usize| u64::from(dims.grid[axis]) * u64::from(dims.block[axis]);
    along(0) * along(1) * along(2)
}
