//! Reading the user's source.

use std::fs;
use std::ops::Range;

use crate::site::Frame;

/// The text of a frame's line, if its file is still there.
pub fn line_of(frame: &Frame) -> Option<String> {
    let text = fs::read_to_string(&frame.file).ok()?;
    text.lines().nth(frame.line as usize - 1).map(str::to_owned)
}

/// The variable that a frame's line declares.
pub fn bound_name(frame: &Frame) -> Option<String> {
    let line = line_of(frame)?;
    let (name, _) = line.trim_start().strip_prefix("let ")?.split_once([':', '='])?;
    Some(name.trim().to_owned())
        .filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

/// The bytes of the expression at which a frame points. Line tables give only its start.
pub fn span(text: &str, frame: &Frame) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let before: usize = lines.by_ref().take(frame.line as usize - 1).map(str::len).sum();
    let line = lines.next()?.trim_end();
    let (start, _) = line.char_indices().nth(frame.column.saturating_sub(1) as usize)?;
    let mut depth = 0;
    let len = line[start..].find(|c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        depth < 0 || (depth == 0 && matches!(c, ' ' | ',' | ';'))
    });
    Some(before + start..before + len.map_or(line.len(), |len| start + len))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_covers_one_expression() {
        let text = "// é\r\n  f(é[i + 1].set(a, b), *p);\n";
        let at = |line, column| {
            let frame = Frame { file: std::path::Path::new("").into(), line, column };
            span(text, &frame).map(|span| &text[span])
        };
        assert_eq!(at(2, 5), Some("é[i + 1].set(a, b)"));
        assert_eq!(at(2, 25), Some("*p"));
        assert_eq!((at(2, 99), at(9, 1)), (None, None));
    }
}
