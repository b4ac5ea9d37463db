//! Checks what the bindings assume of the library: a wrong number would be misread silently.

use std::collections::HashMap;
use std::fmt::Debug;

use crate::ffi::call;
use crate::{
    AttributeIndex, Context, FastMath, Linkage, Module, Opcode, Ordering, Predicate, RmwOp,
    TypeKind, Value, ValueKind, attribute,
};

/// The attributes of LLVM's own that the passes set or look for.
const ATTRIBUTES: &str = "align alwaysinline byval cold convergent memory minsize noalias noinline \
    nomerge nonnull noreturn nosync noundef nounwind optnone optsize range readonly returned speculatable \
    willreturn";

/// Says what is not as assumed.
type Verdict = Result<(), String>;

pub fn verify() -> Verdict {
    if let Some(name) = ATTRIBUTES.split(' ').find(|name| attribute::lookup(name) == 0) {
        return Err(format!("it has no attribute `{name}`"));
    }
    // SAFETY: nothing is deleted, and each value is asked only what suits its text in `verify.ll`.
    let context = unsafe { Context::new() };
    let module = context.parse_ir(include_str!("verify.ll"));
    let verdict =
        module.map_err(|error| format!("it cannot read our IR ({error})")).and_then(|module| {
            let all = module.function("all").expect("it is defined");
            let values = module.globals().into_iter().chain(all.instructions());
            let named = values.map(|value| (value.name(), value)).collect();
            check_unnamed(all, &named)?;
            check_named(&named)?;
            check_memory(&module)
        });
    context.dispose();
    verdict
}

fn expect<T: PartialEq + Debug>(what: &str, found: T, wanted: T) -> Verdict {
    match found == wanted {
        true => Ok(()),
        false => Err(format!("{what} is read as {found:?}, and not as {wanted:?}")),
    }
}

fn check_named(named: &HashMap<String, Value>) -> Verdict {
    fn each<T: Copy + PartialEq + Debug>(
        named: &HashMap<String, Value>,
        variants: &[T],
        read: impl Fn(Value, T) -> T,
    ) -> Verdict {
        let family = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        variants.iter().try_for_each(|&variant| {
            let name = format!("{family}.{variant:?}");
            named.get(&name).map_or(Ok(()), |&value| expect(&name, read(value, variant), variant))
        })
    }
    each(named, Opcode::NAMED, |value, _| value.opcode())?;
    each(named, ValueKind::NAMED, |value, _| value.initializer().expect("it has one").kind())?;
    each(named, TypeKind::NAMED, |value, _| value.value_type().kind())?;
    each(named, Linkage::NAMED, |value, _| value.linkage())?;
    each(named, Predicate::NAMED, |value, _| value.predicate())?;
    each(named, Ordering::NAMED, |value, _| value.ordering())?;
    each(named, RmwOp::NAMED, |value, _| value.rmw_op())?;
    for licence in [FastMath::Contract, FastMath::Approximate] {
        let name = format!("FastMath.{licence:?}");
        expect(&name, call!(LLVMGetFastMathFlags(named[&name].0)), licence as u32)?;
    }
    let flags = ["Opcode.GetElementPtr", "nuw"].map(|name| named[name].has_no_unsigned_wrap());
    expect("`getelementptr nuw`", flags, [false, true])?;
    expect("`fcmp ult`", named["Opcode.FCmp"].float_predicate(), 0b1100)
}

fn check_unnamed(all: Value, named: &HashMap<String, Value>) -> Verdict {
    use Opcode::*;
    let (blocks, parameters) = (all.blocks(), all.parameters());
    let (call, note) = (named["Opcode.Call"], all.context().metadata_string(""));
    let note = Value(call!(LLVMMetadataAsValue(all.context().0, note.0)));
    let kinds = [parameters[0], blocks[0].as_value(), note, call.callee(), call].map(Value::kind);
    let wanted = {
        use ValueKind::*;
        [Argument, Block, Metadata, InlineAsm, Instruction]
    };
    expect("a list of kinds", kinds, wanted)?;
    let types = [all.value_type().result(), blocks[0].as_value().ty(), all.value_type()];
    expect(
        "a list of types",
        types.map(|ty| ty.kind()),
        [TypeKind::Void, TypeKind::Label, TypeKind::Function],
    )?;

    let instructions = blocks[1..6].iter().flat_map(|block| block.instructions());
    let opcodes: Vec<_> = instructions.map(Value::opcode).collect();
    expect(
        "a list of opcodes",
        &opcodes[..],
        &[Store, Fence, Br, Br, Phi, Switch, Ret, Unreachable],
    )?;
    let [branch, jump, switch] = [1, 2, 3].map(|index| blocks[index].terminator());
    expect(
        "a branch's condition",
        [branch, jump].map(Value::condition),
        [Some(parameters[0]), None],
    )?;
    expect("a branch's targets", &branch.successors()[..], &blocks[2..4])?;
    let five = parameters[1].ty().constant(5);
    expect(
        "a switch",
        (switch.operand(0), switch.cases()),
        (parameters[1], vec![(five, blocks[5])]),
    )
}

fn check_memory(module: &Module) -> Verdict {
    let effects = ["none", "hidden"].map(|name| {
        module.function(name).and_then(|f| f.int_attribute(AttributeIndex::Function, "memory"))
    });
    expect("the attribute `memory`", effects, [Some(0), Some(3 << 2)])
}
