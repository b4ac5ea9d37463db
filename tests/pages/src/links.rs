//! Each relative link leads to a file, and to a heading if it names one.

use crate::page::{Page, root};

pub fn faults(page: &Page) -> Vec<String> {
    let relative = page.links.iter().filter(|link| !link.contains("://"));
    relative.filter_map(|link| Some(format!("the link `{link}` {}", fault(page, link)?))).collect()
}

fn fault(page: &Page, link: &str) -> Option<&'static str> {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = root().join(&page.path).with_file_name(file);
    let has_anchor = |page: &Page| anchor.is_empty() || page.anchors.iter().any(|a| a == anchor);
    let is_found = match file {
        "" => has_anchor(page),
        _ if !target.exists() => return Some("leads to no file"),
        _ if page.path.starts_with("docs/") && file.starts_with("..") => {
            return Some("leaves the book");
        }
        _ => anchor.is_empty() || has_anchor(&Page::open(&target.to_string_lossy())),
    };
    (!is_found).then_some("leads to no heading")
}

#[test]
fn each_kind_of_broken_link_is_a_fault() {
    let count =
        |link| faults(&Page::parse("docs/new.md", &format!("# A `b`, c\n[a]({link})"))).len();
    assert_eq!(["#a-b-c", "SUMMARY.md", "SUMMARY.md#summary"].map(count), [0; 3]);
    assert_eq!(["#a", "absent.md", "SUMMARY.md#absent", "../README.md"].map(count), [1; 4]);
}
