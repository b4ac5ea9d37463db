//! What the checker tells its user.

mod findings;
mod memory;
mod source;

pub use findings::{Finding, Findings, Kind, Label};
pub use memory::{Cost, Traffic, Use, memory};
pub use source::bound_name;

use crate::settings::{ALLOW, without_generics};

/// The error about a kernel that has a `gap` in what the checker sees of it.
pub fn unchecked(kernel: &str, gap: &str, is_whole: bool) -> String {
    let (part, way) = match is_whole {
        true => ("", "run it unchecked, as on the device `cpu`"),
        false => ("all of ", "check only its portable path"),
    };
    let name = without_generics(kernel);
    format!("cannot check {part}kernel `{kernel}`: {gap}\nto {way}, add `{name}` to {ALLOW}")
}
