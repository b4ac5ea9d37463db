//! Runs small LLVM functions by LLVM's own rules for poison and undefined behaviour.
//!
//! Their integers and pointers have at most 16 bits, so that every input can be tried. This is a crate
//! of its own so that it is optimised in test builds.

mod decode;
mod execute;
mod refinement;

pub use decode::Program;
pub use execute::{Ending, Event, EventKind, Run};
pub use refinement::{Tally, refines};

/// Stands for poison among values.
pub const POISON: u32 = u32::MAX;
