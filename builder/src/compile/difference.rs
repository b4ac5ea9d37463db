//! A feature that only one of the two compilations has, and the `cfg`s that it decides.

use std::collections::BTreeSet;

use proc_macro2::{Group, TokenTree};

use super::conditions::Search;
use super::tokens::is;
use crate::cfg;

/// What rustc sets for the GPU. Each of these names has no other value there.
const TARGET: [(&str, &str); 7] = [
    ("target_arch", "nvptx64"),
    ("target_os", "cuda"),
    ("target_vendor", "nvidia"),
    ("target_endian", "little"),
    ("target_pointer_width", "64"),
    ("target_env", ""),
    ("target_abi", ""),
];
const NEVER_SET: [&str; 6] = ["unix", "windows", "target_family", "test", "doc", "miri"];

/// Which of the two compilations have some code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Both,
    Host,
    Gpu,
}

#[derive(Clone, Copy)]
pub struct Difference<'a> {
    pub name: &'a str,
    /// All of the crate's features on each side.
    pub host: &'a BTreeSet<String>,
    pub gpu: &'a BTreeSet<String>,
}

impl Difference<'_> {
    pub fn is_on_gpu(self) -> bool {
        self.gpu.contains(self.name)
    }

    pub fn cfg(self) -> String {
        format!("feature={:?}", self.name)
    }

    /// The side on which the condition of a `cfg` or a `cfg_attr` holds, if the feature may decide that.
    pub fn side(self, attribute: &Group) -> Option<Side> {
        let [_, TokenTree::Group(arguments)] = &Vec::from_iter(attribute.stream())[..] else {
            return None;
        };
        let negated = Search::of(&self.cfg()).mention(arguments.stream(), false)?;
        let arguments = Vec::from_iter(arguments.stream());
        let condition = arguments.split(|it| is(it, ",")).next()?;
        match [self.host, self.gpu]
            .map(|features| cfg::value(condition, &|it| holds_on_gpu(it, features)))
        {
            // With the host's features, the GPU would have the same code.
            [Some(with_hosts), Some(with_own)] if with_hosts == with_own => None,
            [Some(true), _] | [_, Some(false)] => Some(Side::Host),
            [Some(false), _] | [_, Some(true)] => Some(Side::Gpu),
            _ => Some(if negated == self.is_on_gpu() { Side::Host } else { Side::Gpu }),
        }
    }
}

/// `None` if that depends on something else than the target.
pub fn on_gpu(test: &[TokenTree]) -> Option<bool> {
    holds_on_gpu(test, &BTreeSet::new())
}

/// `None` if that depends on something else than the target and these `features`.
fn holds_on_gpu(test: &[TokenTree], features: &BTreeSet<String>) -> Option<bool> {
    let name = test.first()?.to_string();
    match &test[1..] {
        _ if NEVER_SET.contains(&&*name) => Some(false),
        [_, TokenTree::Literal(value)] => {
            let value = value.to_string();
            let value = value.strip_prefix('"')?.strip_suffix('"')?;
            match &*name {
                "feature" => Some(features.contains(value)),
                "target_feature" => Some(false).filter(|_| !value.starts_with("compute_")),
                _ => TARGET.iter().find(|fact| fact.0 == name).map(|fact| fact.1 == value),
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Side::*;
    use super::*;

    #[test]
    fn a_condition_counts_if_the_feature_would_change_it_on_the_gpu() {
        let [host, gpu] = [&["std", "rng", "both"][..], &["both"]]
            .map(|names| BTreeSet::from_iter(names.iter().map(ToString::to_string)));
        for (condition, side) in [
            ("STD", Some(Host)),
            ("not(STD)", Some(Gpu)),
            (r#"all(STD, feature = "rng")"#, Some(Host)),
            (r#"any(STD, feature = "both")"#, None),
            (r#"all(STD, feature = "neither")"#, None),
            (r#"all(STD, target_arch = "x86_64")"#, None),
            (r#"all(STD, any(unix, target_feature = "avx2"),)"#, None),
            (r#"all(STD, not(target_arch = "wasm32"))"#, Some(Host)),
            (r#"any(not(STD), target_os = "none")"#, Some(Gpu)),
            (r#"all(STD, target_pointer_width = "64")"#, Some(Host)),
            (r#"all(STD, target_has_atomic = "64")"#, Some(Host)),
            ("all(not(STD), set_by_a_script)", Some(Gpu)),
            (r#"feature = "rng""#, None),
        ] {
            let attribute = format!("[cfg({condition})]").replace("STD", r#"feature = "std""#);
            let tokens: proc_macro2::TokenStream = attribute.parse().unwrap();
            let Some(TokenTree::Group(attribute)) = tokens.into_iter().next() else { panic!() };
            let difference = Difference { name: "std", host: &host, gpu: &gpu };
            assert_eq!(difference.side(&attribute), side, "{condition}");
        }
    }
}
