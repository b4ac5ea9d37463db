//! A kernel's PTX or SASS, with the Rust source line above each run of instructions.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

/// The source files that a PTX module names.
pub struct Sources {
    /// By their numbers in the module.
    paths: HashMap<u32, String>,
    texts: HashMap<String, String>,
}

impl Sources {
    pub fn named_in(ptx: &str) -> Self {
        let paths = ptx.lines().filter_map(|line| {
            let (number, path) = line.trim().strip_prefix(".file")?.split_once('"')?;
            Some((number.trim().parse().ok()?, unescape(path.rsplit_once('"')?.0)))
        });
        Self { paths: paths.collect(), texts: HashMap::new() }
    }

    /// The text of a line, or nothing if the file is not on this machine. `file` may be just the
    /// end of a path, as a panic location is.
    pub fn line(&mut self, file: &str, line: u32) -> &str {
        let text = self.texts.entry(file.to_owned()).or_insert_with(|| {
            let path = self.paths.values().find(|path| Path::new(path).ends_with(file));
            fs::read_to_string(path.map_or(file, String::as_str)).unwrap_or_default()
        });
        text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default().trim()
    }
}

/// Undoes the octal escapes that PTX has for bytes outside ASCII.
fn unescape(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let byte = part.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(byte);
        bytes.extend(&part.as_bytes()[if byte.is_some() { 3 } else { 0 }..]);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

enum Item<'a> {
    Position(String, u32),
    Code(&'a str),
}

pub fn ptx(module: &str, symbol: &str, sources: &mut Sources) -> String {
    let header = format!(".entry {symbol}(");
    let function = module.lines().skip_while(|line| !line.contains(&header));
    let body = function.skip_while(|&line| line != "{").skip(1).take_while(|&line| line != "}");
    let items = body.map(str::trim).filter_map(|line| {
        let Some(position) = line.strip_prefix(".loc").filter(|p| p.starts_with([' ', '\t']))
        else {
            let noise = ["//", ".reg", "$L__tmp", "$L__func_"].iter().any(|p| line.starts_with(p));
            return (!noise && !line.is_empty()).then_some(Item::Code(line));
        };
        let mut numbers = position.split_whitespace().map(str::parse);
        let file = sources.paths.get(&numbers.next()?.ok()?)?;
        Some(Item::Position(file.clone(), numbers.next()?.ok()?))
    });
    interleave(items.collect(), sources)
}

pub fn sass(disassembly: &str, symbol: &str, sources: &mut Sources) -> String {
    let header = format!(".text.{symbol}:");
    let function = disassembly.lines().map(str::trim).skip_while(|&line| line != header).skip(1);
    let items = function.take_while(|line| !line.starts_with("//-----")).filter_map(|line| {
        let Some(position) = line.strip_prefix("//## File \"") else {
            return (line.starts_with("/*") || line.ends_with(':')).then_some(Item::Code(line));
        };
        let (file, rest) = position.split_once("\", line ")?;
        Some(Item::Position(unescape(file), rest.split(' ').next()?.parse().ok()?))
    });
    interleave(items.collect(), sources)
}

fn interleave(items: Vec<Item>, sources: &mut Sources) -> String {
    let (mut listing, mut current, mut shown) = (String::new(), None, None);
    for item in items {
        match item {
            // The compiler made this code up; it belongs with what came before.
            Item::Position(_, 0) => {}
            Item::Position(file, line) => current = Some((file, line)),
            Item::Code(label) if label.ends_with(':') => listing += &format!("  {label}\n"),
            Item::Code(code) => {
                if let Some((file, line)) = current.as_ref().filter(|_| current != shown) {
                    let name = Path::new(file).file_name().unwrap_or_default().display();
                    let comment = format!("// {name}:{line}  {}", sources.line(file, *line));
                    listing += &format!("{}\n", comment.trim_end());
                    shown.clone_from(&current);
                }
                listing += &format!("    {}\n", Vec::from_iter(code.split_whitespace()).join(" "));
            }
        }
    }
    listing
}
