//! Tells when a crate takes from `libm` what the host takes from `std`. The GPU has the same functions for both.

use proc_macro2::TokenTree;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, parse_quote};

use super::Difference;
use super::features::is_std;
use super::reach::has_word;
use super::swaps::Source;
use super::tokens::words;

/// The functions of `libm` for `f64` whose methods have other names.
const METHODS: [(&str, &str); 10] = [
    ("expm1", "exp_m1"),
    ("fabs", "abs"),
    ("fma", "mul_add"),
    ("fmax", "max"),
    ("fmin", "min"),
    ("log", "ln"),
    ("log1p", "ln_1p"),
    ("pow", "powf"),
    ("rint", "round_ties_even"),
    ("sincos", "sin_cos"),
];

#[derive(Clone, Copy)]
pub struct Maths {
    /// Whether `libm` can only mean that crate.
    is_real: bool,
    /// Whether the program has turned on a feature of such a name, which chooses the crate's own maths.
    is_chosen: bool,
}

impl Maths {
    pub fn of(sources: &[Source], feature: Difference) -> Self {
        let is_own = |it: &Source| has_word(&it.text, "mod libm") || has_word(&it.text, "as libm");
        let is_chosen = feature.gpu.iter().any(|it| is_maths(it))
            && (is_maths(feature.name) || is_std(feature.name));
        Self { is_real: !sources.iter().any(is_own), is_chosen }
    }

    /// Whether `code` is part of the maths that has been chosen.
    pub fn is_chosen_for(self, code: &[TokenTree]) -> bool {
        let names_it = |token: &TokenTree| has_word(&token.to_string(), "libm");
        self.is_chosen && code.iter().any(names_it)
    }

    /// Whether `code` is for floats, which that maths serves on the GPU.
    pub fn covers(self, code: &[TokenTree]) -> bool {
        self.is_chosen && words(code).iter().any(|it| it == "f32" || it == "f64")
    }

    /// Whether two versions of some code are the same, but that one calls `libm`.
    pub fn is_all_that_differs(self, versions: [&[TokenTree]; 2]) -> bool {
        self.is_real
            && versions.iter().any(|code| words(code).contains(&"libm".into()))
            && matches!(versions.map(with_methods), [Some(first), Some(second)] if first == second)
    }
}

/// Whether a feature is one like `libm` or `nostd-libm`.
pub fn is_maths(feature: &str) -> bool {
    has_word(feature, "libm")
}

/// The method that does what this function of `libm` does.
pub fn method(function: &str) -> &str {
    let double = function.strip_suffix('f').unwrap_or(function);
    METHODS.iter().find(|it| it.0 == double).map_or(double, |it| it.1)
}

/// The text of `code`, in which each call of a float's function is that of a method.
fn with_methods(code: &[TokenTree]) -> Option<String> {
    struct Methods;
    impl VisitMut for Methods {
        fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
            attributes.retain(|it| !it.path().is_ident("doc") && !it.path().is_ident("inline"));
        }

        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            visit_mut::visit_expr_mut(self, expr);
            match expr {
                // Printing puts back the parentheses that matter.
                Expr::Paren(inner) => *expr = (*inner.expr).clone(),
                Expr::Call(call) => {
                    let path = words(&Vec::from_iter(call.func.to_token_stream()));
                    let name = match &Vec::from_iter(path.iter().map(String::as_str))[..] {
                        ["libm", .., name] => format_ident!("{}", method(name)),
                        ["f32" | "f64", name] => format_ident!("{name}"),
                        _ => return,
                    };
                    let mut arguments = call.args.iter().cloned();
                    let Some(first) = arguments.next() else { return };
                    let mut method: syn::ExprMethodCall = parse_quote!(x.#name(#(#arguments),*));
                    *method.receiver = first;
                    *expr = method.into();
                }
                _ => {}
            }
        }
    }
    let mut block: syn::Block = syn::parse2(quote!({ #(#code)* })).ok()?;
    Methods.visit_block_mut(&mut block);
    Some(block.into_token_stream().to_string())
}
