//! Arithmetic on pairs of 16-bit floats, rounded as the GPU rounds it.

use half::{bf16, f16};
use warpsmith_image::abi::code;

pub fn packed_half(format: u32, op: u32, a: u32, b: u32, c: u32) -> u32 {
    let place = |shift: u32| {
        let [a, b, c] = [a, b, c].map(|word| (word >> shift) as u16).map(|bits| match format {
            code::F16 => f16::from_bits(bits).to_f64(),
            _ => bf16::from_bits(bits).to_f64(),
        });
        let value = match op {
            code::ADD => sum_to_odd(a, b),
            code::SUB => sum_to_odd(a, -b),
            code::MUL => sum_to_odd(a * b, -0.0),
            code::MUL_ADD => sum_to_odd(a * b, c),
            // Of two zeros, the negative one is the lesser.
            code::MIN if a == b => f64::from_bits(a.to_bits() | b.to_bits()) as f32,
            code::MAX if a == b => f64::from_bits(a.to_bits() & b.to_bits()) as f32,
            code::MIN => a.min(b) as f32,
            _ => a.max(b) as f32,
        };
        let bits = match format {
            code::F16 => f16::from_f32(value).to_bits(),
            _ => bf16::from_f32(value).to_bits(),
        };
        u32::from(bits) << shift
    };
    place(0) | place(16)
}

/// `a + b` as an `f32` whose last bit is set if anything was lost, so that rounding it again to
/// fewer bits equals rounding the exact sum once.
fn sum_to_odd(a: f64, b: f64) -> f32 {
    let sum = a + b;
    let b_part = sum - a;
    let lost_in_sum = (a - (sum - b_part)) + (b - b_part);
    let near = sum as f32;
    let lost = (sum - f64::from(near)) + lost_in_sum;
    if !near.is_finite() || lost == 0.0 || near.to_bits() & 1 == 1 {
        near
    } else if lost > 0.0 {
        near.next_up()
    } else {
        near.next_down()
    }
}
