//! The names of kernel instances, which are what `type_name` gives in each compilation.

const STANDARD: [&str; 3] = ["core", "alloc", "std"];

/// `name` without what compilers spell differently: spaces, lifetimes, and the standard library's
/// inner modules.
pub(super) fn canonical(name: &str) -> String {
    let mut canonical = String::new();
    for (path, punctuation) in words(name) {
        let segments: Vec<_> = path.split("::").collect();
        match segments[..] {
            [first, module, .., last] if STANDARD.contains(&first) => {
                canonical.extend(["core::", module, "::", last]);
            }
            // A lifetime goes with its comma or its brackets. A `char` has a second quote.
            _ if path.starts_with('\'') && !path.ends_with('\'') => {
                if punctuation == Some('>') && canonical.pop() != Some('<') {
                    canonical.push('>');
                }
                continue;
            }
            _ => canonical.push_str(path),
        }
        canonical.extend(punctuation.filter(|&mark| mark != ' ' || path == "'"));
    }
    canonical
}

/// The crates that `name` mentions, that of the kernel first; but not the standard library's.
pub(super) fn crates(name: &str) -> impl Iterator<Item = &str> {
    let firsts = words(name).filter_map(|(path, _)| Some(path.split_once("::")?.0));
    firsts.filter(|first| !first.is_empty() && !STANDARD.contains(first))
}

/// Each path, number or lifetime, which may be empty, with the punctuation that ends it.
fn words(name: &str) -> impl Iterator<Item = (&str, Option<char>)> {
    let ends = |c: char| !c.is_alphanumeric() && !"_:'".contains(c);
    name.split_inclusive(ends).map(move |word| match word.strip_suffix(ends) {
        Some(path) => (path, word.chars().next_back()),
        None => (word, None),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_type_agree_and_other_types_stay_apart() {
        for (a, b) in [
            ("k::f<core::num::nonzero::NonZero<u8>>", "k::f<std::num::NonZero<u8>>"),
            ("k::f<(u8, &'_ str), [u8; 2]>", "k::f<(u8,&str),[u8;2]>"),
            ("k::f<k::A<'_>, k::B<'_, '_, u8>>", "k::f<k::A, k::B<u8>>"),
        ] {
            assert_eq!(canonical(a), canonical(b));
        }
        for (a, b) in [
            ("k::f<core::cmp::Ordering>", "k::f<core::sync::atomic::Ordering>"),
            ("k::f<k::a::b::T>", "k::f<k::a::c::T>"),
            ("k::f<'a'>", "k::f<'b'>"),
            ("k::f<' '>", "k::f<','>"),
            ("k::f<1, 23>", "k::f<12, 3>"),
        ] {
            assert_ne!(canonical(a), canonical(b));
        }
        assert!(crates("k::f<core::option::Option<app::T>, 3>").eq(["k", "app"]));
    }
}
