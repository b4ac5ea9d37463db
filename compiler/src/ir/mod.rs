//! What all passes ask about a module. Nothing here depends on a stage or a back end.

pub mod address;
pub mod arithmetic;
pub mod conditions;
pub mod counters;
pub mod divergence;
pub mod graph;
pub mod intrinsics;
pub mod labels;
pub mod locals;
pub mod names;
pub mod places;
pub mod regions;
pub mod sites;
