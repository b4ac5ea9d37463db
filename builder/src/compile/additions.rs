//! Finds what a feature adds that changes the meaning of the code around it: a variant that renumbers
//! others, a `Drop`, or a name that hides another.

use proc_macro2::{Group, TokenTree};

use super::Difference;
use super::difference::Side;
use super::items::{Item, Items};
use super::maths::Maths;
use super::reach::{Code, Swap};
use super::swaps::{Found, Source};
use super::tokens::{attribute, group, is, leaves, past_attributes, words};

/// The functions that every module has.
const PRELUDE: [&str; 5] = ["drop", "size_of", "size_of_val", "align_of", "align_of_val"];

/// The swaps that `feature` makes among a crate's `sources`.
pub fn find(sources: &[Source], feature: Difference, maths: Maths) -> Found {
    let mut items = Items::of(sources, feature, maths);
    let changes = items.all.iter().flat_map(|item| {
        let codes = items.changed_by(item).into_iter();
        codes.map(|code| Swap::new(&item.file, (*item.lines.start(), code)))
    });
    let changes = Vec::from_iter(changes);
    items.found.swaps.extend(changes);
    items.found
}

impl Items<'_> {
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
