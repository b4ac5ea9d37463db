//! The manual's pages read the same in a repository's browser as in mdBook, and all of their code
//! is compiled.

mod code;
mod links;
mod page;

use std::fs;

use page::{Page, read, root};

/// The names of the book's pages.
fn chapters() -> Vec<String> {
    let files = fs::read_dir(root().join("docs")).expect("the manual's folder");
    let names = files.map(|file| file.expect("a file").file_name().to_string_lossy().into_owned());
    names.filter(|name| name.ends_with(".md") && name != "SUMMARY.md").collect()
}

/// The paths of all that users read.
fn manual() -> impl Iterator<Item = String> {
    let chapters = chapters().into_iter().map(|name| format!("docs/{name}"));
    chapters.chain(["README.md", "CHANGELOG.md"].map(String::from))
}

fn assert_faultless(paths: impl Iterator<Item = String>, faults: fn(&Page) -> Vec<String>) {
    let mut report = String::new();
    for page in paths.map(|path| Page::open(&path)) {
        report.extend(faults(&page).iter().map(|fault| format!("\n{}: {fault}", page.path)));
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn all_code_is_shown_whole_and_compiled() {
    assert_faultless(manual(), code::faults);
}

#[test]
fn all_links_lead_somewhere() {
    let others = ["docs/SUMMARY.md", "ARCHITECTURE.md", "CONTRIBUTING.md"].map(String::from);
    assert_faultless(manual().chain(others), links::faults);
}

#[test]
fn every_page_is_a_doctest() {
    let doctests = read("src/manual.rs").expect("the list of pages");
    for path in manual() {
        let line = format!("#[doc = include_str!(\"../{path}\")]");
        assert!(doctests.lines().any(|l| l == line), "src/manual.rs lacks `{line}`");
    }
}

#[test]
fn every_page_is_in_both_tables_of_contents() {
    let (book, readme) = (Page::open("docs/SUMMARY.md"), Page::open("README.md"));
    for name in chapters() {
        assert!(book.links.contains(&name), "docs/SUMMARY.md lacks {name}");
        assert!(readme.links.contains(&format!("docs/{name}")), "README.md lacks {name}");
    }
}
