//! Tells a feature that adds items from one that changes what code does.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

const ITEMS: &str =
    "async const enum fn impl macro_rules mod static struct trait type union unsafe";

/// Whether `source` may compute something else with `feature` than without it.
///
/// With `only_values`, other code for the same job does not count, as where a function calls `std`
/// or else `libm`.
pub fn chooses_by(source: TokenStream, feature: &str, only_values: bool) -> bool {
    Search { literal: format!("{feature:?}"), only_values }.finds(source, true)
}

struct Search {
    literal: String,
    only_values: bool,
}

impl Search {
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
            [TokenTree::Group(group), ..] => self.finds(group.stream(), false),
            _ => false,
        })
    }

    /// Whether it matters that the code which `rest` starts with depends on the feature.
    fn matters(&self, negated: bool, rest: &[TokenTree], is_top_level: bool) -> bool {
        let mut words = rest.iter().filter(|token| match token {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            _ => !is(token, "#") && !is(token, "pub"),
        });
        let mut next = || words.next().map(ToString::to_string).unwrap_or_default();
        let (first, second) = (next(), next());
        match first.as_str() {
            "use" | "extern" => false,
            "const" | "static" | "let" if second != "fn" && negated => true,
            _ if self.only_values => false,
            _ => negated || !(is_top_level || ITEMS.split(' ').any(|item| item == first)),
        }
    }

    /// If `condition` names the feature, whether it does so under `not`.
    fn mention(&self, condition: TokenStream, negated: bool) -> Option<bool> {
        let tokens = Vec::from_iter(condition);
        let mentions = (0..tokens.len()).filter_map(|at| match &tokens[..=at] {
            [.., key, _, value] if is(key, "feature") && is(value, &self.literal) => Some(negated),
            [before @ .., TokenTree::Group(group)] => {
                let is_not = before.last().is_some_and(|name| is(name, "not"));
                self.mention(group.stream(), negated != is_not)
            }
            _ => None,
        });
        mentions.max()
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_choice_counts() {
        for (source, in_general, for_values) in [
            (r#"#![cfg_attr(not(feature = "x"), no_std)]"#, false, false),
            (r#"#[cfg(feature = "x")] #[inline] pub(crate) fn extra() {}"#, false, false),
            (r#"impl A { #[cfg(feature = "x")] pub fn extra() {} }"#, false, false),
            (r#"#[cfg(feature = "x")] more!(A);"#, false, false),
            (r#"#[cfg(not(feature = "x"))] use libm::sqrt;"#, false, false),
            (r#"const N: bool = cfg!(feature = "xy"); // cfg!(feature = "x")"#, false, false),
            (r#"#[cfg(not(feature = "x"))] const fn root() {}"#, true, false),
            (r#"fn f() { #[cfg(feature = "x")] { n += 1; } }"#, true, false),
            (r#"fn f() -> bool { cfg!(any(unix, feature = "x")) }"#, true, true),
            (r#"mod m { #[cfg(all(not(feature = "x")))] pub const N: u8 = 1; }"#, true, true),
        ] {
            let found =
                [false, true].map(|only| super::chooses_by(source.parse().unwrap(), "x", only));
            assert_eq!(found, [in_general, for_values], "{source}");
        }
    }
}
