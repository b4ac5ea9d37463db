//! Lowers calls: intrinsics to hooks, and libdevice to the host's maths.

use warpsmith_image::intrinsics::Intrinsic::{self, *};
use warpsmith_llvm::{Attribute, AttributeIndex, Builder, Jit, Module, TargetMachine, Value};

use super::instrument::{Instrumenter, call_hook, replace_call};
use super::ptx::Ptx;
use crate::hooks::{Collective, Register};
use crate::site::Site;

/// Leaves only the plain products of tiles. The others touch the same memory, and are not the user's code.
pub fn choose_plain_tiles(module: &Module, machine: &TargetMachine) -> warpsmith_llvm::Result<()> {
    let calls = module.calls_to(TileArch.symbol());
    if calls.is_empty() {
        return Ok(());
    }
    let matrices = [HasMatrices, MatrixProduct].map(|it| module.calls_to(it.symbol()));
    for call in calls.into_iter().chain(matrices.into_iter().flatten()) {
        call.replace_with(call.ty().zero());
    }
    machine.run(module, "function(sroa,sccp,simplifycfg<no-speculate-blocks>),globaldce")
}

/// Answers what the kernel asks about its architecture, and removes the paths that it then does not
/// take. 0 is the CPU's answer, and selects the portable ones.
pub fn fold_constants(
    module: &Module,
    machine: &TargetMachine,
    arch: u64,
) -> warpsmith_llvm::Result<()> {
    for (intrinsic, value) in [(Arch, arch), (ArchIsSpecific, 0), (WarpSize, 32), (LaunchTag, 0)] {
        for call in module.calls_to(intrinsic.symbol()) {
            call.replace_with(call.ty().constant(value));
        }
    }
    // What unsafe code promises is what is being checked.
    module.calls_to("llvm.assume").into_iter().for_each(Value::erase);
    // The first pass drops what panics no longer format.
    machine.run(
        module,
        "function(lower-expect,sroa,sccp,simplifycfg<no-speculate-blocks>),globaldce",
    )?;
    // The compiler has marked the rest of the formatting, which is large and seldom runs.
    for function in module.definitions() {
        if function.has_flag("function-inline-threshold") {
            for attribute in ["alwaysinline", "minsize", "optsize"] {
                function.remove_attribute(AttributeIndex::Function, attribute);
            }
            function.add_flags(&["optnone", "noinline"]);
        }
    }
    Ok(())
}

/// The host's function for one of libdevice's or of the GPU's approximations.
fn host_maths(name: &str) -> Option<String> {
    let name = match name {
        "llvm.nvvm.ex2.approx.ftz.f32" => "exp2f",
        "llvm.nvvm.sqrt.approx.ftz.f" => "sqrtf",
        "llvm.nvvm.rsqrt.approx.ftz.f" => "rsqrtf",
        _ => name.strip_prefix("__nv_")?.trim_start_matches("fast_"),
    };
    match name {
        "rsqrtf" | "rsqrt" | "fdividef" => Some(format!("checker.{name}")),
        _ => Jit::can_call(name).then(|| name.to_owned()),
    }
}

fn byte_perm(builder: &Builder, call: Value) -> Value {
    let word = call.context().int(64);
    let [x, y, selector] = [0, 1, 2].map(|index| builder.resize(call.operand(index), word));
    let bytes = builder.or(builder.shl(y, word.constant(32)), x);
    (0..4).fold(word.zero(), |result, place| {
        let index = builder.and(builder.lshr(selector, word.constant(4 * place)), word.constant(7));
        let shifted = builder.lshr(bytes, builder.shl(index, word.constant(3)));
        let byte = builder.and(shifted, word.constant(0xff));
        builder.or(result, builder.shl(byte, word.constant(8 * place)))
    })
}

impl Instrumenter {
    /// Fails with what the call is, if the checker cannot run it.
    pub(super) fn lower_call(&mut self, call: Value) -> Result<(), String> {
        if let Some(ptx) = Ptx::of(call) {
            return self.lower_ptx(call, ptx);
        }
        let Some(name) = call.called_function().filter(|f| f.is_declaration()).map(Value::name)
        else {
            self.track_call(call);
            return Ok(());
        };
        let builder = Builder::before(call);
        if let Some(maths) = host_maths(&name) {
            call.replace_with(builder.call_named(&maths, call.ty(), &call.arguments()));
            return Ok(());
        }
        if name.starts_with("llvm.") && !name.starts_with("llvm.nvvm.") {
            return Ok(());
        }

        let (word, given, hooks) = (call.context().int(64), call.arguments(), self.hooks);
        self.synchronization.has_warp_syncs |= name == WarpSync.symbol();
        let mut site = || self.site(call, Site::default());
        let register = |first: Register| {
            let axis = given.first().map_or(word.zero(), |&axis| builder.resize(axis, word));
            let which = builder.add(word.constant(first as u64), axis);
            let value = call_hook(&builder, hooks.register as _, &[which]);
            value.add_flags(&["willreturn"]);
            value.add_attribute(AttributeIndex::Function, Attribute::Int("memory", 0));
            value
        };
        let hook = |hook: *const (), arguments: &[Value]| call_hook(&builder, hook, arguments);
        let warp = |op: Collective, mask, value, site| {
            hook(hooks.warp as _, &[word.constant(op as u64), mask, value, site])
        };
        let result = match Intrinsic::from_symbol(&name) {
            Some(intrinsic) => match intrinsic {
                ThreadIdx => register(Register::Thread),
                BlockIdx => register(Register::Block),
                BlockDim => register(Register::BlockDim),
                GridDim => register(Register::GridDim),
                Lane => register(Register::Lane),
                DynamicSharedBytes => register(Register::SharedBytes),
                LaunchState => register(Register::State),
                ActiveMask => builder.shl(word.constant(1), register(Register::Lane)),
                Barrier => hook(hooks.barrier as _, &[word.zero(), site()]),
                BarrierCount => hook(hooks.barrier as _, &[given[0], site()]),
                WarpSync => warp(Collective::Sync, given[0], word.zero(), site()),
                Ballot => warp(Collective::Ballot, given[0], given[1], site()),
                MatchAny => warp(Collective::Match, given[0], given[1], site()),
                Shuffle => hook(hooks.shuffle as _, &[&given[..], &[site()]].concat()),
                WarpReduce => hook(hooks.reduce as _, &[&given[..], &[site()]].concat()),
                BytePerm => byte_perm(&builder, call),
                Sleep => hook(hooks.sleep as _, &[]),
                Clock => hook(hooks.clock as _, &[]),
                Exit | Trap => hook(hooks.exit as _, &[]),
                Unroll | Prefetch | RequireArch | RequireCooperative | Intrinsic::Collective => {
                    word.zero()
                }
                // The compiler or an earlier pass has replaced these.
                Arch | ArchIsSpecific | TileArch | WarpSize | LaunchTag | Shared
                | DynamicShared | AtomicLoad | AtomicStore | AtomicUpdate | AtomicCas | Fence
                | PackedHalf | HasMatrices | MatrixProduct => {
                    return Err(format!("`{name}`"));
                }
            },
            None => match name.as_str() {
                "__warpsmith_panic" => hook(hooks.panic as _, &given),
                "llvm.nvvm.isspacep.global" => hook(hooks.is_global as _, &given),
                "malloc" => hook(hooks.malloc as _, &given),
                "free" => hook(hooks.free as _, &[given[0], site()]),
                "vprintf" => hook(hooks.print as _, &given),
                _ => return Err(format!("`{name}`")),
            },
        };
        replace_call(call, result);
        Ok(())
    }

    /// Lets the sites in a function that was not inlined know where it was called.
    fn track_call(&mut self, call: Value) {
        let site = self.site(call, Site::default());
        let outer = call_hook(&Builder::before(call), self.hooks.enter as _, &[site]);
        let after = Builder::before(call.next().expect("a terminator follows"));
        call_hook(&after, self.hooks.leave as _, &[outer]);
    }
}
