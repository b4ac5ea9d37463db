//! The memory report: what each source line costs a warp.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::AddAssign;

use rustc_hash::FxHashMap;

use super::source;
use crate::site::{Action, Frame};

/// What a site does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Use {
    Global(Action),
    Shared(Action),
    Branch,
}

/// Sums over the requests of whole warps.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub requests: u64,
    /// The lanes that took part.
    pub lanes: u64,
    /// Sectors of global memory, passes through the banks, or ways taken from a branch.
    pub steps: u64,
    /// The fewest steps that could have done.
    pub least: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.lanes += other.lanes;
        self.steps += other.steps;
        self.least += other.least;
    }
}

/// A launch's costs, by site.
pub type Traffic = FxHashMap<(u32, Use), Cost>;

impl Use {
    fn name(self) -> String {
        let (space, action) = match self {
            Self::Global(action) => ("global", action),
            Self::Shared(action) => ("shared", action),
            Self::Branch => return "branch".into(),
        };
        match action {
            Action::Read => format!("{space} load"),
            Action::Write => format!("{space} store"),
            _ => format!("{space} atomic"),
        }
    }

    /// The columns from `sectors` to `divergent`.
    fn figures(self, cost: Cost) -> [String; 5] {
        let each = |total: u64| format!("{:.1}", total as f64 / cost.requests as f64);
        let (wasted, mut figures) =
            ((cost.steps - cost.least).to_string(), ["-"; 5].map(String::from));
        match self {
            Self::Global(_) => {
                figures[..3].clone_from_slice(&[
                    cost.steps.to_string(),
                    each(cost.steps),
                    each(cost.least),
                ]);
            }
            Self::Shared(_) => figures[3] = wasted,
            Self::Branch => figures[4] = wasted,
        }
        figures
    }
}

/// A table with one row for each line and use, with those that waste the most steps first.
pub fn memory(kernel: &str, traffic: &Traffic, frames: impl Fn(u32) -> Vec<Frame>) -> String {
    let mut lines = HashMap::<_, (Use, Cost)>::new();
    for (&(site, kind), &cost) in traffic {
        let frame = frames(site).first().map(|frame| Frame { column: 0, ..frame.clone() });
        lines.entry((frame, kind.name())).or_insert((kind, Cost::default())).1 += cost;
    }
    let mut lines: Vec<_> = lines.into_iter().collect();
    lines.retain(|(_, (kind, cost))| *kind != Use::Branch || cost.steps > cost.least);
    lines.sort_by_key(|(key, (_, cost))| (Reverse(cost.steps - cost.least), key.clone()));

    let heading = [
        "line",
        "access",
        "requests",
        "lanes",
        "sectors",
        "per request",
        "ideal",
        "bank conflicts",
        "divergent",
        "source",
    ];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for ((frame, name), (kind, cost)) in lines {
        let place = frame.as_ref().map_or("?".into(), Frame::to_string);
        let lanes = format!("{:.1}", cost.lanes as f64 / cost.requests as f64);
        let text = frame.as_ref().and_then(source::line_of).unwrap_or_default();
        let start = [place, name, cost.requests.to_string(), lanes];
        rows.push([&start[..], &kind.figures(cost), &[text.trim().to_owned()]].concat());
    }
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..heading.len()).map(width).collect();
    let mut table = format!("memory report for kernel `{kernel}`, worst first\n");
    for row in &rows {
        let cells =
            row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match column {
                2..=8 => format!("{cell:>width$}"),
                _ => format!("{cell:width$}"),
            });
        table += cells.collect::<Vec<_>>().join("  ").trim_end();
        table.push('\n');
    }
    table
}
