//! Makes an error of what would otherwise mean something else on the GPU than on the host.

use std::collections::BTreeSet;

use super::{Needs, Selection};
use crate::error::{Error, Result};
use crate::inline::mentions::Mentions;
use crate::inline::patterns;
use crate::inline::resolve::End;
use crate::inline::tokens::is;
use crate::inline::tree::Kind;

const CELLS: [&str; 6] = ["Atomic", "Cell", "Lazy", "Lock", "Mutex", "Once"];

impl Selection<'_> {
    pub(super) fn note_patterns(&mut self, node: usize, needs: &Needs) {
        let tree = &self.resolver.tree;
        let open = needs.routes.iter().filter(|(_, route)| route.end == End::Unknown);
        let open =
            Vec::from_iter(open.map(|it| &it.0).filter(|it| it.segments.len() == 1 && it.is_sure));
        let text = match &tree.nodes[node].kind {
            Kind::Member { header, .. } => {
                format!("{header} {{ {} }}", self.text(node, false))
            }
            Kind::Value | Kind::Trait { .. } | Kind::TraitImpl { .. } | Kind::Closure { .. } => {
                self.text(node, false)
            }
            _ => return,
        };
        if open.is_empty() || !["match", "let"].iter().any(|word| text.contains(word)) {
            return;
        }
        for name in patterns::names(&text) {
            if open.iter().any(|mention| mention.segments[0] == name) {
                self.patterns.entry(node).or_default().insert(name);
            }
        }
    }

    /// The GPU has its own copy of a static, and would not see what the host stores in it.
    pub(super) fn refuse_shared_variable(&mut self, index: usize) -> Result<()> {
        let node = &self.resolver.tree.nodes[index];
        let Some(at) = node.tokens.iter().position(|it| is(it, "static")).filter(|_| !node.is_root)
        else {
            return Ok(());
        };
        // In a function's signature it is a lifetime.
        let is_static = at == 0 || !is(&node.tokens[at - 1], "'");
        if is_static
            && (is(&node.tokens[at + 1], "mut") || self.has_cell(index, &mut BTreeSet::new())?)
        {
            let tree = &self.resolver.tree;
            return Err(Error::Setting(format!(
                "GPU code uses the static `{}` at {}, which can change, and the GPU would have a copy \
                 of its own; pass or capture the value, or mark the static `#[warpsmith::gpu]` if only \
                 GPU code uses it",
                tree.nodes[index].name,
                tree.place(index, 0)
            )));
        }
        Ok(())
    }

    /// Whether `node` names a type with interior mutability, to judge by the names.
    fn has_cell(&mut self, node: usize, seen: &mut BTreeSet<usize>) -> Result<bool> {
        for (mention, route) in &self.needs(node)?.routes {
            let imported =
                route.nodes.iter().filter_map(|&it| match &self.resolver.tree.nodes[it].kind {
                    Kind::Import { path, .. } => path.last(),
                    _ => None,
                });
            let is_cell = |name: &String| CELLS.iter().any(|part| name.contains(part));
            let has_cell = match route.end {
                End::Node(inner, _) => {
                    let kind = &self.resolver.tree.nodes[inner].kind;
                    matches!(kind, Kind::Type { .. } | Kind::Alias)
                        && seen.insert(inner)
                        && self.has_cell(inner, seen)?
                }
                _ => mention.segments.iter().chain(imported).any(is_cell),
            };
            if has_cell {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes an `impl` of a trait without its bodies, unless its signatures need the host too.
    pub(super) fn keep_hollow(&mut self, node: usize, reason: String) -> Result<()> {
        self.hollow.insert(node, reason);
        self.needs.remove(&node);
        if self.obstacle(&[node])?.is_none() {
            return self.keep(node);
        }
        self.hollow.remove(&node);
        self.needs.remove(&node);
        Ok(())
    }

    /// Leaves a stub for a member, if its `impl` can be named.
    pub(super) fn leave_behind(&mut self, node: usize, header: &str) -> Result<()> {
        let scope = self.resolver.tree.nodes[node].scope;
        let paths = Mentions::of(header).paths.into_iter().filter(|it| it.is_sure);
        let routes: Result<Vec<_>> =
            paths.map(|it| self.resolver.route(scope, &it.segments)).collect();
        let routes = routes?;
        for route in &routes {
            if matches!(route.end, End::HostOnly(_)) || self.obstacle(&route.nodes)?.is_some() {
                return Ok(());
            }
        }
        self.stubs.insert(node);
        routes.iter().try_for_each(|route| self.keep_route(route))?;
        self.resolver.tree.scopes[scope].owner.into_iter().try_for_each(|owner| self.keep(owner))
    }
}
