use crate::{joined, take};

/// From the bits of an `f64`: the shortest text that reads as it.
pub fn compute(mut input: &[u8]) -> [u8; 24] {
    joined(&[ryu::Buffer::new().format(f64::from_be_bytes(take(&mut input))).as_bytes()])
}

kernel_of!(compute -> [u8; 24]);
