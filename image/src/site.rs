//! Places that can panic, and their messages.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A place that can panic.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PanicSite {
    /// The source file.
    pub file: String,
    /// The line, from 1; 0 if it is not known.
    pub line: u32,
    /// The column, from 1; 0 if it is not known.
    pub column: u32,
    /// The message, with a [`Placeholder`] for each value, and `{{` for a `{` of its own.
    pub template: String,
}

impl PanicSite {
    /// The template of a message that has no values.
    pub fn escape(text: &str) -> String {
        text.replace('{', "{{")
    }

    /// The message for a fault's `values`.
    pub fn message(&self, values: &[u64; 4]) -> String {
        let (mut message, mut rest, mut values) =
            (String::new(), self.template.as_str(), values.iter());
        while let Some((text, after)) = rest.split_once('{') {
            message += text;
            let placeholder = after
                .split_once('}')
                .and_then(|(name, after)| Some((Placeholder::parse(name)?, after)));
            if let Some((placeholder, after)) = placeholder
                && let Some(&value) = values.next()
            {
                message += &placeholder.format(value);
                rest = after;
            } else {
                message.push('{');
                rest = after.strip_prefix('{').unwrap_or(after);
            }
        }
        message + rest
    }
}

/// How one 64-bit value of a fault is written. `Display` gives its form in a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are the options of `format!`")]
pub enum Placeholder {
    /// `{}`.
    Unsigned,
    /// `{i}`.
    Signed,
    /// `{x}` or `{#x}`.
    Hex { prefix: bool },
    /// `{bool}`.
    Bool,
    /// `{char}` or `{char?}`.
    Char { debug: bool },
    /// `{f32}`, `{f32?}` or `{f32.2}`.
    F32 { debug: bool, precision: Option<u16> },
    /// `{f64}`, `{f64?}` or `{f64.2}`.
    F64 { debug: bool, precision: Option<u16> },
}

impl Placeholder {
    fn parse(text: &str) -> Option<Self> {
        let (text, debug) = text.strip_suffix('?').map_or((text, false), |text| (text, true));
        let (name, precision) = match text.split_once('.') {
            Some((name, digits)) => (name, Some(digits.parse().ok()?)),
            None => (text, None),
        };
        Some(match name {
            "" => Self::Unsigned,
            "i" => Self::Signed,
            "x" | "#x" => Self::Hex { prefix: name == "#x" },
            "bool" => Self::Bool,
            "char" => Self::Char { debug },
            "f32" => Self::F32 { debug, precision },
            "f64" => Self::F64 { debug, precision },
            _ => return None,
        })
    }

    fn format(self, bits: u64) -> String {
        fn write(
            value: impl fmt::Debug + fmt::Display,
            debug: bool,
            precision: Option<u16>,
        ) -> String {
            match precision.map(usize::from) {
                Some(digits) => format!("{value:.digits$}"),
                None if debug => format!("{value:?}"),
                None => value.to_string(),
            }
        }
        match self {
            Self::Unsigned => bits.to_string(),
            Self::Signed => bits.cast_signed().to_string(),
            Self::Hex { prefix: true } => format!("{bits:#x}"),
            Self::Hex { prefix: false } => format!("{bits:x}"),
            Self::Bool => (bits != 0).to_string(),
            Self::Char { debug } => {
                write(char::from_u32(bits as u32).unwrap_or_default(), debug, None)
            }
            Self::F32 { debug, precision } => write(f32::from_bits(bits as u32), debug, precision),
            Self::F64 { debug, precision } => write(f64::from_bits(bits), debug, precision),
        }
    }
}

impl fmt::Display for Placeholder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, debug, precision) = match *self {
            Self::Unsigned => ("", false, None),
            Self::Signed => ("i", false, None),
            Self::Hex { prefix } => (if prefix { "#x" } else { "x" }, false, None),
            Self::Bool => ("bool", false, None),
            Self::Char { debug } => ("char", debug, None),
            Self::F32 { debug, precision } => ("f32", debug, precision),
            Self::F64 { debug, precision } => ("f64", debug, precision),
        };
        let precision = precision.map(|digits| format!(".{digits}")).unwrap_or_default();
        write!(f, "{{{name}{precision}{}}}", if debug { "?" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::Placeholder::*;
    use super::*;

    fn message(template: String, values: [u64; 4]) -> String {
        PanicSite { file: String::new(), line: 1, column: 1, template }.message(&values)
    }

    #[test]
    fn values_are_written_as_format_would() {
        let template = format!("{Unsigned} {Signed} {} {Bool}", Hex { prefix: true });
        assert_eq!(
            message(template, [u64::MAX, -3i64 as u64, 255, 1]),
            "18446744073709551615 -3 0xff true"
        );

        let (plain, rounded) =
            (F32 { debug: true, precision: None }, F64 { debug: false, precision: Some(2) });
        let template = format!("{plain} {rounded} {}", Char { debug: true });
        assert_eq!(
            message(template, [2f32.to_bits().into(), 0.126f64.to_bits(), 10, 0]),
            r"2.0 0.13 '\n'"
        );
    }

    #[test]
    fn braces_in_the_text_are_not_placeholders() {
        let template = format!("{}{Unsigned}}}", PanicSite::escape("{} {i} {"));
        assert_eq!(message(template, [7, 0, 0, 0]), "{} {i} {7}");
    }
}
