//! The value of a `cfg`'s condition, of which some tests may be unknown.

use std::cell::RefCell;

use proc_macro2::TokenTree;

/// `test` gives the value of each part that is no `any`, `all` or `not`. `None` stands for unknown.
pub fn value(
    condition: &[TokenTree],
    test: &impl Fn(&[TokenTree]) -> Option<bool>,
) -> Option<bool> {
    let [TokenTree::Ident(operator), TokenTree::Group(list)] = condition else {
        return test(condition);
    };
    if !["any", "all", "not"].iter().any(|it| operator == it) {
        return test(condition);
    }
    let values = each(&Vec::from_iter(list.stream()), test);
    // One value settles `any`, and the other settles `all` and `not`.
    let settles = operator == "any";
    let value = match values.contains(&Some(settles)) {
        true => settles,
        false if values.contains(&None) => return None,
        false => !settles,
    };
    Some(value != (operator == "not"))
}

/// The same for each condition in a `list`.
pub fn each(list: &[TokenTree], test: &impl Fn(&[TokenTree]) -> Option<bool>) -> Vec<Option<bool>> {
    let conditions = list.split(|it| matches!(it, TokenTree::Punct(mark) if mark.as_char() == ','));
    conditions.filter(|it| !it.is_empty()).map(|it| value(it, test)).collect()
}

/// The parts of a condition that [`value`] tests.
pub fn tests(condition: &[TokenTree]) -> Vec<Vec<TokenTree>> {
    let found = RefCell::new(Vec::new());
    value(condition, &|test| {
        found.borrow_mut().push(test.to_vec());
        None
    });
    found.into_inner()
}
