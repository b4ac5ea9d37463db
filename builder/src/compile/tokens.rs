//! Reads Rust as tokens, which any edition and any macro's input are.

use std::ops::RangeInclusive;

use proc_macro2::{Delimiter, Group, TokenTree};

pub fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// Whether the tokens end in the head of a test, or of a module of tests.
pub fn is_for_tests(before: &[TokenTree]) -> bool {
    let is_end = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => is(token, ";"),
    };
    before.iter().rev().take_while(|token| !is_end(token)).take(16).any(marks_test)
}

/// Whether `token` is the brackets of `#[test]` or `#[cfg(test)]`.
pub fn marks_test(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket
        && ["test", "cfg(test)"].contains(&&*group.stream().to_string().replace(' ', "")))
}

pub fn is_cfg(attribute: &Group) -> bool {
    attribute.stream().into_iter().next().is_some_and(|it| is(&it, "cfg"))
}

/// The tokens of the item or statement that `tokens` start with.
pub fn first_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let goes_on = |at: usize| tokens.get(at + 1).is_some_and(|it| is(it, "else") || is(it, ";"));
    let is_end = |&at: &usize| is(&tokens[at], ";") || (is_block(&tokens[at]) && !goes_on(at));
    (0..tokens.len()).find(is_end).map_or(tokens, |last| &tokens[..=last])
}

pub fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

pub fn lines(code: &[TokenTree]) -> RangeInclusive<usize> {
    code[0].span().start().line..=code[code.len() - 1].span().end().line
}

pub fn words(code: &[TokenTree]) -> Vec<String> {
    let of = |token: &TokenTree| match token {
        TokenTree::Ident(word) => vec![word.to_string()],
        TokenTree::Group(group) => words(&Vec::from_iter(group.stream())),
        _ => Vec::new(),
    };
    code.iter().flat_map(of).collect()
}

/// The last word of each path in a `use`.
pub fn leaves(tokens: &[TokenTree]) -> Vec<String> {
    let paths = tokens.split(|it| is(it, ",") || is(it, ";")).filter_map(<[_]>::last);
    let of = |last: &TokenTree| match last {
        TokenTree::Group(list) => leaves(&Vec::from_iter(list.stream())),
        _ => vec![last.to_string()],
    };
    paths.flat_map(of).collect()
}

pub fn group(token: &TokenTree) -> Option<&Group> {
    if let TokenTree::Group(group) = token { Some(group) } else { None }
}

/// The outer attribute that `tokens` start with.
pub fn attribute(tokens: &[TokenTree]) -> Option<&Group> {
    let found = tokens.get(1).and_then(group).filter(|it| it.delimiter() == Delimiter::Bracket);
    found.filter(|_| is(&tokens[0], "#"))
}

pub fn past_attributes(mut tokens: &[TokenTree]) -> &[TokenTree] {
    loop {
        tokens = match tokens {
            [hash, bang, _, rest @ ..] if is(hash, "#") && is(bang, "!") => rest,
            _ if attribute(tokens).is_some() => &tokens[2..],
            _ => return tokens,
        };
    }
}
