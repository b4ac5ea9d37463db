//! The items of a file, as the words that each uses and the names that it gives.

use std::ops::RangeInclusive;

use proc_macro2::{TokenStream, TokenTree};

use crate::compile::tokens::{
    first_item, is, is_block, leaves, lines, marks_test, past_attributes, words,
};

/// The macro that stands for a `gpu!` closure.
const CLOSURE: &str = "gpu_closure_body";

pub struct Item {
    pub lines: RangeInclusive<usize>,
    /// Those in it, and in the head of the `impl` or the trait around it.
    pub words: Vec<String>,
    /// The names by which other code may use it and have no line of it. `None` if they are not known.
    pub names: Option<Vec<String>>,
    pub is_import: bool,
}

pub fn read(source: &str) -> Vec<Item> {
    let mut items = Vec::new();
    visit(source.parse().unwrap_or_default(), &[], &mut items);
    items
}

/// The constants and types of each trait that is called `name` in these `sources`.
pub fn constants_of_trait(sources: &[String], name: &str) -> Vec<String> {
    let head = ["trait", name];
    let sources = sources.iter().filter(|text| text.contains(&head.join(" ")));
    let members =
        sources.flat_map(|text| read(text)).filter(|it| it.words.windows(2).any(|it| it == head));
    members.flat_map(|it| it.names).flatten().collect()
}

fn visit(source: TokenStream, outer: &[String], items: &mut Vec<Item>) {
    let source = Vec::from_iter(source);
    let mut rest = &source[..];
    while let code @ [.., last] = first_item(past_attributes(rest)) {
        let (all, after) = rest.split_at(rest.len() - past_attributes(rest).len() + code.len());
        rest = after;
        if all[..all.len() - code.len()].iter().any(marks_test) {
            continue;
        }
        let head = code.split(|it| is_block(it) || is(it, "=")).next().unwrap_or_default();
        let kinds = [
            "fn",
            "impl",
            "trait",
            "mod",
            "use",
            "crate",
            "struct",
            "enum",
            "union",
            "type",
            "macro_rules",
        ];
        let find =
            |kinds: &[&str]| head.iter().position(|it| kinds.iter().any(|kind| is(it, kind)));
        let constant = find(&["const", "static"])
            .filter(|&at| head[at..].iter().take(4).any(|it| is(it, ":")));
        let start = [constant, find(&kinds)].into_iter().flatten().min();
        let kind = start.map(|at| head[at].to_string()).unwrap_or_default();
        let name = || words(&head[start.unwrap_or(0) + 1..]).into_iter().find(|it| it != "mut");
        let names = match (&*kind, last) {
            ("impl" | "trait" | "mod", TokenTree::Group(body)) => {
                let around = if kind == "mod" { Vec::new() } else { words(head) };
                visit(body.stream(), &around, items);
                continue;
            }
            // The builder's copy of a host function holds nothing but its closures.
            ("fn", TokenTree::Group(body)) if words(code).contains(&CLOSURE.into()) => {
                visit(body.stream(), outer, items);
                continue;
            }
            ("", _) if words(head).contains(&CLOSURE.into()) => Some(Vec::new()),
            ("fn", _) if find(&["const"]).is_none_or(|at| Some(at) > start) => Some(Vec::new()),
            ("use" | "crate", _) if words(all).contains(&"macro_use".into()) => None,
            ("use" | "crate", _) => {
                let names = leaves(code);
                let names = names.into_iter().filter(|it| it != "_");
                // In a list, `self` stands for a word before it.
                let names = names.flat_map(|it| if it == "self" { words(code) } else { vec![it] });
                let names = Vec::from_iter(
                    names.filter(|it| !["pub", "use", "self", "crate", "super"].contains(&&**it)),
                );
                Some(names).filter(|names| !names.contains(&"*".into()))
            }
            // A macro's call may declare anything.
            ("", _) => None,
            _ => Some(Vec::from_iter(name().filter(|it| it != "_"))),
        };
        let words = [outer, &words(all)].concat();
        items.push(Item { lines: lines(all), words, names, is_import: kind == "use" });
    }
}
