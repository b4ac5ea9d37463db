//! Chooses the items that go to the GPU: those that GPU code names, and what they name in turn.

mod guards;
mod trial;
mod unnamed;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

pub use self::trial::Trial;
use super::edit::{self, Cuts};
use super::mentions::{Mention, Mentions};
use super::resolve::{End, Resolver, Route};
use super::tree::Kind;
use crate::error::Result;

pub struct Selection<'a> {
    pub resolver: Resolver<'a>,
    pub nodes: BTreeSet<usize>,
    /// Members that stay behind. Each leaves a stub, so that no trait's method is called in its place.
    pub stubs: BTreeSet<usize>,
    /// The `impl`s of traits that go without their bodies, each with the reason. Were one left out, a call
    /// might find another.
    hollow: BTreeMap<usize, String>,
    /// The names in each node's patterns that lead to no item in sight. The GPU's copy imports each, so
    /// that one which is missing there is an error.
    pub patterns: BTreeMap<usize, BTreeSet<String>>,
    /// The unit that each crate knows by each name.
    pub dependencies: BTreeMap<(usize, String), usize>,
    /// Why things that GPU code names were left out, each after the name that an error would show.
    notes: BTreeSet<(String, String)>,
    trial: Trial,
    /// The nodes that GPU code is sure to need.
    required: BTreeSet<usize>,
    /// The scopes whose imports GPU code can see.
    scopes: BTreeSet<usize>,
    /// The members that GPU code names, each with its type if that is known.
    members: BTreeSet<(Option<usize>, String)>,
    needs: HashMap<usize, Rc<Needs>>,
}

#[derive(Default)]
struct Needs {
    routes: Vec<(Mention, Route)>,
    members: BTreeSet<String>,
    cuts: Cuts,
}

impl<'a> Selection<'a> {
    pub fn new(resolver: Resolver<'a>, trial: Trial) -> Self {
        Self {
            trial,
            required: BTreeSet::new(),
            resolver,
            nodes: BTreeSet::new(),
            stubs: BTreeSet::new(),
            hollow: BTreeMap::new(),
            patterns: BTreeMap::new(),
            dependencies: BTreeMap::new(),
            notes: BTreeSet::new(),
            scopes: BTreeSet::new(),
            members: BTreeSet::new(),
            needs: HashMap::new(),
        }
    }

    /// The source of a node for the GPU.
    pub fn text(&self, node: usize, is_public: bool) -> String {
        let cuts = self.needs.get(&node).map(|needs| needs.cuts.clone()).unwrap_or_default();
        edit::text(&self.resolver.tree, node, is_public, &cuts)
    }

    /// What rustc cannot know about its `errors`.
    pub fn notes(&self, errors: &str) -> String {
        let fitting = self.notes.iter().filter(|(name, _)| {
            errors.contains(&format!("`{name}`")) || errors.contains(&format!(".{name}("))
        });
        let notes = BTreeSet::from_iter(fitting.map(|(_, note)| format!("note: {note}\n")));
        String::from_iter(notes)
    }

    /// Takes `node`, and all that it names.
    pub fn keep(&mut self, node: usize) -> Result<()> {
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            if self.nodes.contains(&node) {
                continue;
            }
            let needs = self.needs(node)?;
            let (kind, first) = (&self.resolver.tree.nodes[node].kind, needs.routes.first());
            match (kind, first.map(|(_, route)| &route.end)) {
                // A marked module may import for its tests.
                (Kind::Import { .. } | Kind::Glob { .. }, Some(End::HostOnly(_))) => continue,
                (Kind::Glob { .. }, Some(&End::Module(inner))) => _ = self.scopes.insert(inner),
                (Kind::Value, _) => self.refuse_shared_variable(node)?,
                _ => {}
            }
            self.nodes.insert(node);
            let tree = &self.resolver.tree;
            let (scope, kind) = (tree.nodes[node].scope, &tree.nodes[node].kind);
            pending.extend(tree.scopes[scope].owner);
            match kind {
                &Kind::Module { scope, .. } if tree.nodes[node].is_root => {
                    let inner = tree.scopes[scope].nodes.iter().copied();
                    pending.extend(inner.filter(|&inner| tree.nodes[inner].is_root));
                }
                Kind::Module { .. } | Kind::Import { .. } | Kind::Glob { .. } => {}
                _ => _ = self.scopes.insert(scope),
            }
            self.note_patterns(node, &needs);
            self.members.extend(needs.members.iter().map(|name| (None, name.clone())));
            for (mention, route) in &needs.routes {
                if let (End::HostOnly(what), true) = (&route.end, mention.is_sure) {
                    let place = self.resolver.tree.place(node, mention.line);
                    let path = mention.segments.join("::");
                    let note = format!("`{path}` at {place} needs {what}, so only the host has it");
                    self.notes
                        .extend(mention.segments.iter().map(|name| (name.clone(), note.clone())));
                } else if mention.is_sure || self.are_portable(route)? {
                    pending.extend(self.follow(mention, route));
                }
            }
        }
        Ok(())
    }

    /// Takes what a path that the builder has written passes through.
    pub fn keep_route(&mut self, route: &Route) -> Result<()> {
        let mention = Mention { segments: Vec::new(), is_sure: true, line: 0 };
        self.follow(&mention, route).into_iter().try_for_each(|node| self.keep(node))
    }

    fn follow(&mut self, mention: &Mention, route: &Route) -> Vec<usize> {
        for (krate, name, unit) in &route.dependencies {
            self.dependencies.insert((*krate, name.clone()), *unit);
        }
        match &route.end {
            End::Node(node, Some(member)) => {
                let is_type = matches!(self.resolver.tree.nodes[*node].kind, Kind::Type { .. });
                self.members.insert((is_type.then_some(*node), member.clone()));
            }
            // It may be the glob of a `use` in a function.
            &End::Module(inner) => _ = self.scopes.insert(inner),
            End::Unknown => {
                self.members
                    .extend(mention.segments.iter().skip(1).map(|name| (None, name.clone())));
            }
            _ => {}
        }
        route.nodes.clone()
    }

    fn are_portable(&mut self, route: &Route) -> Result<bool> {
        // A variable may well have the name of a crate or a module.
        let is_item = matches!(route.end, End::Node(..) | End::Core(_))
            || (matches!(route.end, End::Crate(_)) && !route.nodes.is_empty());
        Ok(is_item && self.obstacle(&route.nodes)?.is_none())
    }

    /// Says what `nodes` need of the host, if anything.
    fn obstacle(&mut self, nodes: &[usize]) -> Result<Option<String>> {
        let (mut pending, mut seen) = (nodes.to_vec(), BTreeSet::new());
        while let Some(node) = pending.pop() {
            if self.nodes.contains(&node) || !seen.insert(node) {
                continue;
            }
            if let Some(error) = self.rejection(node) {
                return Ok(Some(format!("at {}, {error}", self.resolver.tree.place(node, 0))));
            }
            for (mention, route) in self.needs(node)?.routes.iter().filter(|(it, _)| it.is_sure) {
                if let End::HostOnly(what) = &route.end {
                    let (path, place) =
                        (mention.segments.join("::"), self.resolver.tree.place(node, mention.line));
                    return Ok(Some(format!("`{path}` at {place} needs {what}")));
                }
                pending.extend(&route.nodes);
            }
        }
        Ok(None)
    }

    fn needs(&mut self, index: usize) -> Result<Rc<Needs>> {
        if let Some(known) = self.needs.get(&index) {
            return Ok(Rc::clone(known));
        }
        let cuts =
            Cuts { methods: self.uncalled(index)?, bodies: self.hollow.get(&index).cloned() };
        let (tree, mut needs) = (&self.resolver.tree, Needs { cuts, ..Needs::default() });
        let (scope, own) = (tree.nodes[index].scope, edit::text(tree, index, false, &needs.cuts));
        let text = || own.clone();
        let mut texts = match &tree.nodes[index].kind {
            Kind::Import { path, .. } | Kind::Glob { path, .. } => {
                let mention = Mention { segments: path.clone(), is_sure: true, line: 0 };
                let attributes =
                    text().split(" use ").next().filter(|it| it.contains('#')).map(String::from);
                let route = self.resolver.route(scope, &mention.segments)?;
                needs.routes.push((mention, route));
                Vec::from_iter(attributes)
            }
            Kind::ExternCrate { target } => vec![format!("::{target}")],
            // Its rules are read where it is called.
            Kind::Block { .. } | Kind::MacroRules => Vec::new(),
            Kind::Member { header, .. } => vec![format!("{header} {}", text())],
            Kind::Macro { included, .. } => vec![text(), included.clone()],
            _ => vec![text()],
        };
        let mut expanded = BTreeSet::new();
        while let Some(text) = texts.pop() {
            let Mentions { paths, members, .. } = Mentions::of(&text);
            needs.members.extend(members);
            for mention in paths {
                let route = self.resolver.route(scope, &mention.segments)?;
                if let End::Node(rules, _) = route.end
                    && matches!(self.resolver.tree.nodes[rules].kind, Kind::MacroRules)
                    && expanded.insert(rules)
                {
                    texts.push(self.text(rules, false));
                }
                needs.routes.push((mention, route));
            }
        }
        Ok(Rc::clone(self.needs.entry(index).or_insert(Rc::new(needs))))
    }
}
