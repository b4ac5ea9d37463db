//! Compares a declared signature with the parameters that a foreign kernel has.

use warpsmith_device::Plain;
use warpsmith_image::abi::{ParamInfo, ParamKind};

/// One parameter of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    pub(super) offset: usize,
    pub(super) size: usize,
    /// Unknown for an aggregate, and for code that does not say.
    pub(super) is_float: Option<bool>,
}

/// Notes which of the entry's `slots` the PTX declares to be floats, or integers.
pub(super) fn read_kinds(ptx: &str, name: &str, slots: &mut [Slot]) {
    let list = ptx.split(".entry").skip(1).find_map(|entry| {
        entry.trim_start().strip_prefix(name)?.trim_start().strip_prefix('(')?.split(')').next()
    });
    for (slot, declaration) in slots.iter_mut().zip(list.unwrap_or_default().split(',')) {
        slot.is_float = declaration.split_whitespace().find_map(|word| match word {
            ".f32" | ".f64" => Some(true),
            ".u32" | ".s32" | ".u64" | ".s64" => Some(false),
            _ => None,
        });
    }
}

/// Says where `declared` first differs from what the kernel has.
pub(super) fn compare(declared: &[ParamInfo], found: &[Slot]) -> Result<(), String> {
    const CURE: &str = "make the signature match its C++ declaration";
    let declared = lay_out(declared);
    if declared.len() != found.len() {
        let (has, given) = (found.len(), declared.len());
        return Err(format!("it has {has} parameters, and the signature {given}; {CURE}"));
    }
    let differs = |(a, b): &(&Slot, &Slot)| {
        (a.offset, a.size) != (b.offset, b.size)
            || a.is_float.zip(b.is_float).is_some_and(|(a, b)| a != b)
    };
    match declared.iter().zip(found).enumerate().find(|(_, pair)| differs(pair)) {
        Some((index, (declared, found))) => Err(format!(
            "its parameter {index} is {}, and the signature's is {}; {CURE}",
            describe(found),
            describe(declared)
        )),
        None => Ok(()),
    }
}

fn describe(&Slot { offset, size, is_float }: &Slot) -> String {
    let kind =
        is_float.map_or("a value", |is| if is { "a float" } else { "an integer or pointer" });
    format!("{kind} of {size} bytes at offset {offset}")
}

/// The parameters of an entry that takes `params`.
fn lay_out(params: &[ParamInfo]) -> Vec<Slot> {
    const FLOATS: [u64; 2] = [f32::LAYOUT, f64::LAYOUT];
    const INTEGERS: [u64; 6] =
        [u32::LAYOUT, i32::LAYOUT, u64::LAYOUT, i64::LAYOUT, usize::LAYOUT, isize::LAYOUT];
    let (mut slots, mut end) = (Vec::new(), 0usize);
    for param in params.iter().filter(|param| param.size > 0) {
        let (size, is_float) = match param.kind {
            ParamKind::Value | ParamKind::Constant => {
                let is_float = FLOATS.contains(&param.ty.digest);
                (param.size, (is_float || INTEGERS.contains(&param.ty.digest)).then_some(is_float))
            }
            _ => (8, Some(false)),
        };
        for _ in 0..param.size / size {
            let offset = end.next_multiple_of(param.align as usize);
            end = offset + size as usize;
            slots.push(Slot { offset, size: size as usize, is_float });
        }
    }
    slots
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Signature;

    const PTX: &str = "
        .visible .entry scale_twice(.param .u32 a, .param .f64 b, .param .f64 c) { ret; }
        .visible .entry scale(.param .f32 factor, .param .u64 .ptr .align 4 data, .param .u64 len)";

    fn check<P: Signature>() -> Result<(), String> {
        let mut found =
            [(0, 4), (8, 8), (16, 8)].map(|(offset, size)| Slot { offset, size, is_float: None });
        read_kinds(PTX, "scale", &mut found);
        compare(P::PARAMS, &found)
    }

    #[test]
    fn a_signature_must_agree_in_count_size_and_kind() {
        assert_eq!(check::<(f32, *mut f32, usize)>(), Ok(()));
        assert_eq!(check::<(f32, (), &[f32])>(), Ok(()));
        for (refusal, reason) in [
            (check::<(f32, *mut f32)>(), "it has 3 parameters, and the signature 2"),
            (check::<(f32, *mut f32, u32)>(), "parameter 2 is an integer or pointer of 8 bytes"),
            (check::<(u32, *mut f32, u64)>(), "parameter 0 is a float of 4 bytes"),
            (check::<(f32, [u32; 2], u64)>(), "the signature's is a value of 8 bytes at offset 4"),
        ] {
            assert!(refusal.as_ref().unwrap_err().contains(reason), "{refusal:?}");
        }
    }
}
