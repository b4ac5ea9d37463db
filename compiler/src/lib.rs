//! Warpsmith's compiler: an archive of unoptimised bitcode in, an [`Image`] out.
//!
//! It is a part of Warpsmith and has no stable API. [`compile`] divides the crate into `units/`, of
//! one kernel each as a rule. `stages` runs the neutral stage on each unit and then each back end on a
//! copy of its result, unless the `cache` has what they would make, and `link` joins the results. Back
//! ends use the neutral stage, and never the reverse.
//!
//! # The neutral stage, `neutral/`
//!
//! | Pass | What it does |
//! |---|---|
//! | `gather` | links the definitions that the kernels need |
//! | `records`, `entry`, `lean` | read each kernel's record, and generate its entries; the rest sees one unit |
//! | `overrides` | replaces functions of `libm` and `half`, and allows fused products |
//! | `attributes` | tells LLVM what the intrinsics do, and what is convergent |
//! | `memory` | puts variables in shared and constant memory |
//! | `stores` | keeps the stores that a panic must leave whole |
//! | `inlining` | inlines nearly everything |
//! | `panics`, `message` | turn each panic into a numbered site |
//! | `checkable` | sets a copy aside for the checker |
//! | `segments` | cuts very long functions and hides their loops, so that time stays linear |
//! | `atomics`, `hints`, `indices` | expand the intrinsics that mean the same everywhere |
//! | `loops::nests` | makes one loop of a search that is repeated |
//! | `three_way` | makes two comparisons of a `match` on `cmp` |
//! | `spins` | ends the loops that wait for, or trust, what a failed thread never wrote |
//! | LLVM's `-O3`, `words` | optimise, without unrolling loops in part |
//! | `bounds::inclusive` | makes counted loops of `a..=b` |
//! | `loops::arrays`, `copies` | free local arrays from memory, and move structs and slices as words |
//! | `choices` | chooses among values in place of pointers |
//! | `bounds` | takes bounds checks out of loops, and merges those that stay |
//! | `tuning` | runs the next four on each entry |
//! | `lean` | narrows, divides and aligns by what the host can promise, and loads small elements whole |
//! | `fusion` | adds an entry whose threads each do the work of several |
//! | `last_barrier`, `loops` | remove a barrier that ends a kernel, and unroll |
//! | `bounds::early_loads` | starts loads ahead of the checks between them |
//! | `collectives` | refuses an operation on tiles that only some threads may reach |
//! | `facts`, `statics` | note what the host must know of each kernel |
//!
//! It also has passes that each back end runs at its own time: `maths`, `packed_half`, `unrolling`,
//! `narrow`, `gaps` and `prefetch`.
//!
//! # PTX, `nvptx/`, once for each architecture
//!
//! | Pass | What it does |
//! |---|---|
//! | `probe` | checks that LLVM obeys what is asked of it by name |
//! | `producers` | adds a warpgroup that loads the stages of a pipeline of tiles |
//! | `tensor_maps` | passes a map for each view whose patches TMA can move |
//! | `barriers` | uses aligned barriers where all threads surely reach them |
//! | `async_copies` | drops the addresses of empty slices from `cp.async` |
//! | `intrinsics`, `maths` | define the intrinsics, and link libdevice |
//! | LLVM's `-O3`, `peephole`, `conversions` | optimise for the architecture |
//! | `atomics` | keeps the orderings and scopes that LLVM would drop |
//! | `indirect` | turns calls through pointers into direct ones |
//! | `yields` | keeps ptxas from misjudging a loop that polls |
//! | `results` | returns through memory what ptxas might lose in a register |
//! | `stack`, `frames` | guard recursion, and size the stack |
//! | `survey` | only for `inspect`: notes what may be costly |
//! | `faults` | reports panics to the host |
//! | `validate` | refuses what the architecture cannot run |
//! | `overlap` | places the waits of a kernel that starts early |
//! | `drains` | has each thread wait for its tiles' stores and products before it ends |
//! | `left_sides` | keeps ptxas from overwriting registers that a loop's `wgmma` reads again |
//! | `text`, `ptxas` | edit the finished PTX, and have it checked |
//! | `object`, `link` | join the units' PTX |
//!
//! # SPIR-V, `spirv/`, once for each kernel
//!
//! | Pass | What it does |
//! |---|---|
//! | `prepare`, `refusals` | turn away kernels that need what Vulkan lacks |
//! | `indirect` | turns calls through pointers into direct ones |
//! | `inline`, `interpreter` | remove all calls: by inlining, or by a loop with its own stack |
//! | `optimize` | runs LLVM's passes, but not the quadratic ones on a long function |
//! | `report` | reports panics and waits to the host |
//! | `barriers` | makes all of a block's threads reach the same barriers |
//! | `intrinsics`, `params` | read the launch from built-ins and push constants |
//! | `memory` | turns pointers into device addresses, or indices into typed arrays |
//! | `survivors` | keeps a lane's report of a panic from harming the other lanes |
//! | `legalize` | removes the types and operations that SPIR-V does not have |
//! | `structure`, `emit` | nest the control flow, and write the words |
//! | `link` | lays out the data of all units, and numbers their sites |
//!
//! # The host's processor, `retarget/`
//!
//! This is for the few kernels that the CPU device must not take from the host's build. It stands apart
//! from the stages above: `select` finds the kernels, and `requests` hands their intrinsics to the device.
//!
//! `ir/` has what all passes ask about a module. A pass that removes, moves, merges or narrows something
//! states its rules in the form of `rules.rs`, and `rule_checks/` holds each against plain arithmetic.

mod cache;
mod error;
mod indirect;
mod ir;
mod link;
mod llvm;
mod neutral;
mod nvptx;
mod options;
mod retarget;
#[cfg(test)]
mod rule_checks;
mod rules;
#[cfg(feature = "vulkan")]
mod spirv;
mod stages;
mod target;
mod units;
mod warnings;
mod workers;

use std::path::Path;
use std::sync::Arc;

pub use error::Error;
pub use ir::places::Reached;
pub use options::Options;
pub use retarget::{Assembly, Host};
use warpsmith_image::survey::Place;
use warpsmith_image::{Image, Kernel};
use warpsmith_llvm::Module;

use self::cache::Cache;

type Result<T> = std::result::Result<T, Error>;

/// Starts the name of a function that no kernel may reach. The rest says what it stands for.
pub const REFUSAL: &str = "warpsmith refuses ";

/// Compiles the kernels in `archive`. The caller names the image.
pub fn compile(archive: &Path, options: &Options) -> Result<Image> {
    let (units, cache) =
        (on_crate(archive, options, units::split)?, Arc::new(Cache::open(options)));
    let (compiled, architectures) = stages::run(&units, &cache, options)?;
    link::link(compiled, &architectures, options)
}

/// Stops after the stage that all back ends share, and does not divide the crate. Gives an image
/// without code, and the module as bitcode, in which a kernel's entry is called `entry.<symbol>`.
pub fn compile_neutral(archive: &Path, options: &Options) -> Result<(Image, Vec<u8>)> {
    on_crate(archive, options, |module, kernels, options| {
        let program = neutral::finish(neutral::prepare(module, kernels, options)?, options)?;
        program.module.verify()?;
        let (kernels, sites) = (program.kernels, program.sites.into_vec());
        Ok((Image { kernels, sites, ..Image::default() }, program.module.bitcode()))
    })
}

/// Only writes what the checker needs, to [`Options::checkable`]. Gives an image without code.
pub fn write_checkable(archive: &Path, options: &Options) -> Result<Image> {
    let units = on_crate(archive, options, units::split)?;
    stages::for_checker(&units, &Cache::open(options), options)
}

/// The code that the kernels in `archive` reach.
pub fn reached(archive: &Path, libllvm: &Path) -> Result<Reached> {
    on_bitcode(archive, libllvm, |module| Ok(ir::places::reached(&module)))
}

/// The kernels that reach a line for which `cause` gives something, or share a static with such a
/// kernel, each with what it gave. It takes the name of the line's crate too.
pub fn kernels_using<T: Clone + Send + 'static>(
    archive: &Path,
    options: &Options,
    cause: impl Fn(&str, &Place) -> Option<T> + Send + 'static,
) -> Result<Vec<(Kernel, T)>> {
    let own = options.clone();
    on_bitcode(archive, &options.libllvm, move |module| retarget::select(&module, &own, cause))
}

/// Compiles some `kernels` of `archive` for the processor of the `host`.
pub fn retarget(
    archive: &Path,
    options: &Options,
    kernels: Vec<Kernel>,
    host: Host,
) -> Result<Assembly> {
    let own = options.clone();
    on_bitcode(archive, &options.libllvm, move |it| retarget::compile(it, &kernels, &host, &own))
}

/// Runs `work` on all that the kernels in `archive` need, as rustc wrote it.
fn on_bitcode<T: Send + 'static>(
    archive: &Path,
    libllvm: &Path,
    work: impl FnOnce(Module) -> Result<T> + Send + 'static,
) -> Result<T> {
    llvm::load(libllvm)?;
    let archive = error::read(archive)?;
    workers::isolated(move |context| {
        let module = neutral::gather::gather(context, &archive, &target::baseline()?)?;
        module.run_without_target("globaldce")?;
        work(module)
    })
}

/// Runs `work` on one module with all the kernels in `archive`.
fn on_crate<T: Send + 'static>(
    archive: &Path,
    options: &Options,
    work: fn(Module, Vec<Kernel>, &Options) -> Result<T>,
) -> Result<T> {
    llvm::load(&options.libllvm)?;
    let (archive, options) = (error::read(archive)?, options.clone());
    workers::isolated(move |context| {
        let (module, kernels) = neutral::read(context, &archive, &options)?;
        work(module, kernels, &options)
    })
}
