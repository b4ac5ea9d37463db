//! Edits of the finished PTX.

/// Keeps the `.file` and `.loc` lines, and removes the DWARF that LLVM adds to them. With that, and
/// the `debug` target that goes with it, the driver would optimise less.
pub fn without_debug_sections(ptx: &str) -> String {
    let mut kept = String::with_capacity(ptx.len());
    let mut in_section = false;
    for line in ptx.lines() {
        let trimmed = line.trim();
        in_section |= trimmed.starts_with(".section");
        if in_section {
            in_section = !trimmed.ends_with('}');
        } else if trimmed.starts_with(".target") {
            kept.extend([line.trim_end_matches(", debug"), "\n"]);
        } else if !trimmed.starts_with("$L__tmp") && !trimmed.starts_with("$L__func_") {
            kept.extend([line, "\n"]);
        }
    }
    kept
}
