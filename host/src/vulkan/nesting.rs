//! How deep a shader's branches and loops nest.

use std::collections::HashMap;

const HEADER_WORDS: usize = 5;
const LOOP_MERGE: u16 = 246;
const SELECTION_MERGE: u16 = 247;
const LABEL: u16 = 248;
const BRANCH: u16 = 249;
const BRANCH_CONDITIONAL: u16 = 250;

/// The most constructs that any block of a module of ours lies in. Ours have no `OpSwitch`.
pub(super) fn depth(words: &[u32]) -> u32 {
    // A block comes after those that dominate it, so its depth is known by then.
    let mut depths = HashMap::new();
    let (mut depth, mut deepest) = (0, 0);
    let mut rest = &words[HEADER_WORDS..];
    while let Some(&first) = rest.first() {
        let (instruction, after) = rest.split_at((first >> 16) as usize);
        rest = after;
        let targets = match first as u16 {
            LABEL => {
                depth = depths.get(&instruction[1]).copied().unwrap_or(0);
                continue;
            }
            LOOP_MERGE | SELECTION_MERGE => {
                depths.insert(instruction[1], depth);
                depth += 1;
                deepest = deepest.max(depth);
                continue;
            }
            BRANCH => &instruction[1..2],
            BRANCH_CONDITIONAL => &instruction[2..4],
            _ => continue,
        };
        for &target in targets {
            depths.entry(target).or_insert(depth);
        }
    }
    deepest
}
