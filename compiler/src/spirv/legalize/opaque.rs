//! Optimisation barriers, which hide code from a driver where that has been seen to get it wrong.
//!
//! NVIDIA's knows our expansions of some rare operations and turns them back, and then its later
//! stages refuse them or miscompile them. Each use names its case; the generated tests find more.

use std::mem::offset_of;

use warpsmith_image::spirv::Header;
use warpsmith_llvm::{Builder, Type, Value};

use crate::spirv::operation::Operation;

/// A zero that no compiler knows for one: no grid has 2^31 blocks in a row.
pub fn zero(builder: &Builder, ty: Type) -> Value {
    let blocks = Operation::Push(offset_of!(Header, grid_x) as u32).word(builder);
    builder.resize(builder.lshr(blocks, blocks.ty().constant(31)), ty)
}

/// An integer as it is, in a form that matches no pattern.
pub fn value(builder: &Builder, value: Value) -> Value {
    builder.add(value, zero(builder, value.ty()))
}
