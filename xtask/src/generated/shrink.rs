//! Cuts a failing kernel down. A build is slow to start, so each one tries many cuts.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use warpsmith_cli::progress;
use writer::{Kernel, Recipe};

/// The most single cuts that one build tries, the deepest first.
const CUTS_AT_ONCE: usize = 24;

pub fn run(recipe: Recipe) -> Result<()> {
    let (mut best, mut report) = (recipe.clone(), None);
    // The cuts that each kept the failure by itself, and those that lost it.
    let (mut harmless, mut needed) = (Vec::new(), Vec::new());
    loop {
        let mut cuts = best.further_cuts();
        cuts.retain(|cut| !needed.contains(cut));
        cuts.truncate(CUTS_AT_ONCE);
        let singles: Vec<_> = cuts.iter().map(|&cut| best.with(&[cut])).collect();
        let mut others: Vec<_> = (2..=harmless.len()).map(|n| best.with(&harmless[..n])).collect();
        others.extend(report.is_none().then(|| best.clone()));
        others.dedup_by_key(|recipe| Kernel::new(recipe).source);
        if singles.is_empty() && report.is_some() {
            break;
        }

        let all = [singles, others].concat();
        let what = format!("{} forms of {} bytes of source", all.len(), best.size());
        let program = progress::step("Building", what, || super::build(&all, true))?;
        let mut failures = Vec::new();
        harmless.clear();
        for (index, recipe) in all.into_iter().enumerate() {
            let failure = failure(&program, &recipe)?;
            let list = if failure.is_some() { &mut harmless } else { &mut needed };
            list.extend(cuts.get(index));
            failures.extend(failure.map(|text| (recipe, text)));
        }
        if let Some((smallest, text)) = failures.into_iter().min_by_key(|found| found.0.size()) {
            (best, report) = (smallest, Some(text));
        }
        report.as_ref().with_context(|| {
            format!("{recipe} does not fail; set WARPSMITH_DEVICE to the device on which it did")
        })?;
    }
    println!("{}", report.unwrap_or_default());
    Ok(())
}

/// What the test says of a kernel that fails. Each has a process of its own, which it may end.
fn failure(program: &Path, recipe: &Recipe) -> Result<Option<String>> {
    let output = Command::new(program).env("WARPSMITH_ONLY", recipe.to_string()).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let source = Kernel::new(recipe).source;
    let said = text.find(&format!("kernel {recipe} differs")).zip(text.find(&source));
    Ok((!output.status.success()).then(|| match said {
        Some((start, end)) => format!("{}{source}", &text[start..end]),
        None => format!("kernel {recipe} ends with {}:\n{text}\n{source}", output.status),
    }))
}
