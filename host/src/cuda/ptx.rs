//! Cuts PTX down to one kernel, since the driver compiles all that it is given.

const ENTRY: &str = ".visible .entry ";

/// `text` without the entries that are not called `symbol`.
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
