//! Finds what a feature adds that changes the meaning of the code around it: a variant that renumbers
//! others, a `Drop`, or a name that hides another.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::conditions::{Search, is, marks_test};
use super::swaps::{Code, Source, Swap, first_item, is_block, lines, of_branches, words};

const KINDS: [&str; 9] =
    ["fn", "impl", "trait", "mod", "struct", "enum", "use", "static", "macro_rules"];

/// Which of the two compilations have an item.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Both,
    Host,
    Gpu,
}

struct Item {
    file: PathBuf,
    lines: RangeInclusive<usize>,
    side: Side,
    /// One of [`KINDS`], `const`, or else nothing.
    kind: &'static str,
    /// For an `impl`, that of its type.
    name: String,
    /// The trait of an `impl`, with its arguments.
    implements: Option<String>,
    /// The `impl` or the trait that it stands in.
    parent: Option<usize>,
    /// Without its attributes.
    tokens: Vec<TokenTree>,
    /// Whether the feature gives it a `repr`.
    is_realigned: bool,
}

struct Items<'a> {
    search: Search<'a>,
    on_gpu: bool,
    /// The macros that give their input to one side alone, as a crate's own `cfg_std!` does.
    gates: Vec<(String, Side)>,
    all: Vec<Item>,
    swaps: Vec<Swap>,
}

/// The swaps among a crate's `sources`, whose feature `name` is on only for the GPU, or only for the host.
pub fn find(sources: &[Source], cfg: &str, name: &str, on_gpu: bool) -> Vec<Swap> {
    let (gates, all, swaps) = Default::default();
    let mut items = Items { search: Search::of(cfg), on_gpu, gates, all, swaps };
    // Each round takes only the files that have one of its words.
    let mut unread = Vec::from_iter(sources);
    let mut parse = |words: &[String]| {
        let wanted =
            unread.extract_if(.., |source| words.iter().any(|it| source.text.contains(it)));
        Vec::from_iter(wanted.map(|source| (source.file, source.tokens())))
    };
    let mut files = parse(&[format!("{name:?}")]);
    files.iter().for_each(|(_, tokens)| items.find_gates(tokens.clone()));
    files.extend(parse(&Vec::from_iter(items.gates.iter().map(|gate| gate.0.clone() + "!"))));
    files.into_iter().for_each(|(file, tokens)| items.read(file, tokens, Side::Both, None));
    let hidden = items.all.iter().filter(|item| item.side == Side::Host).flat_map(Item::names);
    let hidden = Vec::from_iter(hidden.flat_map(|it| [format!("fn {it}"), format!("const {it}")]));
    parse(&hidden).into_iter().for_each(|(file, all)| items.read(file, all, Side::Both, None));

    let is_measured = |name: &str| {
        let calls = ["size_of", "align_of"].map(|call| format!("{call}::<{name}"));
        sources.iter().any(|source| calls.iter().any(|call| source.text.contains(call)))
    };
    let changes = items.all.iter().flat_map(|item| {
        let codes = items.changed_by(item, is_measured).into_iter();
        codes.map(|code| Swap::new(&item.file, (*item.lines.start(), code)))
    });
    let changes = Vec::from_iter(changes);
    items.swaps.into_iter().chain(changes).collect()
}

impl Items<'_> {
    /// The side that an attribute keeps its item to, if it is a `cfg` of the feature.
    fn side(&self, attribute: &Group) -> Option<Side> {
        let negated = self.search.mention(attribute.stream(), false)?;
        let is_cfg = attribute.stream().into_iter().next().is_some_and(|it| is(&it, "cfg"));
        let side = if negated == self.on_gpu { Side::Host } else { Side::Gpu };
        // With or without the feature, another processor takes other code.
        (is_cfg && !attribute.to_string().contains("target_")).then_some(side)
    }

    fn find_gates(&mut self, tokens: TokenStream) {
        for window in Vec::from_iter(tokens).windows(4) {
            match window {
                [word, _, name, TokenTree::Group(rules)] if is(word, "macro_rules") => {
                    self.gates.extend(self.gate(rules).map(|side| (name.to_string(), side)));
                }
                [word, _, TokenTree::Group(body), _] | [_, word, _, TokenTree::Group(body)]
                    if is(word, "mod") =>
                {
                    self.find_gates(body.stream());
                }
                _ => {}
            }
        }
    }

    /// The side of a `cfg` in `rules` that stands right before the macro's input.
    fn gate(&self, rules: &Group) -> Option<Side> {
        let tokens = Vec::from_iter(rules.stream());
        (0..tokens.len()).find_map(|at| match (&tokens[at], attribute(&tokens[at..])) {
            (TokenTree::Group(inner), _) => self.gate(inner),
            (_, Some(found))
                if past_attributes(&tokens[at..]).first().is_some_and(|it| is(it, "$")) =>
            {
                self.side(found)
            }
            _ => None,
        })
    }

    fn read(&mut self, file: &Path, tokens: TokenStream, outer: Side, parent: Option<usize>) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while let code @ [_, ..] = first_item(past_attributes(rest)) {
            let (attributes, after) = rest.split_at(rest.len() - past_attributes(rest).len());
            rest = &after[code.len()..];
            if attributes.iter().any(marks_test) {
                continue;
            }
            let attributes = Vec::from_iter(attributes.iter().filter_map(group));
            let own = attributes.iter().find_map(|it| self.side(it));
            let mut side = own.filter(|_| outer == Side::Both).unwrap_or(outer);
            let is_realigned = attributes.iter().any(|it| {
                self.search.mention(it.stream(), false).is_some()
                    && words(&[(*it).clone().into()]).contains(&"repr".into())
            });
            let item = Item::new(file, code, (side, parent), is_realigned);
            let (kind, index) = (item.kind, self.all.len());
            self.all.push(item);
            let apart = (kind == "mod" && side == Side::Host && is(&code[code.len() - 1], ";"))
                .then(|| module_file(file, &self.all[index].name));
            let (file, body) = match (&apart, code.iter().rev().take(2).find_map(group)) {
                (Some(Some((file, tokens))), _) => (&**file, tokens.clone()),
                (_, Some(body)) => (file, body.stream()),
                _ => continue,
            };
            let gate = self.gates.iter().find(|gate| is(&code[0], &gate.0)).map(|gate| gate.1);
            if let Some(gate) = gate.filter(|_| side == Side::Both) {
                side = gate;
                if side == Side::Gpu && !words(code).contains(&"libm".into()) {
                    let found = of_branches(code);
                    self.swaps.push(Swap::new(file, (*lines(code).start(), found)));
                }
            }
            match kind {
                "impl" | "trait" => self.read(file, body, side, Some(index)),
                _ if kind == "mod" || gate.is_some() => self.read(file, body, side, parent),
                _ => {}
            }
            // The names in a module of the host's hide none outside it.
            if kind == "mod" && side == Side::Host {
                let inside = self.all[index..].iter_mut().filter(|it| it.parent.is_none());
                inside.filter(|it| !it.names().is_empty()).for_each(|it| it.kind = "");
            }
        }
    }

    /// The code that means something else on the GPU because of `item`.
    fn changed_by(&self, item: &Item, is_measured: impl Fn(&str) -> bool) -> Vec<Code> {
        let changes_all = match (item.side, item.kind) {
            (Side::Both, "enum") if self.renumbers(item) => true,
            (Side::Both, "struct" | "enum") => {
                (item.is_realigned || self.has_cfg(&item.tokens)) && is_measured(&item.name)
            }
            (Side::Both, "const" | "static") => self.has_cfg(&item.tokens),
            (Side::Host, "impl") => {
                let is_defined = |it: &Item| it.name == item.name && it.kind != "impl";
                item.implements.as_ref().is_some_and(|it| it.ends_with("Drop"))
                    && !self.all.iter().any(|it| it.side == Side::Host && is_defined(it))
            }
            (Side::Gpu, "use") => self.renames_another(item),
            _ => false,
        };
        match item.side {
            _ if changes_all => vec![Code::Crate],
            Side::Host => self.hidden_by(item),
            _ => Vec::new(),
        }
    }

    fn has_cfg(&self, tokens: &[TokenTree]) -> bool {
        (0..tokens.len()).any(|at| match &tokens[at] {
            TokenTree::Group(inner) => self.has_cfg(&Vec::from_iter(inner.stream())),
            _ => attribute(&tokens[at..]).is_some_and(|it| self.side(it).is_some()),
        })
    }

    /// Whether `as` gives another number for one of an enum's variants.
    fn renumbers(&self, item: &Item) -> bool {
        let body =
            Vec::from_iter(item.tokens.last().and_then(group).into_iter().flat_map(Group::stream));
        let variants = Vec::from_iter(body.split(|it| is(it, ",")).filter(|it| !it.is_empty()));
        let is_bare = |variant: &[TokenTree]| past_attributes(variant).len() == 1;
        let has_fields = |variant: &&[_]| past_attributes(variant).get(1).and_then(group).is_some();
        let is_moved = |pair: &[&[TokenTree]]| {
            self.has_cfg(pair[0]) && !self.has_cfg(pair[1]) && is_bare(pair[1])
        };
        !variants.iter().any(has_fields) && variants.windows(2).any(is_moved)
    }

    /// Whether the GPU imports an item of `core` or `alloc` under a name that the host gives to another.
    fn renames_another(&self, item: &Item) -> bool {
        let renamings = |item: &Item| {
            let words = words(&item.tokens);
            let found = words.windows(3).filter(|it| it[1] == "as" && it[2] != "_");
            let found = found.filter(|it| !["core", "alloc", "std"].contains(&&*it[0]));
            Vec::from_iter(found.map(|it| (it[0].clone(), it[2].clone())))
        };
        let hosts = self.all.iter().filter(|it| it.side == Side::Host && it.file == item.file);
        let hosts = Vec::from_iter(hosts.flat_map(renamings));
        item.tokens.iter().any(|it| is(it, "core") || is(it, "alloc"))
            && renamings(item).iter().any(|it| !hosts.contains(it))
    }

    /// What the GPU finds under the names of an `item` that only the host has.
    fn hidden_by(&self, item: &Item) -> Vec<Code> {
        let (names, parent) = (item.names(), item.parent.map(|index| &self.all[index]));
        let is_glob = |it: &Item| {
            it.kind == "use"
                && it.file == item.file
                && it.side == Side::Both
                && has_star(&it.tokens)
        };
        let implements = |name: &str, wanted: &Item| {
            let is_it = |it: &&Item| it.kind == "impl" && it.name == name && it.side != Side::Host;
            let mut traits = self.all.iter().filter(is_it).filter_map(|it| it.implements.as_ref());
            traits.any(|it| it.split(|c: char| !c.is_alphanumeric()).any(|it| it == wanted.name))
        };
        let is_hidden = |other: &&Item| match (parent, other.parent.map(|index| &self.all[index])) {
            (None, None) => self.all.iter().any(is_glob),
            // A type's own method goes before a trait's.
            (Some(ours), Some(theirs)) if ours.kind == "impl" && ours.implements.is_none() => {
                match theirs.kind {
                    "impl" => theirs.name == ours.name && theirs.implements.is_some(),
                    _ => implements(&ours.name, theirs),
                }
            }
            // One for `A` goes before one for `&A`.
            (Some(ours), Some(theirs)) => {
                ours.kind == "impl"
                    && (&ours.name, &ours.implements) == (&theirs.name, &theirs.implements)
                    && is_for_reference(ours) != is_for_reference(theirs)
            }
            _ => false,
        };
        let is_named = |it: &&Item| ["fn", "const"].contains(&it.kind) && names.contains(&it.name);
        let others = self.all.iter().filter(|it| it.side == Side::Both).filter(is_named);
        let code = |other: &Item| match other.kind {
            "fn" => Code::Elsewhere(other.file.clone(), other.lines.clone()),
            _ => Code::Crate,
        };
        let mut found = Vec::from_iter(others.filter(is_hidden).map(code));
        // The GPU takes the default of another crate's trait, which has no line here.
        let is_declared = |it: &Item| {
            it.name == item.name && it.parent.is_some_and(|index| self.all[index].kind == "trait")
        };
        if let Some(parent) = parent.filter(|it| it.side == Side::Both && it.implements.is_some())
            && item.kind == "fn"
            && !self.all.iter().any(is_declared)
        {
            found.push(Code::Lines(parent.lines.clone()));
        }
        found
    }
}

impl Item {
    fn new(
        file: &Path,
        code: &[TokenTree],
        (side, parent): (Side, Option<usize>),
        is_realigned: bool,
    ) -> Self {
        let head = code.split(|it| is_block(it) || is(it, "=") || is(it, "where")).next();
        let head = head.unwrap_or_default();
        let find = |kinds: &[&'static str]| {
            let mut tokens = head.iter().enumerate();
            tokens.find_map(|(at, it)| Some((*kinds.iter().find(|kind| is(it, kind))?, at + 1)))
        };
        let constant =
            find(&["const"]).filter(|it| head.get(it.1 + 1).is_some_and(|it| is(it, ":")));
        let found = [find(&KINDS), constant].into_iter().flatten().min_by_key(|it| it.1);
        let (kind, start) = found.unwrap_or(("", head.len()));
        let mut name = head.get(start).map(ToString::to_string).unwrap_or_default();
        let mut implements = None;
        if kind == "impl" {
            let mut depth = 0;
            let (mut outer, mut text) = (Vec::new(), String::new());
            for (at, token) in head.iter().enumerate().skip(start) {
                depth += i32::from(is(token, "<"));
                if depth == 0 && is(token, "for") {
                    implements = Some(text.clone());
                } else if depth == 0 && matches!(token, TokenTree::Ident(_)) {
                    outer.push(token.to_string());
                }
                // The parameters of the `impl` itself are no part of its trait.
                text.extend((!outer.is_empty()).then(|| token.to_string()));
                depth -= i32::from(is(token, ">") && !is(&head[at - 1], "-"));
            }
            name = outer.pop().unwrap_or_default();
        }
        let (file, lines, tokens) = (file.to_owned(), lines(code), code.to_vec());
        Self { file, lines, side, kind, name, implements, parent, tokens, is_realigned }
    }

    /// The functions and constants that it may bring into scope.
    fn names(&self) -> Vec<String> {
        match self.kind {
            "fn" | "const" => vec![self.name.clone()],
            "use" => leaves(&self.tokens),
            _ => Vec::new(),
        }
    }
}

/// The file of the module `name` that `parent` declares. The GPU's compilation has not read it.
fn module_file(parent: &Path, name: &str) -> Option<(PathBuf, TokenStream)> {
    let is_root = ["lib.rs", "mod.rs"].iter().any(|root| parent.ends_with(root));
    let module =
        if is_root { parent.with_file_name(name) } else { parent.with_extension("").join(name) };
    let file =
        [module.with_extension("rs"), module.join("mod.rs")].into_iter().find(|it| it.exists())?;
    let tokens = fs::read_to_string(&file).ok()?.parse().ok()?;
    Some((file, tokens))
}

/// The last word of each path in a `use`.
fn leaves(tokens: &[TokenTree]) -> Vec<String> {
    let paths = tokens.split(|it| is(it, ",") || is(it, ";")).filter_map(<[_]>::last);
    let of = |last: &TokenTree| match last {
        TokenTree::Group(list) => leaves(&Vec::from_iter(list.stream())),
        _ => vec![last.to_string()],
    };
    paths.flat_map(of).collect()
}

fn has_star(tokens: &[TokenTree]) -> bool {
    leaves(tokens).contains(&"*".into())
}

fn is_for_reference(item: &Item) -> bool {
    item.tokens.windows(2).any(|it| is(&it[0], "for") && is(&it[1], "&"))
}

fn group(token: &TokenTree) -> Option<&Group> {
    if let TokenTree::Group(group) = token { Some(group) } else { None }
}

/// The outer attribute that `tokens` start with.
fn attribute(tokens: &[TokenTree]) -> Option<&Group> {
    let found = tokens.get(1).and_then(group).filter(|it| it.delimiter() == Delimiter::Bracket);
    found.filter(|_| is(&tokens[0], "#"))
}

fn past_attributes(mut tokens: &[TokenTree]) -> &[TokenTree] {
    loop {
        tokens = match tokens {
            [hash, bang, _, rest @ ..] if is(hash, "#") && is(bang, "!") => rest,
            _ if attribute(tokens).is_some() => &tokens[2..],
            _ => return tokens,
        };
    }
}
