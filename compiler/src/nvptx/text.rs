//! Edits of the finished PTX.

/// Keeps the `.file` and `.loc` lines, and removes the DWARF that LLVM adds to them. With that, and
/// the `debug` target that goes with it, the driver would optimise less.
pub fn without_debug_sections(ptx: &str) -> String {
    let mut kept = String::with_capacity(ptx.len());
    let (mut in_section, mut in_assembly) = (false, false);
    for line in ptx.lines() {
        let trimmed = line.trim();
        in_section |= trimmed.starts_with(".section");
        in_assembly =
            trimmed == "// begin inline asm" || in_assembly && trimmed != "// end inline asm";
        if in_section {
            in_section = !trimmed.ends_with('}');
        } else if in_assembly && trimmed.starts_with(".loc\t") {
            // LLVM 23 counts on from the statement's line, to numbers that stand for other lines.
        } else if trimmed.starts_with(".target") {
            kept.extend([line.trim_end_matches(", debug"), "\n"]);
        } else if let Some((place, _)) = line.split_once(", function_name ")
            && trimmed.starts_with(".loc")
        {
            // The name is in one of the sections.
            kept.extend([place, "\n"]);
        } else if !trimmed.starts_with("$L__tmp") && !trimmed.starts_with("$L__func_") {
            kept.extend([line, "\n"]);
        }
    }
    kept
}

/// Writes each test of equality as one of signed integers, as nvcc does.
///
/// When ptxas unrolls a loop that ends on any other, it mixes signed and unsigned comparisons, and
/// misses the end if the counter passes the greatest signed number.
pub fn with_signed_equality(ptx: &str) -> String {
    ["setp.eq.", "setp.ne."].into_iter().fold(ptx.to_owned(), |ptx, test| {
        let mut pieces = ptx.split(test);
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| match piece.strip_prefix(['b', 'u']) {
            Some(rest) if rest.starts_with(['1', '3', '6']) => text + test + "s" + rest,
            _ => text + test + piece,
        })
    })
}

/// Takes each minimum, maximum, negation, magnitude and difference of 16 bits in 32.
///
/// ptxas would do the first two on both halves of a register. Where it then folds a comparison of the
/// same numbers into that instruction, the answer comes from the upper half, which holds anything.
/// The others it would not wrap, so that the negation of -32768, or 0 less that, would be 32768.
pub fn with_wide_arithmetic(ptx: &str) -> String {
    ptx.lines().map(|line| widen(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

fn widen(line: &str) -> Option<String> {
    let (name, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
    let (operation @ ("min" | "max" | "neg" | "abs" | "sub"), sign @ ("s" | "u")) =
        name.strip_suffix("16")?.split_once('.')?
    else {
        return None;
    };
    let extend = format!("cvt.{sign}32.{sign}16");
    let (result, setup, wide) = match operands.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [result, a] => (result, format!("{extend} %left, {a}"), "%left"),
        [result, a, b] => {
            (result, format!("{extend} %left, {a}; {extend} %right, {b}"), "%left, %right")
        }
        _ => return None,
    };
    Some(format!(
        "\t{{ .reg .b32 %left, %right; {setup}; {operation}.{sign}32 %left, {wide}; \
         cvt.u16.u32 {result}, %left; }}"
    ))
}

/// Gives each store that writes only the low part of a register an integer register of its own.
///
/// If a float instruction made the register, ptxas would convert the number instead of cutting the
/// bits, so `x.to_bits() as u8` would store `x as u8`. The added conversions cost nothing.
pub fn without_truncating_stores(ptx: &str) -> String {
    let lines = ptx.lines().map(|line| truncate_first(line).unwrap_or_else(|| line.to_owned()));
    lines.map(|line| line + "\n").collect()
}

fn truncate_first(line: &str) -> Option<String> {
    let statement =
        line.trim().strip_suffix(';').filter(|s| s.starts_with("st.") && !s.contains(';'))?;
    let ty = statement.split_whitespace().next()?.rsplit('.').next()?;
    let stored: u32 = ty.strip_prefix(['b', 'u', 's'])?.parse().ok()?;
    let (target, operands) = statement.split_once("],")?;
    let end = operands.find('}').or(operands.find(',')).unwrap_or(operands.len());
    let (sources, rest) = operands.split_at(end);

    let mut setup = String::new();
    let sources = sources.split(',').enumerate().map(|(index, source)| {
        let register = source.trim_matches([' ', '\t', '{']);
        let width = match register.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "%rs" => 16,
            "%r" => 32,
            "%rd" => 64,
            _ => 0,
        };
        if width <= stored {
            return source.to_owned();
        }
        // There are no registers of 8 bits, and a conversion to the same width would be dropped.
        let own = if stored == 32 || width == 16 { 32 } else { 16 };
        setup +=
            &format!(".reg .b{own} %low{index}; cvt.u{own}.u{width} %low{index}, {register}; ");
        source.replace(register, &format!("%low{index}"))
    });
    let sources = sources.collect::<Vec<_>>().join(",");
    (!setup.is_empty()).then(|| format!("\t{{ {setup}{target}],{sources}{rest}; }}"))
}
