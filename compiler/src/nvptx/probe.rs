//! Checks that LLVM obeys what this back end asks of it by name, since it ignores a name that it does
//! not know.

use std::sync::OnceLock;

use warpsmith_image::abi::KernelOptions;
use warpsmith_image::{Arch, ArchVariant};
use warpsmith_llvm::{Context, Error};

use super::{machine, make_kernel, maths};
use crate::Result;
use crate::neutral::memory::SHARED;
use crate::neutral::unrolling;

/// What the PTX of `probe.ll` must hold, and what is wrong if it does not.
const SIGNS: &[(&str, &str)] = &[
    (".entry probe", "the calling convention of kernels"),
    (".reqntid 32, 2", "`nvvm.reqntid`"),
    (".maxntid 96", "`nvvm.maxntid`"),
    (".minnctapersm 3", "`nvvm.minctasm`"),
    (".reqnctapercluster 4", "`nvvm.cluster_dim`"),
    ("cvta.param", "`nvvm.grid_constant`"),
    ("mul.rn.ftz.f32", "the request to flush subnormal numbers"),
    (".pragma \"nounroll\"", "`llvm.loop.unroll.disable`"),
    (".add.f32", "the request for atomic sums of floats in hardware"),
];

/// Does its work once in a process.
pub fn verify(context: Context) -> Result<()> {
    static IGNORED: OnceLock<Option<&str>> = OnceLock::new();
    let ignored = match IGNORED.get() {
        Some(&known) => known,
        None => {
            let found = first_ignored(context)?;
            *IGNORED.get_or_init(|| found)
        }
    };
    ignored.map_or(Ok(()), |what| Err(Error::unsupported(format!("it ignores {what}")).into()))
}

fn first_ignored(context: Context) -> Result<Option<&'static str>> {
    let arch = Arch { level: 90, variant: ArchVariant::Base };
    let (module, machine) = (context.parse_ir(include_str!("probe.ll"))?, machine(arch)?);
    machine.adopt(&module);
    if module.layout().size(context.pointer(SHARED)) != 4 {
        return Ok(Some("the request for 32-bit addresses of shared memory"));
    }
    let [probe, sums] = module.definitions()[..] else { unreachable!("it has two functions") };
    let none = KernelOptions::NONE;
    make_kernel(
        probe,
        KernelOptions { block: [32, 2, 1], min_blocks: 3, cluster: [4, 1, 1], ..none },
        arch,
    );
    make_kernel(sums, KernelOptions { max_threads: 96, ..none }, arch);
    maths::flush_subnormals(context, &[probe])?;
    unrolling::keep_others_rolled(probe, unrolling::Spelling::Ours);
    let ptx = machine.assembly(&module)?;
    Ok(SIGNS.iter().find(|(sign, _)| !ptx.contains(sign)).map(|&(_, what)| what))
}
