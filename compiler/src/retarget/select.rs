//! Finds the kernels that use some code.

use std::collections::HashMap;

use warpsmith_image::Kernel;
use warpsmith_image::survey::Place;
use warpsmith_llvm::{Module, Value};

use crate::ir::graph::Graph;
use crate::ir::{names, places};
use crate::neutral::memory::SHARED_SECTION;
use crate::neutral::{records, statics};
use crate::{Options, Result};

/// The kernels that reach a line for which `cause` gives something, each with that. It takes the name
/// of the line's crate too.
pub fn select<T: Clone>(
    module: &Module,
    options: &Options,
    cause: impl Fn(&str, &Place) -> Option<T>,
) -> Result<Vec<(Kernel, T)>> {
    let (mut kernels, bodies): (Vec<_>, Vec<_>) =
        records::take(module, options)?.into_iter().unzip();
    names::assign_symbols(&mut kernels)?;
    let own_cause = |function| places::lines(function).find_map(|(name, at)| cause(&name, &at));
    let mut causes: HashMap<_, _> =
        module.definitions().into_iter().filter_map(|it| Some((it, own_cause(it)?))).collect();

    let graph = Graph::new(module);
    let reached = Vec::from_iter(bodies.iter().map(|body| graph.reach(body.function)));
    let find =
        |all: &[Value], causes: &HashMap<_, T>| all.iter().find_map(|it| causes.get(it)).cloned();
    // The host's build has other statics, so all kernels that share one must go together.
    let is_state = |it: &&Value| statics::can_change(**it) && it.section() != SHARED_SECTION;
    loop {
        let known = causes.len();
        for all in &reached {
            let Some(cause) = find(all, &causes) else { continue };
            all.iter()
                .filter(is_state)
                .for_each(|&it| _ = causes.entry(it).or_insert(cause.clone()));
        }
        if causes.len() == known {
            break;
        }
    }
    let kernels = kernels.into_iter().zip(&reached);
    Ok(kernels.filter_map(|(kernel, all)| Some((kernel, find(all, &causes)?))).collect())
}
