//! A kernel's signature as its wrapper has it: no lifetimes, and plain data in place of closures.

use std::collections::HashMap;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{
    FnArg, GenericParam, Generics, Ident, Pat, Token, Type, TypeParamBound, WherePredicate,
    parse_quote,
};

use crate::fn_bound::FnBound;
use crate::support::Rename;

pub struct Signature {
    /// Type and const parameters only.
    pub generics: Generics,
    pub params: Vec<Param>,
    /// The generic arguments with which the entry calls the body.
    pub body_arguments: Vec<TokenStream>,
}

pub struct Param {
    pub name: Ident,
    /// The type, with `'static` for every lifetime.
    pub ty: Type,
    /// The type, with `'_` for the function's own lifetimes.
    pub borrowed: Type,
    pub closure: Option<FnBound>,
}

impl Signature {
    /// Also names each `impl Trait` parameter's type in `body`.
    pub fn new(body: &mut syn::Signature, device: &TokenStream) -> Self {
        name_impl_traits(body);
        let own: Vec<_> = body.generics.lifetimes().map(|param| param.lifetime.clone()).collect();
        let mut lifetimes = Rename { lifetimes: &own, to: "'static" };
        let mut generics = body.generics.clone();
        generics.params = generics
            .params
            .into_iter()
            .filter(|p| !matches!(p, GenericParam::Lifetime(_)))
            .collect();
        lifetimes.visit_generics_mut(&mut generics);
        let closures = replace_fn_bounds(&mut generics, device);

        let body_arguments = generics.params.iter().map(|param| match param {
            GenericParam::Type(param) if closures.contains_key(&param.ident) => quote!(_),
            GenericParam::Type(syn::TypeParam { ident, .. })
            | GenericParam::Const(syn::ConstParam { ident, .. }) => {
                quote!(#ident)
            }
            GenericParam::Lifetime(_) => unreachable!("lifetimes were removed"),
        });
        let body_arguments = body_arguments.collect();
        for param in generics.type_params_mut() {
            param.bounds.push(parse_quote!('static));
        }

        let typed = body.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let params = typed.enumerate().map(|(index, typed)| {
            let name = match &*typed.pat {
                Pat::Ident(pattern) => pattern.ident.clone(),
                _ => format_ident!("argument{index}", span = Span::mixed_site()),
            };
            let (mut ty, mut borrowed) = ((*typed.ty).clone(), (*typed.ty).clone());
            Rename { lifetimes: &own, to: "'_" }.visit_type_mut(&mut borrowed);
            lifetimes.visit_type_mut(&mut ty);
            let closure = bare_name(&ty).and_then(|name| closures.get(name)).cloned();
            Param { name, ty, borrowed, closure }
        });
        Self { params: params.collect(), generics, body_arguments }
    }
}

fn bare_name(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Path(path) if path.qself.is_none() => path.path.get_ident(),
        Type::Group(group) => bare_name(&group.elem),
        _ => None,
    }
}

fn name_impl_traits(body: &mut syn::Signature) {
    for (index, input) in body.inputs.iter_mut().enumerate() {
        if let FnArg::Typed(typed) = input
            && let Type::ImplTrait(ty) = &*typed.ty
        {
            let (name, bounds) = (format_ident!("Param{index}"), &ty.bounds);
            body.generics.params.push(parse_quote!(#name: #bounds));
            *typed.ty = parse_quote!(#name);
        }
    }
}

/// Turns each `F: Fn(..)` into `F: Closure<..>`, and gives the bounds that were there.
fn replace_fn_bounds(generics: &mut Generics, device: &TokenStream) -> HashMap<Ident, FnBound> {
    let mut closures = HashMap::new();
    let mut replace = |name: &Ident, bounds: &mut Punctuated<TypeParamBound, Token![+]>| {
        for bound in bounds {
            if let Some(found) = FnBound::parse(bound) {
                *bound = found.as_closure(device);
                closures.insert(name.clone(), found);
            }
        }
    };
    for param in generics.type_params_mut() {
        replace(&param.ident, &mut param.bounds);
    }
    for predicate in generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates) {
        if let WherePredicate::Type(predicate) = predicate
            && let Some(name) = bare_name(&predicate.bounded_ty)
        {
            replace(name, &mut predicate.bounds);
        }
    }
    closures
}
