//! Reads the items of a crate that bear on a feature, and which of the two compilations have each.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proc_macro2::{Group, TokenStream, TokenTree};

use super::Difference;
use super::difference::Side;
use super::maths::Maths;
use super::reach::Swap;
use super::swaps::{Found, Source, of_branches};
use super::tokens::{
    attribute, first_item, group, is, is_block, is_cfg, leaves, lines, marks_test, past_attributes,
    words,
};

const KINDS: [&str; 9] =
    ["fn", "impl", "trait", "mod", "struct", "enum", "use", "static", "macro_rules"];

pub struct Item {
    pub file: PathBuf,
    pub lines: RangeInclusive<usize>,
    pub side: Side,
    /// One of [`KINDS`], `const`, or else nothing.
    pub kind: &'static str,
    /// For an `impl`, that of its type.
    pub name: String,
    /// The trait of an `impl`, with its arguments.
    pub implements: Option<String>,
    /// The `impl` or the trait that it stands in.
    pub parent: Option<usize>,
    /// Without its attributes.
    pub tokens: Vec<TokenTree>,
    /// Whether the feature gives it a `repr`.
    pub is_realigned: bool,
}

pub struct Items<'a> {
    feature: Difference<'a>,
    maths: Maths,
    /// The macros that give their input to one side alone, as a crate's own `cfg_std!` does.
    gates: Vec<(String, Side)>,
    pub all: Vec<Item>,
    pub found: Found,
}

impl<'a> Items<'a> {
    pub fn of(sources: &[Source], feature: Difference<'a>, maths: Maths) -> Self {
        let found = Found { swaps: Vec::new(), host_files: Vec::new() };
        let mut items = Self { feature, maths, gates: Vec::new(), all: Vec::new(), found };
        // Each round takes only the files that have one of its words.
        let mut unread = Vec::from_iter(sources);
        let mut parse = |words: &[String]| {
            let wanted =
                unread.extract_if(.., |source| words.iter().any(|it| source.text.contains(it)));
            Vec::from_iter(wanted.map(|source| (source.file, source.tokens())))
        };
        let mut files = parse(&[format!("{:?}", feature.name)]);
        files.iter().for_each(|(_, tokens)| items.find_gates(tokens.clone()));
        files.extend(parse(&Vec::from_iter(items.gates.iter().map(|gate| gate.0.clone() + "!"))));
        files.into_iter().for_each(|(file, tokens)| items.read(file, tokens, Side::Both, None));
        let related = Vec::from_iter(items.all.iter().flat_map(|item| items.related_words(item)));
        parse(&related).into_iter().for_each(|(file, all)| items.read(file, all, Side::Both, None));
        items
    }

    /// The side that an attribute keeps its item to, if it is a `cfg` of the feature.
    pub fn side(&self, attribute: &Group) -> Option<Side> {
        self.feature.side(attribute).filter(|_| is_cfg(attribute))
    }

    /// What the text of a file has if it declares something that bears on `item`.
    fn related_words(&self, item: &Item) -> Vec<String> {
        let parent = item.parent.map(|index| &self.all[index]);
        match parent {
            _ if item.side != Side::Host => Vec::new(),
            Some(parent) if parent.kind == "trait" => vec![parent.name.clone()],
            Some(parent) => {
                let declarations = parent.trait_name().map(|name| format!("trait {name}"));
                declarations
                    .into_iter()
                    .chain([format!("fn {}", item.name), "Deref".into()])
                    .collect()
            }
            None => Vec::from_iter(item.trait_name().map(|name| format!("trait {name}"))),
        }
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
                self.feature.side(it).is_some()
                    && words(&[(*it).clone().into()]).contains(&"repr".into())
            });
            let item = Item::new(file, code, (side, parent), is_realigned);
            let (kind, index) = (item.kind, self.all.len());
            self.all.push(item);
            let apart = (kind == "mod" && side == Side::Host && is(&code[code.len() - 1], ";"))
                .then(|| module_file(file, &self.all[index].name));
            let (file, body) = match (&apart, code.iter().rev().take(2).find_map(group)) {
                (Some(Some((file, tokens))), _) => {
                    self.found.host_files.push(file.clone());
                    (&**file, tokens.clone())
                }
                (_, Some(body)) => (file, body.stream()),
                _ => continue,
            };
            let gate = self.gates.iter().find(|gate| is(&code[0], &gate.0)).map(|gate| gate.1);
            if let Some(gate) = gate.filter(|_| side == Side::Both) {
                side = gate;
                if side == Side::Gpu && !self.maths.is_chosen_for(code) {
                    let found = of_branches(code);
                    self.found.swaps.push(Swap::new(file, (*lines(code).start(), found)));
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

    /// The last word of the path of the trait that it implements.
    pub fn trait_name(&self) -> Option<&str> {
        self.implements.as_ref()?.split('<').next()?.rsplit(':').next()
    }

    pub fn takes_self(&self) -> bool {
        let lists = self.tokens.iter().filter(|it| !is_block(it)).filter_map(group);
        self.kind == "fn" && lists.flat_map(Group::stream).any(|it| is(&it, "self"))
    }

    /// The functions and constants that it may bring into scope.
    pub fn names(&self) -> Vec<String> {
        match self.kind {
            "fn" | "const" | "static" => vec![self.name.clone()],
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
