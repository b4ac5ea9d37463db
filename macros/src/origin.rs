//! What the compilation that runs these macros says of itself.

use std::{env, fs};

/// The name and version of the package that is being compiled.
pub fn package() -> String {
    ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|name| env::var(name).unwrap_or_default()).join(" ")
}

/// Each `cfg` that rustc was given, on a line of its own: features, and those that a build script
/// or the user's flags set. A macro runs inside rustc, so rustc's arguments are its own.
pub fn cfgs() -> String {
    let arguments = env::args_os().map(|argument| {
        let argument = argument.to_string_lossy();
        let from_file = argument.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok());
        from_file.unwrap_or_else(|| argument.into_owned())
    });
    let arguments = Vec::from_iter(arguments).join("\n").replace("\n--cfg\n", "\n--cfg=");
    let cfgs = arguments.lines().filter_map(|argument| argument.strip_prefix("--cfg="));
    // The target's own are how kernels tell where they run.
    Vec::from_iter(cfgs.filter(|cfg| !cfg.starts_with("target_"))).join("\n")
}
