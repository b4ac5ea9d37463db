//! Every faulty kernel is caught at its marked lines, and no twin is.

use checker_tests::{CASES, Case};
use warpsmith::prelude::*;

use crate::tool::corpus;

/// The lines of a case's kernel that are marked as its fault, with their numbers.
fn marked_lines(case: &Case) -> Vec<usize> {
    let head = format!("fn {}<", case.name);
    let body = case.source.lines().zip(1..).skip_while(|(line, _)| !line.contains(&head));
    let body = body.take_while(|(line, _)| *line != "}");
    body.filter(|(line, _)| line.ends_with("// fault")).map(|(_, number)| number).collect()
}

/// The source lines that a finding underlines.
fn underlined(text: &str) -> Vec<usize> {
    let rows: Vec<_> = text.lines().filter_map(|line| line.split_once('|')).collect();
    let underlined = rows.windows(2).filter(|pair| {
        pair[1].0.trim().is_empty() && pair[1].1.trim_start().starts_with(['^', '-'])
    });
    underlined.filter_map(|pair| pair[0].0.trim().parse().ok()).collect()
}

/// Runs all cases in one process, and gives what it says of each.
fn outcomes(mode: &str, seed: &str) -> Vec<(&'static Case, String)> {
    let arguments: Vec<_> = [mode].into_iter().chain(CASES.iter().map(|case| case.name)).collect();
    let spin_limit = if mode == "faulty" { "0.02" } else { "" };
    let settings = [("WARPSMITH_CHECK_SEED", seed), ("WARPSMITH_SPIN_LIMIT", spin_limit)];
    let (text, warnings) = corpus(&arguments, &settings);
    assert_eq!(warnings, "");
    let outcomes: Vec<_> =
        CASES.iter().zip(text.split(" starts\n").skip(1).map(String::from)).collect();
    assert_eq!(outcomes.len(), CASES.len());
    outcomes
}

fn assert_all_caught(seed: &str) {
    let mut missed = outcomes("faulty", seed);
    missed.retain(|(case, text)| {
        !text.contains(&format!("error[{}]", case.code)) || underlined(text) != marked_lines(case)
    });
    let texts: Vec<_> = missed.iter().map(|(_, text)| text.as_str()).collect();
    assert!(
        missed.is_empty(),
        "{} are not caught at their lines:\n{}",
        missed.len(),
        texts.join("\n")
    );
}

#[harness::test(only(Check))]
fn each_fault_is_found_at_its_lines() {
    assert!(CASES.len() >= 40);
    assert_all_caught("");
}

#[harness::test(only(Check))]
fn each_fault_is_found_under_another_schedule() {
    assert_all_caught("1");
}

#[harness::test(only(Check))]
fn no_twin_has_a_finding_under_another_schedule() {
    for (case, text) in outcomes("mended", "2") {
        assert!(text.starts_with(&format!("{} ends", case.name)), "{text}");
    }
}

#[harness::test(except(Vulkan) = "some twins spin, or count on 32 lanes")]
fn every_twin_passes(stream: &Stream) {
    for case in CASES {
        let result = case.launch(stream, true).and_then(|()| stream.synchronize());
        result.unwrap_or_else(|error| panic!("the twin of `{}` fails: {error}", case.name));
    }
}
