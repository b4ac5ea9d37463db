//! The attribute of the test harness.

use proc_macro::{TokenStream, TokenTree};

/// Registers a function as a test. See the `harness` crate.
#[proc_macro_attribute]
pub fn test(options: TokenStream, mut function: TokenStream) -> TokenStream {
    let is_fn =
        |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word.to_string() == "fn");
    let registration = match function.clone().into_iter().skip_while(|token| !is_fn(token)).nth(1) {
        Some(name) => format!("::harness::register!({name}; {options});"),
        None => "::core::compile_error!(\"a test must be a function\");".into(),
    };
    function.extend(registration.parse::<TokenStream>());
    function
}
