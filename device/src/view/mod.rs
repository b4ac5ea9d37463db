//! Views of device memory whose shape is checked once.

mod disjoint;
mod disjoint_matrix;
#[cfg(test)]
mod lean_check;
mod matrix;
mod matrix_mut;
pub mod partition;
mod raw;
mod strided;
mod wide;
mod wide_cells;

pub use disjoint::Disjoint;
pub use disjoint_matrix::DisjointMatrix;
pub use matrix::Matrix;
pub use matrix_mut::MatrixMut;
pub use raw::{RawMatrix, RawSlice};
pub use strided::{Strided, StridedMut};
pub use wide::Wide;
pub use wide_cells::WideCells;
