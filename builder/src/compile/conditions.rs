//! Tells a `cfg` that adds items from one that changes what code does.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::Inputs;
use super::tokens::{is, is_for_tests};
use crate::error::Result;
use crate::files;

pub const ITEMS: &str =
    "async const enum fn impl macro_rules mod static struct trait type union unsafe";

/// What a `cfg` must choose for that to count. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Choice {
    /// What `cfg!` gives, a `const` or a `static`.
    Constants,
    /// A local variable.
    Values,
    /// Any code that stands in for other code.
    Items,
    /// A statement, a field or an arm that is added.
    Statements,
}

/// The first of a crate's files that may compute something else with `cfg` than without it.
pub fn first_choice<'a>(read: &'a Inputs, cfg: &str, choice: Choice) -> Result<Option<&'a Path>> {
    let search = Search::new(cfg, choice);
    for file in read.rust_files() {
        let text = files::read(file)?;
        // What is not made of tokens is not Rust, whatever its name.
        if text.contains(search.value.unwrap_or(search.name))
            && text.parse().is_ok_and(|tokens| search.finds(tokens, true))
        {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

pub struct Search<'a> {
    name: &'a str,
    /// With its quotes.
    value: Option<&'a str>,
    choice: Choice,
}

impl<'a> Search<'a> {
    pub fn of(cfg: &'a str) -> Self {
        Self::new(cfg, Choice::Statements)
    }

    fn new(cfg: &'a str, choice: Choice) -> Self {
        let mut parts = cfg.splitn(2, '=').map(str::trim);
        Self { name: parts.next().unwrap_or(cfg), value: parts.next(), choice }
    }

    fn finds(&self, tokens: TokenStream, is_top_level: bool) -> bool {
        let tokens = Vec::from_iter(tokens);
        (0..tokens.len()).any(|at| match &tokens[at..] {
            [cfg, bang, TokenTree::Group(condition), ..] if is(cfg, "cfg") && is(bang, "!") => {
                self.mention(condition.stream(), false).is_some()
            }
            [hash, TokenTree::Group(attribute), rest @ ..] if is(hash, "#") => {
                let mut words = attribute.stream().into_iter();
                let is_cfg = words.next().is_some_and(|name| is(&name, "cfg"));
                let negated = self.mention(words.collect(), false).filter(|_| is_cfg);
                negated.is_some_and(|negated| self.matters(negated, rest, is_top_level))
            }
            [TokenTree::Group(group), ..] => {
                !is_for_tests(&tokens[..at]) && self.finds(group.stream(), false)
            }
            _ => false,
        })
    }

    /// Whether it matters that the code which `rest` starts with depends on the `cfg`.
    fn matters(&self, negated: bool, rest: &[TokenTree], is_top_level: bool) -> bool {
        // Apart from a feature, one value of a name rules out the others.
        let stands_in = negated || (self.value.is_some() && self.name != "feature");
        let mut words = rest.iter().filter(|token| match token {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            _ => !is(token, "#") && !is(token, "pub"),
        });
        let mut next = || words.next().map(ToString::to_string).unwrap_or_default();
        let (first, second) = (next(), next());
        let needed = match first.as_str() {
            "use" | "extern" => return false,
            "const" | "static" if stands_in && !["fn", "unsafe", "_"].contains(&&*second) => {
                Choice::Constants
            }
            "let" if stands_in => Choice::Values,
            _ if stands_in => Choice::Items,
            _ if is_top_level || ITEMS.split(' ').any(|item| item == first) => return false,
            _ => Choice::Statements,
        };
        self.choice >= needed
    }

    /// If `condition` names the `cfg`, whether it does so under `not`.
    pub fn mention(&self, condition: TokenStream, negated: bool) -> Option<bool> {
        let tokens = Vec::from_iter(condition);
        let mentions = (0..tokens.len()).filter_map(|at| match (&tokens[..=at], self.value) {
            ([.., name, _, value], Some(ours)) if is(name, self.name) && is(value, ours) => {
                Some(negated)
            }
            ([.., name], None) if is(name, self.name) => Some(negated),
            ([before @ .., TokenTree::Group(group)], _) => {
                let is_not = before.last().is_some_and(|name| is(name, "not"));
                self.mention(group.stream(), negated != is_not)
            }
            _ => None,
        });
        mentions.max()
    }
}

#[cfg(test)]
mod tests {
    use super::Choice::*;
    use super::*;

    fn least_choice(source: &str, cfg: &str) -> Option<Choice> {
        let finds = |choice| Search::new(cfg, choice).finds(source.parse().unwrap(), true);
        [Constants, Values, Items, Statements].into_iter().find(|&choice| finds(choice))
    }

    #[test]
    fn only_a_choice_counts() {
        for (source, least) in [
            (r#"#![cfg_attr(not(feature = "x"), no_std)]"#, None),
            (r#"#[cfg(feature = "x")] #[inline] pub(crate) fn extra() {}"#, None),
            (r#"impl A { #[cfg(feature = "x")] pub fn extra() {} }"#, None),
            (r#"#[cfg(feature = "x")] more!(A);"#, None),
            (r#"#[cfg(not(feature = "x"))] use libm::sqrt;"#, None),
            (r#"const N: bool = cfg!(feature = "xy"); // cfg!(feature = "x")"#, None),
            (r#"#[cfg(test)] mod tests { const N: bool = cfg!(feature = "x"); }"#, None),
            (r#"fn f() { #[cfg(feature = "x")] { n += 1; } }"#, Some(Statements)),
            (r#"#[cfg(not(feature = "x"))] const fn root() {}"#, Some(Items)),
            (r#"fn f() { #[cfg(not(feature = "x"))] let n = 1; }"#, Some(Values)),
            (r#"#[test] fn t() {} fn f() { cfg!(any(unix, feature = "x")); }"#, Some(Constants)),
            (r#"mod m { #[cfg(all(not(feature = "x")))] pub const N: u8 = 1; }"#, Some(Constants)),
        ] {
            assert_eq!(least_choice(source, r#"feature="x""#), least, "{source}");
            let bare = source.replace(r#"feature = "x""#, "x");
            assert_eq!(least_choice(&bare, "x"), least, "{bare}");
        }
        let source = r#"#[cfg(width = "32")] const N: u8 = 4;"#;
        assert_eq!(least_choice(source, r#"width="32""#), Some(Constants));
        assert_eq!(least_choice(source, r#"width="64""#), None);
    }
}
