//! Methods, `impl`s, imported traits and macro calls are not named in any way that can be followed
//! without types. So one of those goes to the GPU if it might be meant and needs nothing of the host.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenTree};

use super::{Needs, Selection};
use crate::error::Result;
use crate::inline::macros;
use crate::inline::mentions::Mentions;
use crate::inline::resolve::End;
use crate::inline::tokens::{is, walk};
use crate::inline::tree::{Kind, Node};

/// The modules of `core` from which a trait is imported unseen.
const CORE_TRAITS: [&str; 6] = ["cmp", "convert", "f32", "f64", "iter", "ops"];

impl Selection<'_> {
    /// Adds what the chosen code may use without naming it, until there is no more.
    pub fn complete(&mut self) -> Result<()> {
        self.required = self.nodes.clone();
        loop {
            let before = (self.nodes.len(), self.scopes.len(), self.members.len());
            self.restore_called()?;
            for node in 0..self.resolver.tree.nodes.len() {
                if self.nodes.contains(&node) || !self.may_be_meant(node)? {
                    continue;
                }
                let is_vital = self.is_vital(node)?;
                match self.obstacle(&[node])?.filter(|_| !is_vital) {
                    None => self.keep(node)?,
                    Some(reason) => {
                        let own = &self.resolver.tree.nodes[node];
                        let names = match &own.kind {
                            Kind::TraitImpl { .. } => macros::declared(&own.tokens),
                            _ => BTreeSet::from([own.name.clone()]),
                        };
                        for name in names {
                            let note = format!("`{name}` stays on the host, because {reason}");
                            self.notes.insert((name, note));
                        }
                        match &own.kind {
                            Kind::Member { header, .. } => {
                                self.leave_behind(node, &header.clone())?
                            }
                            Kind::TraitImpl { .. } => self.keep_hollow(node, reason)?,
                            _ => {}
                        }
                    }
                }
            }
            if before == (self.nodes.len(), self.scopes.len(), self.members.len()) {
                return Ok(());
            }
        }
    }

    /// The methods of one of our traits, or of an `impl` of it, that no GPU code calls. They may well
    /// be for the host.
    pub(super) fn uncalled(&mut self, node: usize) -> Result<BTreeSet<String>> {
        let own = &self.resolver.tree.nodes[node];
        let declaration = match &own.kind {
            Kind::Trait { .. } => node,
            Kind::TraitImpl { path, .. } => {
                match self.resolver.route(own.scope, &path.clone())?.end {
                    End::Node(declaration, _) => declaration,
                    _ => return Ok(BTreeSet::new()),
                }
            }
            _ => return Ok(BTreeSet::new()),
        };
        let tree = &self.resolver.tree;
        let Node { kind: Kind::Trait { members }, name, .. } = &tree.nodes[declaration] else {
            return Ok(BTreeSet::new());
        };
        // An `impl` in a macro or a function cannot be cut down to match.
        let is_out_of_reach = |other: &Node| {
            let may_implement = match other.kind {
                Kind::Macro { .. } | Kind::MacroRules => true,
                Kind::Value => has_impl(&other.tokens),
                _ => false,
            };
            may_implement && macros::words(&other.tokens).contains(name)
        };
        let is_called = |member: &&String| self.members.iter().any(|(_, called)| called == *member);
        let uncalled = BTreeSet::from_iter(members.iter().filter(|it| !is_called(it)).cloned());
        Ok(if uncalled.is_empty() || tree.nodes.iter().any(is_out_of_reach) {
            BTreeSet::new()
        } else {
            uncalled
        })
    }

    /// Reads again each node that goes without a method which has come to be called.
    fn restore_called(&mut self) -> Result<()> {
        let is_stale =
            |needs: &Needs| self.members.iter().any(|(_, it)| needs.cuts.methods.contains(it));
        let stale = self.needs.iter().filter(|(_, needs)| is_stale(needs)).map(|(&node, _)| node);
        for node in BTreeSet::from_iter(stale) {
            self.needs.remove(&node);
            self.hollow.remove(&node);
            // An `impl` is judged anew, as that method may need the host.
            let is_trait = matches!(self.resolver.tree.nodes[node].kind, Kind::Trait { .. });
            if self.nodes.remove(&node) && (is_trait || self.required.contains(&node)) {
                self.keep(node)?;
            }
        }
        Ok(())
    }

    fn may_be_meant(&mut self, index: usize) -> Result<bool> {
        let node = &self.resolver.tree.nodes[index];
        let (scope, name) = (node.scope, node.name.clone());
        let is_in_sight = self.scopes.contains(&scope);
        Ok(match &node.kind {
            Kind::Trait { .. } => is_in_sight && self.is_called(index),
            Kind::Import { path, .. } | Kind::Glob { path, .. } if is_in_sight => {
                let is_glob = matches!(node.kind, Kind::Glob { .. });
                let may_be_trait = path.last().is_some_and(|it| it.starts_with(char::is_uppercase));
                // What `warpsmith` exports is for the host, unless it is named.
                let is_ours = self.resolver.tree.crates[self.resolver.tree.crate_of(index)].package
                    == "warpsmith";
                if !is_glob && (is_ours || !may_be_trait) {
                    return Ok(false);
                }
                match self.resolver.route(scope, &path.clone())?.end {
                    End::Module(inner) if is_glob => {
                        self.scopes.insert(inner);
                        true
                    }
                    End::Node(target, _) => self.is_called(target),
                    End::Crate(unit) => self.is_for_gpu(unit),
                    End::Core(_) if is_glob => true,
                    End::Core(module) => {
                        CORE_TRAITS.contains(&&*module) || (module == "fmt" && name == "Write")
                    }
                    _ => false,
                }
            }
            Kind::Member { owner, .. } => {
                let is_named = |ty| self.members.contains(&(ty, name.clone()));
                let by_any = is_named(None);
                if !by_any && !self.members.iter().any(|(_, member)| *member == name) {
                    return Ok(false);
                }
                match self.resolver.route(scope, &owner.clone())?.end {
                    End::Node(ty, _) if self.nodes.contains(&ty) => {
                        by_any || self.members.contains(&(Some(ty), name))
                    }
                    End::Node(ty, _) => matches!(self.resolver.tree.nodes[ty].kind, Kind::Alias),
                    _ => false,
                }
            }
            Kind::TraitImpl { header, .. } => {
                let mut is_ours = false;
                for mention in Mentions::of(&header.clone()).paths.iter().filter(|it| it.is_sure) {
                    match self.resolver.route(scope, &mention.segments)?.end {
                        End::Node(part, _) if self.nodes.contains(&part) => is_ours = true,
                        End::Node(part, _)
                            if matches!(self.resolver.tree.nodes[part].kind, Kind::Alias) =>
                        {
                            is_ours |= self.names_kept_type(part)?
                        }
                        End::Crate(unit) if self.is_for_gpu(unit) => {}
                        End::Node(..) | End::Crate(_) | End::HostOnly(_) => return Ok(false),
                        _ => {}
                    }
                }
                is_ours
            }
            // It may declare what hides another item, or implement something for a type that it names.
            &Kind::Macro { is_known, .. } if !self.resolver.tree.is_block(scope) => {
                (is_in_sight && is_known) || self.names_kept_type(index)?
            }
            Kind::Value if has_impl(&node.tokens) => self.names_kept_type(index)?,
            _ => false,
        })
    }

    /// Whether `node` names a type or a trait that the GPU has, itself or through aliases.
    fn names_kept_type(&mut self, node: usize) -> Result<bool> {
        let (mut pending, mut seen) = (vec![node], BTreeSet::new());
        while let Some(node) = pending.pop() {
            for (_, route) in &self.needs(node)?.routes {
                let End::Node(named, _) = route.end else { continue };
                match self.resolver.tree.nodes[named].kind {
                    Kind::Type { .. } | Kind::Trait { .. } if self.nodes.contains(&named) => {
                        return Ok(true);
                    }
                    Kind::Alias if seen.insert(named) => pending.push(named),
                    _ => {}
                }
            }
        }
        Ok(false)
    }

    /// Whether GPU code would quietly do something else without `node`, as by calling another method.
    fn is_vital(&mut self, node: usize) -> Result<bool> {
        let tree = &self.resolver.tree;
        let declared = macros::declared(&tree.nodes[node].tokens);
        let is_called =
            |names: &BTreeSet<String>| self.members.iter().any(|(_, it)| names.contains(it));
        Ok(match &tree.nodes[node].kind {
            Kind::TraitImpl { path, .. } if path.last().is_some_and(|it| it == "Drop") => true,
            Kind::TraitImpl { header, .. } => {
                let ty = header.rsplit(" for ").next();
                let derefs = |&other: &usize| {
                    matches!(&tree.nodes[other].kind, Kind::TraitImpl { header, .. }
                        if header.contains("Deref") && header.rsplit(" for ").next() == ty)
                };
                is_called(&declared) && self.nodes.iter().any(derefs)
            }
            Kind::Value => is_called(&declared),
            Kind::Macro { names, .. } => is_called(names) && self.names_kept_type(node)?,
            _ => false,
        })
    }

    /// Whether `node` is a trait, and GPU code names one of its members.
    fn is_called(&self, node: usize) -> bool {
        matches!(&self.resolver.tree.nodes[node].kind, Kind::Trait { members }
            if self.members.iter().any(|(_, name)| members.contains(name)))
    }

    fn is_for_gpu(&self, unit: usize) -> bool {
        self.may_try(unit)
            || self.resolver.uses_device(unit)
            || self.dependencies.values().any(|&used| used == unit)
    }
}

/// Whether a function or a constant has an `impl` inside, which holds for the whole crate.
fn has_impl(tokens: &[TokenTree]) -> bool {
    let mut found = false;
    for group in tokens
        .iter()
        .filter(|token| matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace))
    {
        walk(std::slice::from_ref(group), &mut |rest| {
            found |= is(&rest[0], "impl");
            !found
        });
    }
    found
}
