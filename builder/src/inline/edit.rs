//! The text of one node as the GPU gets it. Edits keep each token on its line.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::env;
use std::ops::Range;

use proc_macro2::{Group, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use warpsmith_compiler::REFUSAL;

use super::cfg;
use super::tokens::{Attribute, is, macro_call, walk};
use super::tree::{Kind, Tree};

/// The derives that a type keeps if it is not marked for the GPU.
const DERIVES: &str = "AnyBitPattern Clone Copy Debug Default Eq Hash NoUninit Ord PartialEq \
                       PartialOrd Plain Pod Zeroable";
/// The attributes of such a type that belong to no other derive.
const ATTRIBUTES: &str = "cfg cfg_attr default derive doc non_exhaustive repr";

type Edits = Vec<(Range<usize>, String)>;

/// What a trait or an `impl` goes without.
#[derive(Clone, Default)]
pub struct Cuts {
    pub methods: BTreeSet<String>,
    /// If the other methods lose their bodies: why. The build fails if a kernel reaches one.
    pub bodies: Option<String>,
}

/// The node's source with the `cuts`; with `is_public`, visible to every crate.
pub fn text(tree: &Tree, index: usize, is_public: bool, cuts: &Cuts) -> String {
    let (node, source) = (&tree.nodes[index], &tree.file_of(index).text);
    let blank = |tokens: &[TokenTree]| {
        let space = |letter| if letter == '\n' { letter } else { ' ' };
        (range(tokens), source[range(tokens)].chars().map(space).collect())
    };
    let (mut edits, mut tokens) = (Edits::new(), &node.tokens[..]);
    for attribute in Attribute::all(tokens) {
        // Of a module or an import, only what bears on names is kept.
        let is_needless =
            matches!(node.kind, Kind::Module { .. } | Kind::Import { .. } | Kind::Glob { .. })
                && !["cfg", "gpu", "macro_use"].contains(&&*attribute.name);
        edits.extend(is_needless.then(|| blank(attribute.tokens)));
    }
    let start = 2 * Attribute::all(tokens).count();
    if is_public && let Some(first) = tokens.get(start) {
        match &tokens[start..] {
            [word, limit @ TokenTree::Group(_), ..] if is(word, "pub") => {
                edits.push(blank(std::slice::from_ref(limit)));
            }
            [word, ..] if is(word, "pub") => {}
            _ => edits.push((
                first.span().byte_range().start..first.span().byte_range().start,
                "pub ".into(),
            )),
        }
    }
    match &node.kind {
        Kind::Import { spelling, .. } | Kind::Glob { spelling, .. } => {
            tokens =
                &tokens[..=tokens.iter().position(|token| is(token, "use")).expect("it is one")];
            let end = range(tokens).end;
            edits.push((end..end, format!(" {spelling};")));
        }
        Kind::Type { .. } if !node.is_root => walk(tokens, &mut |rest| {
            let Some(attribute) = Attribute::at(rest) else { return true };
            edits.extend(foreign_parts(&attribute).iter().map(|tokens| blank(tokens)));
            false
        }),
        _ if cuts.methods.is_empty() && cuts.bodies.is_none() => {}
        _ => {
            let Some(TokenTree::Group(body)) = tokens.last() else {
                unreachable!("it has methods")
            };
            let methods = |input: ParseStream| {
                let mut all = Vec::new();
                while !input.is_empty() {
                    match input.fork().parse::<syn::TraitItemFn>().is_ok() {
                        true => all.push(input.parse::<syn::TraitItemFn>()?),
                        false => _ = input.parse::<TokenTree>()?,
                    }
                }
                Ok(all)
            };
            for method in methods.parse2(body.stream()).unwrap_or_default() {
                let name = method.sig.ident.unraw().to_string();
                if cuts.methods.contains(&name) {
                    edits.push(blank(&Vec::from_iter(method.to_token_stream())));
                } else if let (Some(reason), Some(block)) = (&cuts.bodies, &method.default) {
                    let (range, spaces): (_, String) =
                        blank(&Vec::from_iter(block.to_token_stream()));
                    edits.push((range, refusal(&name, reason) + &spaces.replace(' ', "")));
                }
            }
        }
    }
    walk(tokens, &mut |rest| {
        edits.extend(relocation(tree, index, rest));
        for condition in cfg::conditions(rest).iter().filter(|it| !it.is_empty()) {
            let Some(holds) = tree.crates[tree.crate_of(index)].cfgs.decide(condition) else {
                continue;
            };
            let (range, spaces): (_, String) = blank(condition);
            edits.push((
                range,
                format!("{holds}{}", spaces.replacen(' ', "", holds.to_string().len())),
            ));
        }
        true
    });

    edits.sort_by_key(|(range, _)| (range.start, range.start != range.end, Reverse(range.end)));
    let (mut text, whole) = (String::new(), range(tokens));
    let mut done = whole.start;
    for (range, replacement) in edits {
        if range.start >= done {
            text.extend([&source[done..range.start], &replacement]);
            done = range.end;
        }
    }
    text + &source[done..whole.end]
}

/// A body for the method `name`, whose call the compiler refuses.
fn refusal(name: &str, reason: &str) -> String {
    let symbol = format!("{REFUSAL}`{name}`, which stays on the host, because {reason}");
    format!(
        "{{ unsafe extern \"C\" {{ #[link_name = {symbol:?}] safe fn __refused() -> !; }} __refused() }}"
    )
}

fn range(tokens: &[TokenTree]) -> Range<usize> {
    tokens[0].span().byte_range().start..tokens[tokens.len() - 1].span().byte_range().end
}

/// The tokens of an attribute that belong to the host's derives.
fn foreign_parts(attribute: &Attribute) -> Vec<Vec<TokenTree>> {
    let has = |list: &str, name: &str| list.split(' ').any(|known| known == name);
    let arguments = Vec::from_iter(attribute.arguments.iter().flat_map(Group::stream));
    let is_foreign = |entry: &[TokenTree], list| {
        let name = entry.iter().rfind(|token| matches!(token, TokenTree::Ident(_)));
        name.is_some_and(|name| !has(list, &name.to_string()))
    };
    let entries = arguments.split_inclusive(|token| is(token, ","));
    match attribute.name.as_str() {
        "derive" => entries.filter(|entry| is_foreign(entry, DERIVES)).map(Vec::from).collect(),
        "cfg_attr" => {
            let parts = entries.skip(1).flat_map(|entry| match entry {
                [name, TokenTree::Group(list), ..] if is(name, "derive") => {
                    let arguments = Some(list.clone());
                    foreign_parts(&Attribute { tokens: entry, name: "derive".into(), arguments })
                }
                _ => Vec::from_iter(is_foreign(entry, ATTRIBUTES).then(|| entry.to_vec())),
            });
            parts.collect()
        }
        name => Vec::from_iter((!has(ATTRIBUTES, name)).then(|| attribute.tokens.to_vec())),
    }
}

/// Has a macro call that depends on its file's place or its package give what it gives the host.
fn relocation(tree: &Tree, node: usize, tokens: &[TokenTree]) -> Option<(Range<usize>, String)> {
    let (name, arguments) = macro_call(tokens)?;
    let first = [arguments.stream().into_iter().next()?];
    let value = syn::parse2::<syn::LitStr>(first[0].clone().into()).ok()?.value();
    let (file, krate) = (tree.file_of(node), &tree.crates[tree.crate_of(node)]);
    match name.as_str() {
        "include" | "include_bytes" | "include_str" => {
            Some((range(&first), format!("{:?}", file.path.with_file_name("").join(value))))
        }
        "option_env" if value.starts_with("CARGO_") || value == "OUT_DIR" => {
            let own = env::var(&value).ok().filter(|_| krate.package == tree.crates[0].package);
            Some((range(&tokens[..3]), format!("{{ const V: Option<&str> = {own:?}; V }}")))
        }
        "env" if value == "CARGO_MANIFEST_DIR" => {
            Some((range(&tokens[..3]), format!("{:?}", krate.dir)))
        }
        "env" if value.starts_with("CARGO_") || value == "OUT_DIR" => {
            // Only this package's variables are known, and another's must not be given for them.
            let own = env::var(&value).ok().filter(|_| krate.package == tree.crates[0].package);
            let missing = || {
                format!("compile_error!(\"GPU code cannot read {} here\")", value.escape_debug())
            };
            Some((range(&tokens[..3]), own.map_or_else(missing, |value| format!("{value:?}"))))
        }
        _ => None,
    }
}
