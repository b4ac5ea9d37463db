//! Finds what a feature adds that changes the meaning of the code around it: a variant that renumbers
//! others, a `Drop`, or a name that hides another.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::Difference;
use super::conditions::{is, marks_test};
use super::difference::Side;
use super::reach::{Code, Swap};
use super::swaps::{Found, Maths, Source, first_item, is_block, is_cfg, lines, of_branches, words};

const KINDS: [&str; 9] =
    ["fn", "impl", "trait", "mod", "struct", "enum", "use", "static", "macro_rules"];
/// The functions that every module has.
const PRELUDE: [&str; 5] = ["drop", "size_of", "size_of_val", "align_of", "align_of_val"];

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
    feature: Difference<'a>,
    maths: Maths,
    /// The macros that give their input to one side alone, as a crate's own `cfg_std!` does.
    gates: Vec<(String, Side)>,
    all: Vec<Item>,
    found: Found,
}

/// The swaps that `feature` makes among a crate's `sources`.
pub fn find(sources: &[Source], feature: Difference, maths: Maths) -> Found {
    let found = Found { swaps: Vec::new(), host_files: Vec::new() };
    let mut items = Items { feature, maths, gates: Vec::new(), all: Vec::new(), found };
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

    let changes = items.all.iter().flat_map(|item| {
        let codes = items.changed_by(item).into_iter();
        codes.map(|code| Swap::new(&item.file, (*item.lines.start(), code)))
    });
    let changes = Vec::from_iter(changes);
    items.found.swaps.extend(changes);
    items.found
}

impl Items<'_> {
    /// The side that an attribute keeps its item to, if it is a `cfg` of the feature.
    fn side(&self, attribute: &Group) -> Option<Side> {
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
                if side == Side::Gpu && !self.maths.is_called_by(code) {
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

    /// The code that means something else on the GPU because of `item`.
    fn changed_by(&self, item: &Item) -> Vec<Code> {
        let name = || item.name.clone();
        let is_drop = item.trait_name() == Some("Drop");
        match (item.side, item.kind) {
            (Side::Both, "enum") if self.renumbers(item) => vec![Code::Crate],
            (Side::Both, "enum") if item.is_realigned || self.has_cfg_with_fields(item) => {
                vec![Code::Measure(name())]
            }
            (Side::Both, "struct") if item.is_realigned || self.has_cfg(&item.tokens) => {
                vec![Code::Type(name()), Code::Measure(name())]
            }
            (Side::Both, "const" | "static") if self.has_cfg(&item.tokens) => vec![Code::Crate],
            (Side::Gpu, "use") if self.renames_another(item) => vec![Code::Crate],
            (Side::Host, "impl") if is_drop && self.is_shared(&item.name) => vec![Code::Crate],
            (Side::Both | Side::Host, "impl") => self.hidden_by_trait(item),
            (Side::Host, _) => match item.parent {
                Some(index) => self.hidden_by_member(item, &self.all[index]),
                None => self.hidden_in_module(item),
            },
            _ => Vec::new(),
        }
    }

    /// Whether the GPU has the type of this name too.
    fn is_shared(&self, name: &str) -> bool {
        !self.all.iter().any(|it| it.side == Side::Host && it.name == name && it.kind != "impl")
    }

    /// Whether an enum has a variant with fields on one side only.
    fn has_cfg_with_fields(&self, item: &Item) -> bool {
        variants(item).iter().any(|it| self.has_cfg(it) && has_fields(it))
    }

    fn has_cfg(&self, tokens: &[TokenTree]) -> bool {
        (0..tokens.len()).any(|at| match &tokens[at] {
            TokenTree::Group(inner) => self.has_cfg(&Vec::from_iter(inner.stream())),
            _ => attribute(&tokens[at..]).is_some_and(|it| self.side(it).is_some()),
        })
    }

    /// Whether `as` gives another number for one of an enum's variants.
    fn renumbers(&self, item: &Item) -> bool {
        let variants = variants(item);
        let is_moved = |pair: &[Vec<TokenTree>]| {
            self.has_cfg(&pair[0])
                && !self.has_cfg(&pair[1])
                && past_attributes(&pair[1]).len() == 1
        };
        !variants.iter().any(|it| has_fields(it)) && variants.windows(2).any(is_moved)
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

    /// Whether the GPU has something of its own by this `name`, which is judged as a swap.
    fn has_twin(&self, item: &Item, name: &str) -> bool {
        let owner = |it: &Item| it.parent.map(|index| &self.all[index].name);
        let is_twin = |it: &&Item| it.side == Side::Gpu && owner(it) == owner(item);
        self.all.iter().filter(is_twin).any(|it| it.names().iter().any(|it| it == name))
    }

    /// What a module's `item`, which only the host has, hides of what the module imports.
    fn hidden_in_module(&self, item: &Item) -> Vec<Code> {
        let neighbours =
            || self.all.iter().filter(|it| it.file == item.file && it.side == Side::Both);
        let globs =
            Vec::from_iter(neighbours().filter(|it| it.kind == "use" && has_star(&it.tokens)));
        let mut found = Vec::new();
        for name in item.names().into_iter().filter(|name| !self.has_twin(item, name)) {
            if globs.is_empty() && !PRELUDE.contains(&&*name) {
                continue;
            }
            // A constant leaves no function in a kernel, and `core` has no source to search.
            let is_constant =
                words(&item.tokens).iter().take(3).any(|it| it == "const" || it == "static");
            let is_cores = globs.iter().any(|it| it.tokens.iter().any(|it| is(it, "core")));
            if is_constant && (is_cores || neighbours().any(|it| it.name == name)) {
                found.push(Code::Crate);
            } else if is_constant || item.kind == "use" {
                found.push(Code::Constant(name.clone()));
            }
            found.push(Code::Function(name));
        }
        found
    }

    /// What a member of an `impl` hides, if only the host has it.
    fn hidden_by_member(&self, item: &Item, parent: &Item) -> Vec<Code> {
        if parent.kind != "impl" || !self.is_shared(&parent.name) || self.has_twin(item, &item.name)
        {
            return Vec::new();
        }
        let is_declared = |it: &Item| {
            it.name == item.name && it.parent.is_some_and(|index| self.all[index].kind == "trait")
        };
        // One for `A` goes before one for `&A`.
        let is_rival = |it: &Item| {
            (&it.name, &it.implements, it.side) == (&parent.name, &parent.implements, Side::Both)
                && is_for_reference(it) != is_for_reference(parent)
        };
        match (item.kind, &parent.implements, parent.side) {
            ("const", None, _) | ("const", _, Side::Both) => {
                vec![Code::Constant(item.name.clone())]
            }
            // A type's own method goes before a trait's.
            ("fn", None, _) => vec![self.method(parent, item)],
            ("fn", ..) if self.all.iter().any(is_rival) => vec![self.method(parent, item)],
            // The GPU takes the default of another crate's trait, which has no line here.
            ("fn", _, Side::Both) if !self.all.iter().any(is_declared) => {
                vec![Code::Lines(parent.lines.clone())]
            }
            _ => Vec::new(),
        }
    }

    /// What the methods hide that an `impl` of one of the crate's traits gives to a type on the host alone.
    fn hidden_by_trait(&self, item: &Item) -> Vec<Code> {
        let is_same = |it: &Item| (&it.name, it.trait_name()) == (&item.name, item.trait_name());
        if !self.is_shared(&item.name)
            || self.all.iter().any(|it| it.side == Side::Gpu && is_same(it))
        {
            return Vec::new();
        }
        // The arguments of a trait choose among its `impl`s after the method has been found.
        let is_one_of_many = item.implements.as_ref().is_some_and(|it| it.contains('<'));
        let is_added = |it: &&Item| {
            let parent = it.parent.map(|index| &self.all[index]).filter(|it| it.kind == "trait");
            parent.is_some_and(|parent| item.trait_name() == Some(&parent.name))
                && (it.side == Side::Host || item.side == Side::Host && !is_one_of_many)
                && it.takes_self()
                && !self.has_twin(it, &it.name)
        };
        self.all.iter().filter(is_added).map(|it| self.method(item, it)).collect()
    }

    /// The methods that a `member` may be taken for, on the type of an `impl`.
    fn method(&self, of: &Item, member: &Item) -> Code {
        let head = of.tokens.split(|it| is(it, "for")).next().unwrap_or_default();
        let is_generic = of.implements.is_some() && head.iter().any(|it| is(it, &of.name));
        let derefs = |it: &Item| it.name == of.name && it.trait_name() == Some("Deref");
        let is_any = is_generic || member.takes_self() && self.all.iter().any(derefs);
        Code::Method { owner: (!is_any).then(|| of.name.clone()), name: member.name.clone() }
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
    fn trait_name(&self) -> Option<&str> {
        self.implements.as_ref()?.split('<').next()?.rsplit(':').next()
    }

    fn takes_self(&self) -> bool {
        let lists = self.tokens.iter().filter(|it| !is_block(it)).filter_map(group);
        self.kind == "fn" && lists.flat_map(Group::stream).any(|it| is(&it, "self"))
    }

    /// The functions and constants that it may bring into scope.
    fn names(&self) -> Vec<String> {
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

/// The last word of each path in a `use`.
fn leaves(tokens: &[TokenTree]) -> Vec<String> {
    let paths = tokens.split(|it| is(it, ",") || is(it, ";")).filter_map(<[_]>::last);
    let of = |last: &TokenTree| match last {
        TokenTree::Group(list) => leaves(&Vec::from_iter(list.stream())),
        _ => vec![last.to_string()],
    };
    paths.flat_map(of).collect()
}

fn variants(item: &Item) -> Vec<Vec<TokenTree>> {
    let body =
        Vec::from_iter(item.tokens.last().and_then(group).into_iter().flat_map(Group::stream));
    body.split(|it| is(it, ",")).filter(|it| !it.is_empty()).map(<[_]>::to_vec).collect()
}

fn has_fields(variant: &[TokenTree]) -> bool {
    past_attributes(variant).get(1).and_then(group).is_some()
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
