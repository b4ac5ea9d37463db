//! The stored form of a type's layout, and how two of them differ.

use std::hint::black_box;

use serde::{Deserialize, Serialize};

use crate::layout::{SAMPLE_BYTES, TypeInfo, VariantInfo};

/// The stored form of a [`TypeInfo`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "`TypeInfo` has the same fields")]
pub struct Type {
    pub name: String,
    pub size: u64,
    pub align: u64,
    pub digest: u64,
    /// Each one's name, offset and type.
    pub fields: Vec<(String, u64, Type)>,
    /// Each one's name and sample, in which padding is zero.
    pub variants: Vec<(String, Vec<u8>)>,
}

impl Type {
    /// The layout that this program has.
    pub fn of(info: &'static TypeInfo) -> Self {
        let fields = info.fields.as_slice().iter();
        let variant = |variant: &VariantInfo| {
            (variant.name.as_str().into(), bytes(variant)[..info.size.min(SAMPLE_BYTES)].to_vec())
        };
        Self {
            name: info.name.as_str().into(),
            size: info.size as u64,
            align: info.align as u64,
            digest: info.digest,
            fields: fields
                .map(|f| (f.name.as_str().into(), f.offset as u64, Self::of(f.ty)))
                .collect(),
            variants: info.variants.as_slice().iter().map(variant).collect(),
        }
    }

    /// Says how an image's type differs from `here`, the host's, and what would mend that.
    pub fn difference(&self, here: &Self) -> Option<String> {
        const SAME: &str = "make its definition the same under every `cfg` and feature";
        let (name, there) = (&here.name, self);
        if there == here {
            return None;
        }
        if there.name != *name {
            return Some(format!("it is `{}` there and `{name}` here; {SAME}", there.name));
        }
        let lacked_by = |one: &Self, other: &Self| {
            let mut parts = other.parts();
            parts.find(|part| one.parts().all(|own| own != *part)).cloned()
        };
        for (part, side) in [(lacked_by(here, there), "there"), (lacked_by(there, here), "here")] {
            if let Some(part) = part {
                return Some(format!("`{name}` has `{part}` only {side}; {SAME}"));
            }
        }
        let pairs = || there.fields.iter().zip(&here.fields).filter(|(a, b)| a.0 == b.0);
        let inner = pairs().find_map(|(there, here)| Some((&here.0, there.2.difference(&here.2)?)));
        if let Some((field, inner)) = inner {
            return Some(format!("in the field `{field}` of `{name}`, {inner}"));
        }

        // From here on, two compilers may lay out one definition in two ways.
        let repr = if here.variants.is_empty() { "C" } else { "u8" };
        let fixed = format!(
            "use a type with `#[repr({repr})]` that is the same under every `cfg` and feature, or \
             compile kernels with the host's Rust (WARPSMITH_RUST=host)"
        );
        if let Some(((field, there, _), (_, here, _))) = pairs().find(|(a, b)| a.1 != b.1) {
            return Some(format!(
                "the field `{field}` of `{name}` is at byte {there} there and {here} here; {fixed}"
            ));
        }
        if (there.size, there.align) != (here.size, here.align) {
            return Some(format!(
                "`{name}` has {} bytes aligned to {} there, and {} aligned to {} here; {fixed}",
                there.size, there.align, here.size, here.align
            ));
        }
        Some(match there.variants.iter().zip(&here.variants).find(|(a, b)| a != b) {
            Some((_, (variant, _))) => format!("`{name}::{variant}` has other bits there; {fixed}"),
            None => format!("`{name}` is defined otherwise there, or by another version; {SAME}"),
        })
    }

    fn parts(&self) -> impl Iterator<Item = &String> {
        self.variants
            .iter()
            .map(|variant| &variant.0)
            .chain(self.fields.iter().map(|field| &field.0))
    }
}

/// A sample as it lies in the program's file, where padding is zero.
fn bytes(variant: &VariantInfo) -> [u8; SAMPLE_BYTES] {
    let mut sample = black_box(variant).sample;
    // SAFETY: the assembly does nothing; but it could have written each byte with the value that
    // that byte has in memory, so all now count as initialised.
    unsafe {
        std::arch::asm!("/* {0} */", in(reg) sample.as_mut_ptr(), options(nostack, preserves_flags));
        sample.map(|byte| byte.assume_init())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::FieldInfo;

    const BYTE: &TypeInfo = &TypeInfo::opaque::<u8>("u8");

    /// A struct around an enum, as a compiler that gives `Off` the bits `TAG` lays it out.
    const fn lamp<const TAG: u8, const OFFSET: usize>() -> &'static TypeInfo {
        const {
            &TypeInfo::new::<[u8; 2]>(
                "Lamp",
                &[],
                const {
                    const fn state<const TAG: u8>() -> &'static TypeInfo {
                        const {
                            let variants = const { &[VariantInfo::new("Off", Some(TAG))] };
                            &TypeInfo::new::<u8>("State", &[], &[], variants)
                        }
                    }
                    &[
                        FieldInfo::new("watts", OFFSET, BYTE),
                        FieldInfo::new("state", 1 - OFFSET, state::<TAG>()),
                    ]
                },
                &[],
            )
        }
    }

    #[test]
    fn a_moved_field_and_another_tag_are_named() {
        let difference = |here| Type::of(lamp::<3, 0>()).difference(&Type::of(here));
        assert_eq!(difference(lamp::<3, 0>()), None);
        let moved = difference(lamp::<3, 1>()).unwrap();
        assert!(
            moved.starts_with("the field `watts` of `Lamp` is at byte 0 there and 1"),
            "{moved}"
        );
        let tag = difference(lamp::<255, 0>()).unwrap();
        assert!(tag.starts_with("in the field `state` of `Lamp`, `State::Off` has other"), "{tag}");
    }
}
