//! Turns all that a kernel asks of a GPU into requests to the CPU device.

use std::mem::offset_of;

use warpsmith_image::intrinsics::Intrinsic::{self, *};
use warpsmith_image::retargeted::{MATHS, Request, Table};
use warpsmith_llvm::{Builder, Linkage, Module, Opcode, Type, TypeKind, Value};

use crate::ir::names;

const PANIC_STATE: &str = "gpu.panic_state";

/// LLVM's intrinsics that are no function of every host's, and the functions of libdevice in their place.
const STAND_INS: [(&str, &str); 3] = [
    ("llvm.nvvm.ex2.approx.ftz.f32", "__nv_exp2f"),
    ("llvm.nvvm.sqrt.approx.ftz.f", "__nv_sqrtf"),
    ("llvm.nvvm.rsqrt.approx.ftz.f", "__nv_rsqrtf"),
];

/// Gives the CPU's answers about the architecture, and drops the hints.
pub fn answer_constants(module: &Module) {
    let zeros = [Arch, ArchIsSpecific, TileArch, HasMatrices, Collective].map(|it| (it, 0));
    for (intrinsic, value) in zeros.into_iter().chain([(WarpSize, 32)]) {
        for call in module.calls_to(intrinsic.symbol()) {
            call.replace_with(call.ty().constant(value));
        }
    }
    [Unroll, Prefetch].iter().flat_map(|it| module.calls_to(it.symbol())).for_each(Value::erase);
}

/// Has the panic handler report to a state of its own.
pub fn mark_panic_handler(module: &Module) {
    for call in module.calls_to(LaunchState.symbol()) {
        if names::path(call.function()).ends_with("rust_begin_unwind") {
            call.replace_with(Builder::before(call).call_named(PANIC_STATE, call.ty(), &[]));
        }
    }
}

/// Replaces each call that the host's libraries do not answer.
pub fn define(module: &Module, table: Value) {
    let all = module.definitions().into_iter().flat_map(Value::instructions);
    for call in Vec::from_iter(all.filter(|it| it.opcode() == Opcode::Call)) {
        let site = Site { module, builder: Builder::before(call), table };
        if let Some(text) = call.callee().asm_text() {
            // That of `black_box` suits any processor.
            if !text.is_empty() {
                replace(call, site.refuse("inline PTX", call.ty()));
            }
        } else if let Some(function) = call.called_function().filter(|it| it.is_declaration())
            && let Some(result) = site.answer(&function.name(), call.ty(), &call.arguments())
        {
            replace(call, result);
        }
    }
}

fn replace(call: Value, result: Option<Value>) {
    match result {
        Some(result) => call.replace_with(result),
        None => call.erase(),
    }
}

struct Site<'a> {
    module: &'a Module,
    builder: Builder,
    table: Value,
}

impl Site<'_> {
    /// What stands for a call of the function `name`, unless the call is to stay.
    fn answer(&self, name: &str, ty: Type, given: &[Value]) -> Option<Option<Value>> {
        let name = STAND_INS.iter().find(|it| it.0 == name).map_or(name, |it| it.1);
        Some(match (name, Intrinsic::from_symbol(name)) {
            (_, Some(RequireArch)) => self.ask(Request::Refusal, 0, ty, &given[2..]),
            (_, Some(MatrixProduct)) => self.refuse("`mma.sync`", ty),
            (_, Some(intrinsic)) => self.ask(Request::Intrinsic, intrinsic as usize, ty, given),
            (PANIC_STATE, _) => self.ask(Request::PanicState, 0, ty, given),
            ("vprintf", _) => self.ask(Request::Print, 0, ty, given),
            ("malloc" | "free", _) => return None,
            ("__nv_sincos" | "__nv_sincosf", _) => {
                for (function, &place) in ["sin", "cos"].iter().zip(&given[1..]) {
                    self.builder.store(self.maths(function, given[0].ty(), &given[..1])?, place);
                }
                None
            }
            // Not every C library has `roundeven`, and nothing changes the mode of rounding.
            _ if let Some(width) = name.strip_prefix("llvm.roundeven.") => {
                Some(self.builder.call_named(&format!("llvm.rint.{width}"), ty, given))
            }
            _ if name.starts_with("llvm.") && !name.starts_with("llvm.nvvm.") => return None,
            _ => self.maths(name, ty, given).or_else(|| self.refuse(&format!("`{name}`"), ty)),
        })
    }

    fn maths(&self, name: &str, ty: Type, given: &[Value]) -> Option<Value> {
        let name = name.trim_start_matches("__nv_").trim_start_matches("fast_");
        let is_single = ty.float_bits()? == 32;
        let is_it = |it: &&str| *it == name || is_single && name.strip_suffix('f') == Some(it);
        let request = if is_single { Request::Single } else { Request::Double };
        self.ask(request, MATHS.iter().position(is_it)?, ty, given)
    }

    fn refuse(&self, what: &str, ty: Type) -> Option<Value> {
        let context = self.module.context();
        let bytes = context.bytes(what.as_bytes());
        let text = self.module.add_variable("", bytes.ty(), 0);
        text.set_initializer(bytes);
        text.set_immutable(true);
        text.set_linkage(Linkage::Private);
        self.ask(
            Request::Refusal,
            0,
            context.void(),
            &[text, context.int(64).constant(what.len() as u64)],
        );
        (ty.kind() != TypeKind::Void).then(|| ty.zero())
    }

    fn ask(&self, request: Request, index: usize, ty: Type, given: &[Value]) -> Option<Value> {
        let (builder, context) = (&self.builder, self.module.context());
        let word = context.int(64);
        let to_word = |&value: &Value| match (value.ty().kind(), value.ty().float_bits()) {
            (TypeKind::Pointer, _) => builder.cast(Opcode::PtrToInt, value, word),
            (_, Some(bits)) => {
                builder.resize(builder.cast(Opcode::BitCast, value, context.int(bits)), word)
            }
            _ => builder.resize(value, word),
        };
        let mut arguments =
            [request as u64, index as u64].map(|it| context.int(32).constant(it)).to_vec();
        arguments.extend(given.iter().map(to_word));
        arguments.resize(8, word.zero());
        let place = builder.offset(self.table, offset_of!(Table, serve) as u64);
        let signature = word.function(&Vec::from_iter(arguments.iter().map(|it| it.ty())));
        let result =
            builder.call_as(signature, builder.load(context.pointer(0), place), &arguments);
        Some(match (ty.kind(), ty.float_bits()) {
            (TypeKind::Void, _) => return None,
            (TypeKind::Pointer, _) => builder.cast(Opcode::IntToPtr, result, ty),
            (_, Some(bits)) => {
                builder.cast(Opcode::BitCast, builder.resize(result, context.int(bits)), ty)
            }
            _ => builder.resize(result, ty),
        })
    }
}
