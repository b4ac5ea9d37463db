//! Decodes a `core::fmt::Arguments` at link time.
//!
//! Its layout is private to `core`. Whatever is not recognised gives `None`, and is then formatted
//! on the device by `core` itself.

use warpsmith_image::{PanicSite, Placeholder};
use warpsmith_llvm::{Builder, Layout, Opcode, Value, ValueKind};

use crate::ir::names;
use crate::ir::sites::MAX_VALUES;

/// A panic message as a site's template, and where its values are.
pub struct Message {
    pub template: String,
    /// The address and width in bits of each value, and whether it is signed.
    values: Vec<(Value, u32, bool)>,
    /// Whether what is not known beforehand is left out.
    is_outline: bool,
    layout: Layout,
    call: Value,
}

/// Stands for what an outline leaves out.
const ELLIPSIS: &str = "…";

/// The options of one `{}`.
#[derive(Clone, Copy, Default, PartialEq)]
struct Spec {
    alternate: bool,
    precision: Option<u16>,
}

impl Message {
    /// Decodes the two words of the `Arguments` that `call` receives.
    pub fn decode(layout: Layout, call: Value, template: Value, arguments: Value) -> Option<Self> {
        let mut message = Self::new(layout, call, false);
        message.arguments(unpacked(template), unpacked(arguments))?;
        (message.values.len() <= MAX_VALUES).then_some(message)
    }

    /// A template without values for a message that cannot be decoded.
    pub fn outline(layout: Layout, call: Value, template: Value, arguments: Value) -> String {
        let mut message = Self::new(layout, call, true);
        let is_whole = message.arguments(unpacked(template), unpacked(arguments)).is_some();
        message.template + if is_whole { "" } else { ELLIPSIS }
    }

    fn new(layout: Layout, call: Value, is_outline: bool) -> Self {
        Self { template: String::new(), values: Vec::new(), is_outline, layout, call }
    }

    /// Loads the values, each widened to 64 bits.
    pub fn load_values(&self, builder: &Builder) -> Vec<Value> {
        let context = builder.context();
        let load = |&(address, bits, signed): &(Value, u32, bool)| {
            let value = builder.load(context.int(bits), address);
            builder.cast(if signed { Opcode::SExt } else { Opcode::ZExt }, value, context.int(64))
        };
        self.values.iter().map(load).collect()
    }

    fn arguments(&mut self, template: Value, arguments: Value) -> Option<()> {
        if let Some(tagged) = number(arguments).filter(|tagged| tagged & 1 == 1) {
            return self.text(template, 0, tagged >> 1);
        }
        let (layout, mut position, mut index) = (self.layout, 0, 0);
        let take = |position: &mut u64, size: u64| {
            *position += size;
            layout.read_int(template, *position - size, size)
        };
        loop {
            match take(&mut position, 1)? {
                0 => return Some(()),
                head @ ..=0x80 => {
                    let len = if head == 0x80 { take(&mut position, 2)? } else { head };
                    self.text(template, position, len)?;
                    position += len;
                }
                // Bits 0 to 3 announce flags, width, precision and index.
                head if head & 0xF2 == 0xC0 => {
                    let mut field = |bit: u64, size| match head & bit {
                        0 => Some(None),
                        _ => take(&mut position, size).map(Some),
                    };
                    let spec = Spec::new(field(1, 4)?, field(4, 2)?)?;
                    index = field(8, 2)?.unwrap_or(index);
                    let value = self.stored(arguments, 16 * index)?;
                    match self.value(value, self.stored(arguments, 16 * index + 8)?, spec) {
                        None if self.is_outline => self.template += ELLIPSIS,
                        written => written?,
                    }
                    index += 1;
                }
                _ => return None,
            }
        }
    }

    fn text(&mut self, start: Value, offset: u64, len: u64) -> Option<()> {
        let text = String::from_utf8(self.layout.read_bytes(start, offset, len)?).ok()?;
        self.template += &PanicSite::escape(&text);
        Some(())
    }

    /// Adds what `formatter` would write for the value at `address`.
    fn value(&mut self, mut address: Value, formatter: Value, spec: Spec) -> Option<()> {
        let path = names::path(formatter);
        let (ty, style) =
            path.strip_prefix('<')?.strip_suffix(">::fmt")?.rsplit_once(" as core::fmt::")?;
        let (mut ty, mut metadata) = (ty, None);
        while let Some(target) = ty.strip_prefix("&mut ").or(ty.strip_prefix('&')) {
            if target == "str" || target.starts_with("dyn ") {
                metadata = Some(self.stored(address, 8)?);
            }
            (ty, address) = (target, self.stored(address, 0)?);
        }
        let is_bare = spec == Spec::default();
        match (ty, style) {
            ("dyn core::fmt::Debug", "Debug") | ("dyn core::fmt::Display", "Display") => {
                const FIRST_METHOD: u64 = 24;
                self.value(address, self.layout.read_pointer(metadata?, FIRST_METHOD)?, spec)
            }
            ("str", "Display") if is_bare => self.text(address, 0, number(metadata?)?),
            ("core::fmt::Arguments", "Display" | "Debug") => {
                self.arguments(self.stored(address, 0)?, self.stored(address, 8)?)
            }
            ("core::num::error::TryFromIntError" | "core::array::TryFromSliceError", "Debug")
                if is_bare && self.is_empty(address) =>
            {
                self.template += &format!("{}(())", ty.rsplit("::").next()?);
                Some(())
            }
            _ if self.is_outline => None,
            _ => {
                let (placeholder, bits) = primitive(ty, style, spec)?;
                self.template += &placeholder.to_string();
                self.values.push((address, bits, placeholder == Placeholder::Signed));
                Some(())
            }
        }
    }

    /// Whether the value at `address` has no bytes. Later releases of `core` give some errors a kind.
    fn is_empty(&self, address: Value) -> bool {
        match address.opcode() {
            Opcode::Alloca => self.layout.size(address.element_type()) == 0,
            opcode => opcode == Opcode::IntToPtr && address.is_constant(),
        }
    }

    /// The word that is at `pointer + offset` when the panic is called.
    fn stored(&self, pointer: Value, offset: u64) -> Option<Value> {
        stored_before(self.layout, self.call, pointer, offset as i64)
    }
}

impl Spec {
    fn new(flags: Option<u64>, precision: Option<u64>) -> Option<Self> {
        const ALTERNATE: u64 = 1 << 23;
        const HAS_PRECISION: u64 = 1 << 28;
        /// No alignment, and a space as fill.
        const DEFAULT: u64 = 3 << 29 | b' ' as u64;
        let flags = flags.unwrap_or(DEFAULT);
        let precision = (flags & HAS_PRECISION != 0).then(|| precision.unwrap_or(0) as u16);
        let spec = Self { alternate: flags & ALTERNATE != 0, precision };
        (flags & !(ALTERNATE | HAS_PRECISION) == DEFAULT).then_some(spec)
    }
}

/// How the host writes a primitive, and its width in bits.
fn primitive(ty: &str, style: &str, spec: Spec) -> Option<(Placeholder, u32)> {
    let (debug, precision) = (style == "Debug", spec.precision);
    let is_usual = debug || style == "Display";
    let width = |digits: &str| if digits == "size" { Some(64) } else { digits.parse().ok() };
    let (placeholder, bits) = match (ty, ty.split_at_checked(1)?) {
        ("f32", _) if is_usual => return Some((Placeholder::F32 { debug, precision }, 32)),
        ("f64", _) if is_usual => return Some((Placeholder::F64 { debug, precision }, 64)),
        ("bool", _) if is_usual => (Placeholder::Bool, 8),
        ("char", _) if is_usual => (Placeholder::Char { debug }, 32),
        (_, ("u", digits)) if is_usual => (Placeholder::Unsigned, width(digits)?),
        (_, ("i", digits)) if is_usual => (Placeholder::Signed, width(digits)?),
        (_, ("u" | "i", digits)) if style == "LowerHex" => {
            (Placeholder::Hex { prefix: spec.alternate }, width(digits)?)
        }
        _ => return None,
    };
    (matches!(bits, 8 | 16 | 32 | 64) && precision.is_none()).then_some((placeholder, bits))
}

/// `value`, or what was put into the pair that it is taken from.
fn unpacked(value: Value) -> Value {
    if value.opcode() != Opcode::ExtractValue {
        return value;
    }
    let (mut pair, path) = (value.operand(0), value.indices());
    while pair.opcode() == Opcode::InsertValue && pair.indices()[0] != path[0] {
        pair = pair.operand(0);
    }
    match (pair.opcode(), pair.kind(), &path[..]) {
        (Opcode::InsertValue, ..) if pair.indices() == path => unpacked(pair.operand(1)),
        (_, ValueKind::ConstantStruct, &[field]) => pair.operand(field as usize),
        _ => value,
    }
}

/// A constant integer, which may be dressed as a pointer.
fn number(value: Value) -> Option<u64> {
    if value.opcode() == Opcode::IntToPtr { value.operand(0) } else { value }.as_u64()
}

/// The 8-byte value at `pointer + offset` when `point` is reached, if that is plain from constant
/// memory or from the straight-line code before it.
fn stored_before(layout: Layout, point: Value, pointer: Value, offset: i64) -> Option<Value> {
    let (base, start) = layout.split_pointer(pointer);
    let start = start + offset;
    if base.opcode() != Opcode::Alloca {
        let word = |bits| point.context().int(64).constant(bits);
        let start = start.try_into().ok()?;
        return layout
            .read_pointer(base, start)
            .or_else(|| layout.read_int(base, start, 8).map(word));
    }
    let before = |instruction: &Value| {
        instruction.previous().or_else(|| match instruction.block().predecessors()[..] {
            [only] => Some(only.terminator()),
            _ => None,
        })
    };
    for instruction in std::iter::successors(before(&point), before).take(1000) {
        let callee = instruction.called_function().map(Value::name).unwrap_or_default();
        let (target, len) = match instruction.opcode() {
            Opcode::Store => {
                (instruction.operand(1), layout.store_size(instruction.operand(0).ty()))
            }
            Opcode::Call if callee.starts_with("llvm.memcpy") => {
                (instruction.operand(0), instruction.operand(2).as_u64()?)
            }
            Opcode::Call if callee.starts_with("llvm.") && !callee.starts_with("llvm.mem") => {
                continue;
            }
            Opcode::Call | Opcode::AtomicRmw | Opcode::CmpXchg => return None,
            _ => continue,
        };
        let (written, from) = layout.split_pointer(target);
        if written.opcode() != Opcode::Alloca {
            return None;
        }
        let to = from + len as i64;
        if written != base || to <= start || start + 8 <= from {
            continue;
        }
        return match instruction.opcode() {
            Opcode::Store if (from, len) == (start, 8) => {
                let value = unpacked(instruction.operand(0));
                let copied = (value.opcode() == Opcode::Load)
                    .then(|| stored_before(layout, value, value.operand(0), 0));
                Some(copied.flatten().unwrap_or(value))
            }
            Opcode::Call if from <= start && start + 8 <= to => {
                stored_before(layout, instruction, instruction.operand(1), start - from)
            }
            _ => None,
        };
    }
    None
}
