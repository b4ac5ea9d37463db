//! The checker, on the corpus and on kernels that try its limits.

mod corpus;
mod sound;
mod tool;

harness::main!(checker_tests::KERNELS);
