//! Edits of PTX on its way to the driver.

use std::borrow::Cow;

const ENTRY: &str = ".visible .entry ";
/// The device crate ends a TMA load with this if it names the cluster only because its version of
/// PTX has no way to name the block.
const INTO_OWN_BLOCK: &str = "// into this block";

/// `text` as a card of `level` should get it. From `sm_120` on, a TMA load into the cluster is a call
/// into the driver, which takes gigabytes for it. Every driver for those cards reads PTX 8.6.
pub(super) fn for_level(text: &str, level: u32) -> Cow<'_, str> {
    if level < 120 || !text.contains(INTO_OWN_BLOCK) {
        return text.into();
    }
    let edit = |line: &str| match line.trim_end() {
        ".version 8.0" => line.replace("8.0", "8.6"),
        code if code.ends_with(INTO_OWN_BLOCK) => line.replace("::cluster", "::cta"),
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(edit).collect()
}

/// `text` without the entries that are not called `symbol`. The driver compiles all that it is given.
pub(super) fn with_one_entry(text: &str, symbol: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(ENTRY) {
        let (before, entry) = rest.split_at(start);
        let (entry, after) = entry.split_at(body_end(entry));
        kept += before;
        if entry[ENTRY.len()..].split('(').next() == Some(symbol) {
            kept += entry;
        }
        rest = after;
    }
    kept + rest
}

/// The end of the line that closes the first block in `text`.
fn body_end(text: &str) -> usize {
    let (mut end, mut depth) = (0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        if !line.contains(['{', '}']) {
            continue;
        }
        let code = line.split("//").next().unwrap_or_default();
        let closed = code.matches('}').count();
        depth = (depth + code.matches('{').count()).saturating_sub(closed);
        if closed > 0 && depth == 0 {
            break;
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_local_loads_change_and_only_for_new_cards() {
        assert!(include_str!("../../../device/src/hardware/tma.rs").contains(INTO_OWN_BLOCK));
        let load =
            "cp.async.bulk.tensor.2d.shared::cluster.global [%r1], [%rd1, {%r2, %r3}], [%r4];";
        let text = format!(".version 8.0\n\t{load} {INTO_OWN_BLOCK}\n\t{load}\n");
        assert_eq!(for_level(&text, 100), text);
        assert_eq!(for_level(&text, 120), text.replace("8.0", "8.6").replacen("cluster", "cta", 1));
    }

    #[test]
    fn only_other_entries_are_removed() {
        let head = ".global .b8 table[2] = {1, 2};\n";
        let first = ".visible .entry add(\n)\n{\n{\n.reg .pred p; // }\n}\nld {%r1, %r2};\n}\n";
        let second = ".visible .entry add_all(\n)\n{\nret;\n}\n";
        let tail = ".func helper()\n{\nret;\n}\n";
        let text = [head, first, second, tail].concat();
        assert_eq!(with_one_entry(&text, "add"), [head, first, tail].concat());
        assert_eq!(with_one_entry(&text, "add_all"), [head, second, tail].concat());
    }
}
