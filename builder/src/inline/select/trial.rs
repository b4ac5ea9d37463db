//! What earlier compilations of the copy have shown. Only rustc can tell for sure whether an item
//! that the builder has guessed at needs the host, or whether one that it left out is missed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use proc_macro2::LineColumn;

use super::Selection;
use crate::compile::Failure;
use crate::inline::mirror::Mirror;

#[derive(Clone, Default)]
pub struct Trial {
    /// The items that do not compile, each with rustc's reason.
    rejected: BTreeMap<Key, String>,
    /// Whether traits are taken from crates that GPU code does not name.
    is_generous: bool,
    /// The packages that have failed to compile in such a trial.
    shunned: BTreeSet<String>,
}

/// Tells a node in every reading of the source: its file, its start, its name, and whether it is hollow.
type Key = (PathBuf, LineColumn, String, bool);

impl Selection<'_> {
    fn key(&self, index: usize) -> Key {
        let (tree, node) = (&self.resolver.tree, &self.resolver.tree.nodes[index]);
        let (path, start) = (tree.file_of(index).path.clone(), node.tokens[0].span().start());
        (path, start, node.name.clone(), self.hollow.contains_key(&index))
    }

    pub fn is_generous(&self) -> bool {
        self.trial.is_generous
    }

    pub(super) fn may_try(&self, unit: usize) -> bool {
        let links = |package: &String| self.resolver.graph.links(unit, package);
        self.trial.is_generous && !self.trial.shunned.iter().any(links)
    }

    pub(super) fn rejection(&self, node: usize) -> Option<&String> {
        (!self.trial.rejected.is_empty()).then(|| self.trial.rejected.get(&self.key(node)))?
    }

    /// What to try after `failure`, if anything.
    pub fn next_trial(
        &self,
        failure: &Failure,
        mirrors: &BTreeMap<usize, Mirror>,
    ) -> Option<Trial> {
        let mut next = self.trial.clone();
        for mistake in &failure.mistakes {
            let crates = &self.resolver.tree.crates;
            if next.is_generous && crates.iter().all(|it| it.package != mistake.package.name) {
                next.shunned.insert(mistake.package.name.clone());
            }
            let place = &mistake.place;
            let at = LineColumn { line: place.line_start, column: place.column_start - 1 };
            let files = mirrors.iter().filter(|(file, _)| {
                let file = &self.resolver.tree.files[**file];
                file.path.ends_with(&place.file_name)
                    && self.resolver.tree.crates[file.krate].package == mistake.package.name
            });
            let nodes =
                files.filter_map(|(_, it)| it.starts.iter().rfind(|(start, _)| *start <= at));
            for &(_, node) in nodes.filter(|(_, node)| !self.required.contains(node)) {
                next.rejected.entry(self.key(node)).or_insert_with(|| mistake.message.clone());
            }
        }
        if next.rejected != self.trial.rejected || next.shunned != self.trial.shunned {
            return Some(next);
        }
        // What was rejected may only have lacked such a trait.
        (!next.is_generous).then(|| Trial { is_generous: true, ..Trial::default() })
    }
}
