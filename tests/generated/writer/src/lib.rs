//! Writes random kernels for `generated-kernels`, and smaller versions of one.
//!
//! A kernel is a few phases of plain Rust, with an exchange among threads between them. Only the
//! last phase stores or panics. The source has these names in scope:
//!
//! | Name | Is |
//! |---|---|
//! | `x` | a slice that all threads read |
//! | `a` | this thread's own slice of `Global`s |
//! | `c` | this thread's own enums and structs, in a buffer |
//! | `p` | a struct that is passed by value |
//! | `u`, `q` | the [`Argument`]s of the launch, and of this thread |
//! | `t` | the thread's index |
//! | `h` | a hash, in which every value ends up |

mod argument;
mod data;
mod expression;
mod index;
mod kernel;
mod loops;
mod plan;
mod recipe;
mod statement;
mod stores;
mod writer;

pub use argument::{Argument, OWN_WORDS, UNIFORM_WORDS};
pub use kernel::{Entry, Kernel};
pub use plan::{Plan, SHARDS};
pub use recipe::Recipe;
