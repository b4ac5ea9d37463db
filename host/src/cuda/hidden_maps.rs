//! The tensor maps that a kernel on tiles takes after its own parameters.

use std::mem::MaybeUninit;

use warpsmith_image::TensorMap;
use warpsmith_image::abi::{MAP_AXES, MAP_LONGEST_AXIS};
use warpsmith_image::lean::Term;

use super::api::CUtensorMap;
use super::context::Context;
use super::tensor_map::Description;

/// The bytes of a box's row.
const PANEL: u32 = 128;

/// The maps for one launch. Parameters are copied as it is queued, so a graph keeps its own.
pub(super) struct HiddenMaps {
    pub(super) maps: Vec<CUtensorMap>,
    /// A bit for each. The kernel does without a map that the hardware cannot have.
    pub(super) valid: u32,
}

impl HiddenMaps {
    pub(super) fn new(context: &Context, wanted: &[TensorMap], args: &[MaybeUninit<u8>]) -> Self {
        let mut valid = 0;
        let encode = |(index, wanted)| {
            let map = describe(wanted, args).and_then(|it| it.encode(context).ok());
            valid |= u32::from(map.is_some()) << index;
            map.unwrap_or(CUtensorMap { opaque: [0; _] })
        };
        let maps = wanted.iter().enumerate().map(encode).collect();
        Self { maps, valid }
    }
}

fn describe(wanted: &TensorMap, args: &[MaybeUninit<u8>]) -> Option<Description<MAP_AXES>> {
    let value = |term| match term {
        Term::Constant(value) => value,
        Term::Argument(offset, _) => {
            let bytes: &[_; 8] = args[offset as usize..].first_chunk().expect("it is an argument");
            // SAFETY: the compiler names only the words of views, which have no padding, and the first
            // launch has compared its layouts with the host's.
            u64::from_ne_bytes(bytes.map(|byte| unsafe { byte.assume_init() }))
        }
        _ => unreachable!("a tensor map has no other terms"),
    };
    let (address, size) = (value(wanted.address), u64::from(wanted.element_bytes));
    let (shape, strides) = (wanted.shape.map(value), wanted.strides.map(value));
    // No index steps along an axis of one element.
    let pitch = |axis: usize| if shape[axis] == 1 { 0 } else { strides[axis].saturating_mul(size) };
    let pitches: [u64; MAP_AXES] = std::array::from_fn(pitch);
    // The hardware clips a store to 16 bytes, and would write past the end of a row.
    let end = if wanted.is_written { shape[0].wrapping_mul(size) } else { 0 };
    let fits = shape.iter().all(|size| (1..=MAP_LONGEST_AXIS as u64).contains(size))
        && (strides[0] == 1 || shape[0] == 1)
        && (address | end).is_multiple_of(16)
        && pitches[1..].iter().all(|pitch| pitch.is_multiple_of(16) && *pitch < 1 << 40);
    let mut tile = [1; MAP_AXES];
    (tile[0], tile[1]) = (PANEL / wanted.element_bytes, wanted.box_rows);
    let element_bytes = wanted.element_bytes as usize;
    fits.then_some(Description { element_bytes, address, shape, pitches, tile, is_swizzled: true })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_hardware_moves_exactly_gets_a_map() {
        let fits = |words: [u64; 5], is_written| {
            let [address, rows, cols, down, across] =
                [0, 8, 16, 24, 32].map(|offset| Term::Argument(offset, 8));
            let [zero, one] = [0, 1].map(Term::Constant);
            let (shape, strides) = ([cols, rows, one, one, one], [across, down, zero, zero, zero]);
            let wanted =
                TensorMap { element_bytes: 2, box_rows: 64, is_written, address, shape, strides };
            let bytes = words.into_iter().flat_map(u64::to_ne_bytes).map(MaybeUninit::new);
            describe(&wanted, &Vec::from_iter(bytes)).is_some()
        };
        assert!(fits([4096, 3, 8, 8, 1], true) && fits([4096, 3, 7, 8, 1], false));
        assert!(fits([4096, 1, 7, 7, 1], false) && fits([4096, 3, 7, 0, 1], false));
        assert!(!fits([4096, 3, 7, 8, 1], true), "a store would pass the end of a row");
        for unfit in [
            [4098, 3, 8, 8, 1],
            [4096, 3, 7, 7, 1],
            [4096, 3, 8, 16, 2],
            [4096, 0, 8, 8, 1],
            [4096, 1 << 31, 8, 8, 1],
            [4096, 2, 8, 1 << 39, 1],
        ] {
            assert!(!fits(unfit, false), "{unfit:?}");
        }
    }
}
