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
    /// With fewer threads than this, fusing them would leave part of the device idle.
    least_threads: u64,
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
                    least_threads = if fusion.has_loops { 3 * resident } else { resident / 2 };
                }
                _ => {
                    let problem = "WARPSMITH_FUSE is neither `always` nor `never`; set it to one of \
                                   those, or unset it";
                    return Err(Error::invalid(problem));
                }
            }
        }
        Ok(Some(Self { function, terms, least_threads }))
    }

    pub(super) fn max_threads(&self) -> u32 {
        self.function.max_threads()
    }

    /// Makes `launch` one of this entry, if it meets the terms.
    #[inline]
    fn take(&'static self, call: &Call<'_>, launch: &mut Launch<'_>) -> Option<()> {
        // A copy of the sizes would stall, since they have just been stored one by one.
        let asked = &launch.dims;
        let is_flat = |axis: usize| asked.grid[axis] == 1 && asked.block[axis] == 1;
        (self.terms.axes..3).all(is_flat).then_some(())?;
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
        launch.function = &*self.function;
        Some(())
    }

    #[inline]
    fn fused_blocks(&self, fusion: Fusion, asked: &Dims) -> Option<u32> {
        if threads(asked) < self.least_threads * u64::from(fusion.width) {
            return None;
        }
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
#[inline]
pub(super) fn choose(entries: &'static [LeanEntry], call: &Call<'_>, launch: &mut Launch<'_>) {
    let Dims { grid, block, .. } = &launch.dims;
    // The call counts warps of 32, and a device's may be narrower.
    if !entries.is_empty() && threads(&launch.dims) >> SIZE_BITS == 0 && call.is_lean(grid, block) {
        entries.iter().find_map(|entry| entry.take(call, launch));
    }
}

#[inline(always)]
fn threads(dims: &Dims) -> u64 {
    let along = |axis: usize| u64::from(dims.grid[axis]) * u64::from(dims.block[axis]);
    along(0) * along(1) * along(2)
}
