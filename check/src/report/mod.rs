//! What the checker tells its user.

mod findings;
mod memory;
mod source;

use annotate_snippets::{Level, Renderer};
pub use findings::{Finding, Findings, Kind, Label};
pub use memory::{Cost, Traffic, Use, memory};
pub use source::bound_name;

/// The warning about a kernel that the checker cannot run.
pub fn unseen(kernel: &str, reason: &str) -> String {
    let warning = Level::WARNING
        .primary_title(format!("kernel `{kernel}` is not checked"))
        .element(Level::NOTE.message(reason))
        .element(Level::NOTE.message("it runs as on the device `cpu`, and its faults go unseen"));
    Renderer::plain().render(&[warning])
}

/// The warning about a kernel whose paths for particular GPUs are left out.
pub fn partly_seen(kernel: &str) -> String {
    let warning = Level::WARNING
        .primary_title(format!("only the portable path of kernel `{kernel}` is checked"))
        .element(Level::NOTE.message("on some GPUs it takes another, which has inline PTX"));
    Renderer::plain().render(&[warning])
}
