//! One launch under the checker.

mod access;
mod async_copy;
mod block;
mod collectives;
mod diagnostics;
mod heap;
mod history;
mod hooks;
mod order;
mod scheduler;
mod shadow;
mod spin;
mod stacks;
mod traffic;
mod vector_clock;
mod views;

use rustc_hash::FxHashMap;
use warpsmith_image::abi::{Fault, LaunchState};

use self::access::SiteCache;
use self::block::Block;
use self::heap::Heap;
pub use self::hooks::HOOKS;
use self::order::{Released, Stamp};
use self::spin::Spin;
use self::views::{View, Views};
use crate::launch::{Failure, Launch};
use crate::memory::Memory;
use crate::program::Program;
use crate::report::{self, Findings, Traffic};
use crate::settings::Settings;
use crate::site::{Frame, Site};

/// The launch cannot go on, and the [`Run`] knows why.
struct Stopped;

type Outcome<T = ()> = Result<T, Stopped>;

/// What becomes of all that a launch writes and prints.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Effects {
    #[default]
    Kept,
    /// Another path of the same kernel is to run next.
    Undone,
}

/// What the device crate keeps for each launch.
#[repr(C)]
struct Hidden {
    state: LaunchState,
    fault: Fault,
}

/// The program's sites, followed by those in functions that were not inlined, once for each caller.
struct Sites<'a> {
    own: &'a [Site],
    called: Vec<(u32, u32)>,
    numbers: FxHashMap<(u32, u32), u32>,
}

impl<'a> Sites<'a> {
    /// The program's site, and the site of the call that led to it.
    fn split(&self, site: u32) -> (u32, Option<u32>) {
        let called = (site as usize).checked_sub(self.own.len()).map(|index| self.called[index]);
        called.map_or((site, None), |(site, caller)| (site, Some(caller)))
    }

    fn get(&self, site: u32) -> &'a Site {
        &self.own[self.split(site).0 as usize]
    }

    fn frames(&self, site: u32) -> Vec<Frame> {
        let (site, caller) = self.split(site);
        [site]
            .into_iter()
            .chain(caller)
            .flat_map(|site| self.own[site as usize].frames.clone())
            .collect()
    }

    #[inline(never)]
    fn called_from(&mut self, site: u32, caller: u32) -> u32 {
        *self.numbers.entry((site, caller)).or_insert_with(|| {
            self.called.push((site, caller));
            (self.own.len() + self.called.len() - 1) as u32
        })
    }
}

struct Run<'a> {
    memory: &'a Memory,
    settings: &'a Settings,
    effects: Effects,
    program: &'a Program,
    launch: &'a Launch,
    hidden: *mut Hidden,
    sites: Sites<'a>,
    site_caches: Vec<SiteCache>,
    views: Views,
    shadow_bytes: usize,
    heap: Heap,
    /// For atomics outside shared memory.
    released: FxHashMap<u64, Released>,

    /// The bits of a thread's number that give its rank: enough for a warp at least.
    rank_bits: u32,
    positions: Vec<[u32; 3]>,
    blocks: u32,
    started: u32,
    /// How many blocks may run at once.
    resident: u32,
    random: Option<fastrand::Rng>,
    spin: Spin,

    /// The running block, and the running thread's rank in it.
    block: Block,
    rank: usize,
    /// What is left of that thread's turn.
    quantum: u32,
    polls_left: u32,
    has_yielded: bool,
    /// The view of the atomic that it is doing.
    atomic_view: Option<usize>,

    findings: Findings,
    traffic: Traffic,
    failure: Option<Failure>,
    is_stopped: bool,
}

/// # Safety
/// The launch's arguments are valid for the program.
pub unsafe fn launch(
    memory: &Memory,
    settings: &Settings,
    program: &Program,
    launch: &Launch,
    effects: Effects,
) -> Result<Option<String>, Failure> {
    let threads: u32 = launch.block.iter().product();
    let rank_bits = threads.next_power_of_two().ilog2().max(5);
    let blocks: u64 = launch.grid.iter().map(|&size| u64::from(size)).product();
    let most = 1 << (32 - rank_bits);
    if blocks > most {
        return Err(Failure::TooLarge(format!(
            "cannot check `{}`: it has {blocks} blocks, and the checker takes {most} of this size; \
             launch it on a smaller input",
            launch.name
        )));
    }
    // SAFETY: it is made of integers.
    let mut hidden: Hidden = unsafe { std::mem::zeroed() };
    hidden.state.fault = (&raw mut hidden.fault).expose_provenance() as u64;
    let hidden = &raw mut hidden;
    let extent = (hidden.expose_provenance() as u64, size_of::<Hidden>() as u64);
    // SAFETY: the caller's promise.
    let views = unsafe { Views::new(program, launch, memory, extent, effects) };

    let mut run = Run {
        memory,
        settings,
        effects,
        program,
        launch,
        hidden,
        sites: Sites { own: &program.sites, called: Vec::new(), numbers: FxHashMap::default() },
        site_caches: vec![SiteCache::NONE; program.sites.len()],
        block: Block::new(threads as usize, views.shared_bytes, program.synchronization),
        views,
        shadow_bytes: 0,
        heap: Heap::default(),
        released: FxHashMap::default(),
        rank_bits,
        positions: (0..threads).map(|rank| position(rank, launch.block)).collect(),
        blocks: blocks as u32,
        started: 0,
        resident: 1,
        random: settings.seed.map(fastrand::Rng::with_seed),
        spin: Spin::default(),
        rank: 0,
        quantum: 0,
        polls_left: 0,
        has_yielded: false,
        atomic_view: None,
        findings: Findings::default(),
        traffic: Traffic::default(),
        failure: None,
        is_stopped: false,
    };
    hooks::lend(&mut run, scheduler::run);
    run.views.finish();
    run.heap.free_all(memory);

    if let Some(failure) = run.findings.verdict(launch.name, settings.seed, run.failure) {
        return Err(failure);
    }
    let table = || report::memory(launch.name, &run.traffic, |site| run.sites.frames(site));
    Ok(settings.reports_memory.then(table))
}

/// Takes it that a launch which is not checked writes all that it may.
///
/// # Safety
/// The launch's arguments are valid.
pub unsafe fn assume_written(memory: &Memory, launch: &Launch) {
    // SAFETY: the caller's promise.
    let views =
        (0..launch.params.len()).map(|index| unsafe { View::of_param(launch, index, memory) });
    views.filter(|view| view.is_writable).for_each(|view| memory.write(view.start, view.len));
}

impl Run<'_> {
    /// The number of one of the program's sites, as the running thread has reached it.
    #[inline(always)]
    fn locate(&mut self, site: u32) -> u32 {
        match self.block.threads[self.rank].path.caller.checked_sub(1) {
            Some(caller) if self.program.sites[site as usize].frames.is_empty() => {
                self.sites.called_from(site, caller)
            }
            _ => site,
        }
    }

    fn fail(&mut self, failure: Failure) -> Stopped {
        (self.failure, self.is_stopped) = (Some(failure), true);
        Stopped
    }

    #[inline(always)]
    fn check_shadow_size(&mut self) -> Outcome {
        if self.shadow_bytes > self.settings.shadow_bytes {
            Err(self.too_much_shadow())
        } else {
            Ok(())
        }
    }

    #[inline]
    fn check_clock(&mut self) -> Outcome {
        if self.block.order.has_time() {
            return Ok(());
        }
        Err(self.too_large("a block synchronises more than four billion times".into()))
    }
}

/// The position of the `rank`-th of `size`, with `x` running fastest.
fn position(rank: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [rank % width, rank / width % height, rank / width / height]
}

fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
