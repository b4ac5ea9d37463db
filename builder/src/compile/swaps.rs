//! Finds the code that a feature such as `std` swaps for other code.

use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proc_macro2::{Group, TokenStream, TokenTree};

use super::conditions::ITEMS;
use super::difference::Side;
use super::maths::{self, Maths};
use super::reach::{Code, Swap};
use super::tokens::{first_item, is, is_block, is_cfg, is_for_tests, lines, words};
use super::{Difference, Inputs, additions};
use crate::error::Result;
use crate::files;

const ALL_LINES: RangeInclusive<usize> = 1..=usize::MAX;
/// Importing from these gives what `std` has.
const LIKE_STD: [&str; 4] = ["core", "alloc", "libm", "num_traits"];

pub struct Found {
    pub swaps: Vec<Swap>,
    /// The files that were searched too, though only the host compiles them.
    pub host_files: Vec<PathBuf>,
}

/// The swaps that `feature` makes in a crate.
pub fn find(read: &Inputs, feature: Difference) -> Result<Found> {
    let sources = read.rust_files().map(Source::read).collect::<Result<Vec<_>>>()?;
    let maths = Maths::of(&sources, feature);
    let (mut swaps, mut overrides) = (Vec::new(), Vec::new());
    for source in sources.iter().filter(|it| it.text.contains(&format!("{:?}", feature.name))) {
        let mut scan = Scan { feature, maths, found: Vec::new(), overrides: Vec::new() };
        scan.visit(source.tokens(), Within::default());
        swaps.extend(scan.found.into_iter().map(|it| Swap::new(source.file, it)));
        overrides.append(&mut scan.overrides);
    }
    for source in sources.iter().filter(|it| !overrides.is_empty() && it.text.contains("trait")) {
        let found = defaults(source.tokens(), &overrides, false);
        swaps.extend(found.into_iter().map(|it| Swap::new(source.file, it)));
    }
    let mut found = additions::find(&sources, feature, maths);
    found.swaps.splice(..0, swaps);
    Ok(found)
}

/// A file of Rust. Parsing is slow, so that is done once, and only if it is needed.
pub(super) struct Source<'a> {
    pub file: &'a Path,
    pub text: String,
    tokens: OnceCell<TokenStream>,
}

impl<'a> Source<'a> {
    fn read(file: &'a Path) -> Result<Self> {
        Ok(Self { file, text: files::read(file)?, tokens: OnceCell::new() })
    }

    pub fn tokens(&self) -> TokenStream {
        self.tokens.get_or_init(|| self.text.parse().unwrap_or_default()).clone()
    }
}

#[derive(Clone, Copy, Default)]
struct Within<'a> {
    /// The body of the innermost function.
    function: Option<&'a Group>,
    /// The head of the innermost block, if that is the `impl` of a trait.
    trait_impl: Option<&'a [TokenTree]>,
}

struct Scan<'a> {
    feature: Difference<'a>,
    maths: Maths,
    found: Vec<(usize, Code)>,
    /// The methods of traits that only the host implements, while the GPU takes their defaults.
    overrides: Vec<String>,
}

impl Scan<'_> {
    fn visit(&mut self, tokens: TokenStream, within: Within) {
        let tokens = Vec::from_iter(tokens);
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            let (before, head) = (&tokens[..at], head(&tokens[..at]));
            if before.last().is_some_and(|it| is(it, "#")) {
                self.attribute(group, &tokens, at, within);
            } else if !is_for_tests(before) {
                let has = |word| is_block(token) && head.iter().any(|it| is(it, word));
                let function = if has("fn") { Some(group) } else { within.function };
                let trait_impl = (has("impl") && has("for") && !has("fn")).then_some(head);
                self.visit(group.stream(), Within { function, trait_impl });
            }
        }
    }

    /// It stands `at` that place among the `tokens`.
    fn attribute(&mut self, attribute: &Group, tokens: &[TokenTree], at: usize, within: Within) {
        // As in `cfg_if!`.
        let (is_branch, rest) = (at > 1 && is(&tokens[at - 2], "if"), &tokens[at + 1..]);
        let (text, line) = (attribute.to_string(), attribute.span().start().line);
        let Some(side) = self.feature.side(attribute) else { return };
        let sets_path = !is_cfg(attribute) && text.contains("path");
        if !(sets_path || is_cfg(attribute)) {
            return;
        }
        let code = first_item(rest);
        let body = within.function.map(|body| [TokenTree::from(body.clone())]);
        let (found, swapped) = match (side, within.trait_impl, &body) {
            _ if sets_path => (Code::Crate, code),
            (Side::Gpu, ..) => {
                let Some(found) = own_code(code, within) else { return };
                (found, code)
            }
            _ if is_branch && rest.get(1).is_some_and(|it| is(it, "else")) => {
                (of_branches(&rest[1..]), &rest[1..])
            }
            (_, Some(head), _) if self.maths.covers(head) => return,
            (_, Some(_), _) => return self.overrides.extend(words(code)),
            (_, _, Some(body)) if is_statement(code) && !self.maths.covers(code) => {
                (Code::Lines(lines(body)), &body[..])
            }
            _ => return,
        };
        let has_twin = || match (is_branch, rest) {
            (true, [own, word, other, ..]) if is(word, "else") && is_block(other) => {
                self.maths.is_all_that_differs([own, other].map(std::slice::from_ref))
            }
            _ => self.others(tokens, side).any(|it| self.maths.is_all_that_differs([code, it])),
        };
        let is_chosen = [&tokens[at..=at], swapped].iter().any(|it| self.maths.is_chosen_for(it));
        // Two versions of one function can be compared, whatever has been chosen.
        let is_version =
            |other| function_name(code).is_some_and(|it| Some(it) == function_name(other));
        if (!is_chosen || self.others(tokens, side).any(is_version)) && !has_twin() {
            self.found.push((line, found));
        }
    }

    /// The items and statements among `tokens` that only the other side than this has.
    fn others<'t>(
        &self,
        tokens: &'t [TokenTree],
        side: Side,
    ) -> impl Iterator<Item = &'t [TokenTree]> {
        (0..tokens.len()).filter_map(move |at| match &tokens[at..] {
            [hash, TokenTree::Group(attribute), rest @ ..]
                if is(hash, "#") && is_cfg(attribute) =>
            {
                self.feature.side(attribute).filter(|&it| it != side).map(|_| first_item(rest))
            }
            _ => None,
        })
    }
}

fn function_name(code: &[TokenTree]) -> Option<String> {
    code.iter().skip_while(|it| !is(it, "fn")).nth(1).map(ToString::to_string)
}

/// The code of an item or a statement that only the GPU has.
fn own_code(code: &[TokenTree], within: Within) -> Option<Code> {
    let has = |word| code.iter().any(|it| is(it, word));
    let after = |word| code.iter().skip_while(|it| !is(it, word)).nth(1).map(ToString::to_string);
    Some(match code.last()? {
        _ if has("extern") && has("crate") => return None,
        _ if has("use") && LIKE_STD.into_iter().any(has) && !misnames_libm(code) => return None,
        _ if has("use") => match within.function {
            Some(body) => Code::Lines(lines(&[body.clone().into()])),
            None if has("pub") => Code::Crate,
            None => Code::Lines(ALL_LINES),
        },
        last if has("mod") && is(last, ";") => match words(code).contains(&"path".into()) {
            true => Code::Crate,
            false => Code::Module(after("mod")?),
        },
        _ if after("const").is_some_and(|it| it == "fn") => Code::Unseen,
        _ if has("macro_rules") && words(code).contains(&"macro_export".into()) => {
            Code::Macro(code.iter().skip_while(|it| !is(it, "macro_rules")).nth(2)?.to_string())
        }
        // What an alias or a macro makes has its lines elsewhere.
        _ if has("type") => Code::Crate,
        _ if !has("macro_rules") && has("!") && !has("fn") && within.function.is_none() => {
            Code::Crate
        }
        _ => Code::Lines(lines(code)),
    })
}

/// Whether an import gives a function of `libm` the name of another.
fn misnames_libm(import: &[TokenTree]) -> bool {
    let words = words(import);
    let is_wrong = |it: &[String]| it[1] == "as" && maths::method(&it[0]) != maths::method(&it[2]);
    words.contains(&"libm".into()) && words.windows(3).any(is_wrong)
}

/// The code in a macro's input, such as the later branches of a `cfg_if!`.
pub(super) fn of_branches(branches: &[TokenTree]) -> Code {
    let words = words(branches);
    let leads_out =
        |pair: &[String]| pair[0] == "mod" || (pair[0] == "use" && !LIKE_STD.contains(&&*pair[1]));
    if words.windows(2).any(leads_out) { Code::Crate } else { Code::Lines(lines(branches)) }
}

/// The bodies that traits give to the methods with these `names`.
fn defaults(tokens: TokenStream, names: &[String], is_trait: bool) -> Vec<(usize, Code)> {
    let (tokens, mut found) = (Vec::from_iter(tokens), Vec::new());
    for (at, token) in tokens.iter().enumerate().filter(|it| is_block(it.1)) {
        let (TokenTree::Group(body), head) = (token, head(&tokens[..at])) else { continue };
        if is_trait && function_name(head).is_some_and(|name| names.contains(&name)) {
            found.push((body.span().start().line, Code::Lines(lines(&tokens[at..=at]))));
        }
        found.extend(defaults(body.stream(), names, head.iter().any(|it| is(it, "trait"))));
    }
    found
}

/// Whether `code` may compute something. A macro's call is taken to print or to assert.
fn is_statement(code: &[TokenTree]) -> bool {
    let is_call = matches!(code, [.., bang, TokenTree::Group(_), end] if is(bang, "!") && is(end, ";"))
        && !code.iter().any(|it| is(it, "=") || is(it, "return"));
    let is_item =
        |it: &TokenTree| ITEMS.split(' ').chain(["use", "extern"]).any(|word| is(it, word));
    let is_unsafe_block = matches!(code, [word, block] if is(word, "unsafe") && is_block(block));
    is_unsafe_block || !(is_call || code.iter().any(is_item))
}

/// The tokens since the end of the last item or statement.
fn head(before: &[TokenTree]) -> &[TokenTree] {
    before.rsplit(|it| is(it, ";") || is_block(it)).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Code::*;
    use super::*;

    /// In `source`, `ON` and `OFF` stand for the attributes.
    fn swaps(source: &str, on_gpu: bool) -> Vec<Code> {
        let folder = tempfile::tempdir().unwrap();
        let (file, on) = (folder.path().join("lib.rs"), r#"feature = "std""#);
        let source = source.replace("OFF", "#[cfg(not(STD))]").replace("ON", "#[cfg(STD)]");
        std::fs::write(&file, source.replace("STD", on)).unwrap();
        std::fs::write(folder.path().join("guards.rs"), "impl Drop for Guard {}").unwrap();
        let read = Inputs { files: [file].into(), ..Inputs::default() };
        let has_libm = source.contains("// has libm");
        let features = |has_std: bool| {
            let names = [("std", has_std), ("libm", has_libm)].into_iter().filter(|it| it.1);
            BTreeSet::from_iter(names.map(|it| it.0.to_owned()))
        };
        let feature = Difference { name: "std", host: &features(!on_gpu), gpu: &features(on_gpu) };
        find(&read, feature).unwrap().swaps.into_iter().map(|swap| swap.code).collect()
    }

    #[test]
    fn each_way_to_swap_code_is_found() {
        for (source, code) in [
            ("ON fn f() {}\nOFF fn f() {\n}\nfn g() {}", Lines(2..=3)),
            ("OFF impl A {\n}\nimpl B {}", Lines(1..=2)),
            ("fn f() {\nON return 1;\n2\n}\nfn g() {}", Lines(1..=4)),
            ("fn f() {\nON unsafe { n += 1 }\n}", Lines(1..=3)),
            ("fn f() {\nOFF if a {} else {\n}\n2\n}", Lines(2..=3)),
            ("cfg_if! { if ON { fn f() {} }\nelse { fn f() {}\n} }", Lines(2..=3)),
            ("cfg_if! { if ON { mod a; } else { mod b; } }", Crate),
            ("trait T { fn a() {}\nfn b() {} }\nimpl T for u8 { ON forward! { b } }", Lines(2..=2)),
            ("OFF mod soft;", Module("soft".into())),
            (r#"#[cfg_attr(STD, path = "a.rs")] mod b;"#, Crate),
            ("OFF use micromath::F32Ext;", Lines(ALL_LINES)),
            ("OFF pub use soft::{f, g};", Crate),
            ("OFF type Real = f32;", Crate),
            ("OFF define!(f);", Crate),
            ("OFF pub const fn f() {}", Unseen),
            ("OFF #[macro_export] macro_rules! m { () => {} }", Macro("m".into())),
            ("mod libm {} ON fn f() { x.sin() } OFF fn f() { libm::sinf(x) }", Lines(1..=1)),
            ("ON fn f() { x.round() } OFF fn f() { libm::rintf(x) }", Lines(1..=1)),
            ("ON fn f() { x.log10() } OFF fn f() { libm::log(x) }", Lines(1..=1)),
            ("ON fn f() { x.sqrt() + 1.0 } OFF fn f() { libm::sqrtf(x) + 2.0 }", Lines(1..=1)),
            ("ON fn f() { a + b.sqrt() } OFF fn f() { libm::sqrtf(a + b) }", Lines(1..=1)),
            ("ON fn f() { y.atan2(x) } OFF fn f() { libm::atan2(x, y) }", Lines(1..=1)),
            ("ON fn f() { x.round() } OFF fn f() { libm::rintf(x) } // has libm", Lines(1..=1)),
            ("OFF use libm::logf as log10;", Lines(ALL_LINES)),
            ("OFF fn f() -> f32 { 1.0 } // has libm", Lines(1..=1)),
            ("fn f() -> u8 { ON return 1; 2 } // has libm", Lines(1..=1)),
            (r#"#[cfg(any(not(STD), target_os = "none"))] fn f() {}"#, Lines(1..=1)),
        ] {
            assert_eq!(swaps(source, false), [code], "{source}");
        }
        assert_eq!(swaps("OFF fn f() {}\nON fn f() {}", true), [Lines(2..=2)]);
    }

    #[test]
    fn an_addition_may_change_the_code_around_it() {
        let gate = "macro_rules! gate { ($($i:item)*) => { $(SIDE #[doc = \"\"] $i)* } }\n";
        let (on, off) = (gate.replace("SIDE", "ON"), gate.replace("SIDE", "OFF"));
        let default = "trait T { fn k(&self) {} } impl<U> T for A<U> {}\n";
        let of_a = || Method { owner: Some("A".into()), name: "k".into() };
        let of_any = || Method { owner: None, name: "k".into() };
        for (source, code) in [
            ("const T: &[u8] = &[1, ON 2, 3];", Crate),
            ("pub static T: (u8, [u8; 2]) = (0, [ON 1, 2]);", Crate),
            ("enum E { A, ON Io, /** B. */ B }", Crate),
            ("enum E { A, ON Io(io::Error) }", Measure("E".into())),
            ("struct A { ON b: u64 }", Type("A".into())),
            ("#[cfg_attr(STD, repr(align(16)))] struct A;", Measure("A".into())),
            ("struct G<'a>(&'a u8); ON impl<'a> core::ops::Drop for G<'a> {}", Crate),
            ("struct Guard; ON pub(crate) mod guards;", Crate),
            ("OFF use core::cmp::min as m; ON use std::cmp::max as m;", Crate),
            ("mod a { pub const N: u8 = 1; } use a::*; ON const N: u8 = 2;", Crate),
            ("use other::*; ON const N: u8 = 2;", Constant("N".into())),
            ("use core::f32::consts::*; ON const PI: f32 = 3.0;", Crate),
            ("ON impl A { const N: u8 = 2; }", Constant("N".into())),
            ("impl other::T for A { ON const N: u8 = 2; }", Constant("N".into())),
            ("\nimpl Iterator for I { ON fn nth() {} }", Lines(2..=2)),
            (&format!("{default}ON impl<U: Fn() -> u8> A<U> {{ pub fn k(&self) {{}} }}"), of_a()),
            (&format!("{on}{default}gate! {{ impl A<u8> {{ fn k(&self) {{}} }} }}"), of_a()),
            (&format!("{off}gate! {{ fn f() {{}} }}"), Lines(2..=2)),
            ("impl A { ON fn k() {} }", of_a()),
            ("impl A { ON fn k(&self) {} } impl Deref for A {}", of_any()),
            ("ON trait T { fn k(self) {} } ON impl T for A {}", of_a()),
            ("trait T { ON fn k(self) {} } impl<U: Copy> T for U {}", of_any()),
            ("use other::*; ON fn g() {}", Function("g".into())),
            ("ON pub fn drop() {}", Function("drop".into())),
            ("use {a::*, b}; ON use std::cmp::{min, max};", Function("max".into())),
            ("ON impl T for A { fn k() {} }\nimpl<'a> T for &'a A { fn k() {} }", of_a()),
        ] {
            assert!(swaps(source, false).contains(&code), "{source}");
        }
    }

    #[test]
    fn what_gives_the_same_answers_is_no_swap() {
        for source in [
            "#![cfg_attr(not(STD), no_std)] ON extern crate std; OFF extern crate alloc;",
            "ON impl Error for E {} ON impl io::Read for A { fn read(&self) {} } ON mod io;",
            "OFF use alloc::vec::Vec; OFF use num_traits::Float;",
            "ON fn f() { (a + b).ln().powf(c) } OFF #[inline] fn f() { libm::powf(libm::logf(a + b), c) }",
            "fn f() { ON return f64::abs(x); OFF return libm::fabs(x); }",
            "cfg_if! { if ON { x.sqrt() } else { libm::Libm::sqrt(x) } }",
            "OFF use libm::{logf as ln, sqrt};",
            "ON fn f() { x.round() } OFF fn f() { libm::roundf(x) } // has libm",
            r#"#[cfg(all(not(STD), feature = "libm"))] impl Float for f32 {} // has libm"#,
            "impl A { ON fn root(x: f32) { x.sqrt() } OFF fn root(x: f32) { libm::sqrtf(x) } }",
            "fn f() { ON if is::<f32>() { return fast() } slow() } // has libm",
            r#"cfg_if! { if #[cfg(all(STD, target_arch = "x86"))] { a() } else { b() } }"#,
            r#"fn f() { ON std::println!("{n}"); ON use std::fmt; }"#,
            "#[cfg_attr(STD, derive(Hash))] struct A { a: u8 }",
            "#[cfg(test)] mod tests { OFF fn f() {} }",
            "enum F { A, ON B } enum G { ON A, B = 1 }",
            "use a::*; fn sum() {} ON mod read { use b::sum; fn sum() {} }",
            "ON struct File; ON impl Drop for File {}",
            "OFF use core as c; OFF use core::fmt::Result as R; ON use std::fmt::Result as R;",
            "ON struct B; ON impl B { fn new() {} } ON fn g() {} mod a { fn g() {} }",
            "ON impl From<io::Error> for E { fn from() {} } impl From<u8> for E { fn from() {} }",
        ] {
            assert_eq!(swaps(source, false), [], "{source}");
        }
    }
}
